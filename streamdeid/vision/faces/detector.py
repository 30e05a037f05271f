"""What every face detector shares: the search over face sizes, and the merging of its candidates."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from streamdeid.core.boxes import areas, overlaps, shared_areas, sizes
from streamdeid.core.regions import Region
from streamdeid.core.terms import Terms
from streamdeid.errors import StreamdeidError
from streamdeid.vision.batch import Batch
from streamdeid.vision.loading import Loading
from streamdeid.vision.pyramid import PYRAMID_STEP, pyramid

if TYPE_CHECKING:
    from streamdeid.vision.device_network import DeviceNetwork

MAX_FACES = 2000
PIECE_RADIUS = 0.75  # in half sides: what is centred this far inside a sure face is a piece of it


class Detector(ABC):
    """Holds nothing of any one picture or video, so threads can share it."""

    name: str
    files: dict[str, str]  # by name, the SHA-256 of each model file that it uses
    terms: Terms
    sure_score: float  # starts a track; a weaker one continues it
    clear_score = 0.7  # next to nothing that is no face scores this much, even in a turned or mirrored picture
    smallest_when_shrunk_px: int  # a smaller face is left to the level below, which sees it better
    searches_windows = False  # `candidates` gives the same in a part of a picture, for that part of the cost
    context_px: int | None = None  # nothing further from a place changes its candidates. None if not known
    least_gate_logit: float | None = None  # below it, the gate rules out next to none of its faces. None for no gate
    on_gpu: "DeviceNetwork | None" = None  # it searches whole pictures. Windows, of many sizes, stay on the CPU

    @abstractmethod
    def candidates(self, rgb: np.ndarray, least_score: float) -> np.ndarray:
        """N x 6 at the picture's own scale: left, top, right, bottom, roll, score."""

    def candidates_on_gpu(self, batch: Batch, least_score: float) -> list[list[np.ndarray]]:
        """`candidates` for each level of the pyramid, and in it for each picture. Needed only with `on_gpu`."""
        raise NotImplementedError

    def least_candidate_score(self, least_score: float) -> float:
        """What a candidate needs, for its face to have a chance of `least_score`."""
        return least_score

    def detect(self, rgb: np.ndarray, least_score: float) -> list[Region]:
        """Best first. Large faces are found on smaller copies."""
        if self.on_gpu:
            return self.detect_together(Batch.of_one(rgb), least_score)[0]
        least = self.least_candidate_score(least_score)
        rows = [self.at_full_size(self.candidates(level, least), depth) for depth, level in enumerate(pyramid(rgb))]
        return self.faces_from(rgb, np.concatenate(rows), least_score)

    def detect_together(self, batch: Batch, least_score: float) -> list[list[Region]]:
        """`detect` for each picture, on the GPU."""
        levels = self.candidates_on_gpu(batch, self.least_candidate_score(least_score))
        found = []
        for at, rgb in enumerate(batch.rgbs):
            rows = [self.at_full_size(level[at], depth) for depth, level in enumerate(levels)]
            found.append(self.faces_from(rgb, np.concatenate(rows), least_score))
        return found

    def at_full_size(self, rows: np.ndarray, depth: int) -> np.ndarray:
        """The candidates that a level of the pyramid answers for, in the picture's own pixels."""
        if not np.isfinite(rows).all():
            raise StreamdeidError(f"the {self.name} detector gave values that are not numbers")
        if depth:
            rows = rows[sizes(rows) >= self.smallest_when_shrunk_px]
        return rows * np.array([*[PYRAMID_STEP**depth] * 4, 1, 1], float)

    def faces_from(self, rgb: np.ndarray, rows: np.ndarray, least_score: float) -> list[Region]:
        """One detection for each face among a picture's candidates, best first."""
        if not len(rows):
            return []
        faces = list(itertools.islice(_merged(rows[areas(rows[:, :4]) > 0], self.sure_score), MAX_FACES + 1))
        if len(faces) > MAX_FACES and faces[-1].score >= self.sure_score * 0.75:
            raise StreamdeidError(f"a frame has more than {MAX_FACES} faces, which is the limit")
        return [face for face in faces if face.score >= least_score]


OpenDetector = Callable[[Loading], Detector]


def are_same(face: Region, boxes: np.ndarray) -> np.ndarray:
    return overlaps(face.box_px, boxes) > 0.35


def are_pieces(boxes: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """An eye or a mouth can pass for a small face."""
    off_centre = (boxes[:, :2] + boxes[:, 2:] - whole[:2] - whole[2:]) / (whole[2:] - whole[:2])
    return (shared_areas(whole, boxes) > 0.7 * areas(boxes)) & (np.hypot(*off_centre.T) < PIECE_RADIUS)


def _merged(rows: np.ndarray, sure_score: float) -> Iterator[Region]:
    """Each face's candidates vote on its box, which is steadier than keeping only the best."""
    rows = rows[np.argsort(-rows[:, 5])]
    columns = np.vstack([rows.T, areas(rows[:, :4])])
    while columns.size:
        left, top, right, bottom, roll, score, area = columns
        width, height = right[0] - left[0], bottom[0] - top[0]
        across = np.minimum(right, right[0]) - np.maximum(left, left[0])
        shared = np.maximum(across, 0) * np.maximum(np.minimum(bottom, bottom[0]) - np.maximum(top, top[0]), 0)
        overlap = shared / (area + area[0] - shared)
        votes = score**2 * (overlap > 0.55)
        mean_roll = math.atan2(votes @ np.sin(roll), votes @ np.cos(roll))
        yield Region(columns[:4] @ votes / votes.sum(), mean_roll, float(score[0]))
        is_other = overlap <= 0.5
        if score[0] >= sure_score:  # a doubtful box may never be covered, so it must not swallow its neighbours
            # An eye or a mouth can pass for a small face. Whatever lies that far inside is covered with the whole.
            x, y = (left + right) / width, (top + bottom) / height
            is_other = (overlap <= 0.35) & ~((shared > 0.8 * area) & (np.hypot(x - x[0], y - y[0]) < PIECE_RADIUS))
        columns = columns[:, is_other]
