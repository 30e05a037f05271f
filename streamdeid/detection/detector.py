"""What every detector shares: the record it gives, and the search over face sizes."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.errors import StreamdeidError

MAX_FACES = 2000
PYRAMID_STEP = 3
PIECE_RADIUS = 0.75  # in half sides: what is centred this far inside a sure face is a piece of it


@dataclass(frozen=True)
class Detection:
    box_px: np.ndarray  # left, top, right, bottom; it may overhang the picture
    roll: float  # radians, clockwise on screen
    score: float
    lenient_score: float = 0.0  # where a detector holds a face's size against it: the score before that

    @property
    def centre_px(self) -> np.ndarray:
        return (self.box_px[:2] + self.box_px[2:]) / 2

    @property
    def size_px(self) -> float:
        left, top, right, bottom = self.box_px.tolist()
        return float(max(right - left, bottom - top))


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(min=0).prod(axis=-1)


def sizes(rows: np.ndarray) -> np.ndarray:
    """The longer side of the box that each row starts with."""
    return (rows[:, 2:4] - rows[:, :2]).max(axis=1)


def shared_areas(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    return areas(np.concatenate([np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:])], axis=1))


def overlaps(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    shared = shared_areas(box, others)
    return shared / (areas(box) + areas(others) - shared)


def pyramid(rgb: np.ndarray) -> list[np.ndarray]:
    """The picture, then copies a third the size of the one before, down to one that a face could fill."""
    return [level for level, _ in pyramid_with_halves(rgb)]


def pyramid_with_halves(rgb: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A half-size copy is the way to the next level: OpenCV halves several times faster than it takes a third."""
    while True:
        yield rgb, (half := halved(rgb))
        if min(rgb.shape[:2]) <= 100:
            return
        height, width = (side // 3 for side in half.shape[:2])
        rgb = cv2.resize(half[: 3 * height, : 3 * width], (2 * width, 2 * height))


def halved(picture: np.ndarray) -> np.ndarray:
    height, width = (max(1, side // 2) for side in picture.shape[:2])
    return cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


class Detector(ABC):
    """Holds nothing of any one picture or video, so threads can share it."""

    name: str
    sure_score: float  # starts a track; a weaker one continues it
    smallest_when_shrunk_px: int  # a smaller face is left to the level below, which sees it better
    searches_windows = False  # `candidates` gives the same in a part of a picture, for that part of the cost
    least_gate_logit: float | None = None  # below it, the gate rules out next to none of its faces. None for no gate

    @abstractmethod
    def candidates(self, rgb: np.ndarray, least_score: float) -> np.ndarray:
        """N x 6 at the picture's own scale: left, top, right, bottom, roll, score."""

    def least_candidate_score(self, least_score: float) -> float:
        """What a candidate needs, for its face to have a chance of `least_score`."""
        return least_score

    def detect(self, rgb: np.ndarray, least_score: float) -> list[Detection]:
        """Best first. Large faces are found on smaller copies."""
        least = self.least_candidate_score(least_score)
        rows = [self.at_full_size(self.candidates(level, least), depth) for depth, level in enumerate(pyramid(rgb))]
        return self.faces_from(rgb, np.concatenate(rows), least_score)

    def at_full_size(self, rows: np.ndarray, depth: int) -> np.ndarray:
        """The candidates that a level of the pyramid answers for, in the picture's own pixels."""
        if not np.isfinite(rows).all():
            raise StreamdeidError(f"the {self.name} detector gave values that are not numbers")
        if depth:
            rows = rows[sizes(rows) >= self.smallest_when_shrunk_px]
        return rows * np.array([*[PYRAMID_STEP**depth] * 4, 1, 1], float)

    def faces_from(self, rgb: np.ndarray, rows: np.ndarray, least_score: float) -> list[Detection]:
        """One detection for each face among a picture's candidates, best first."""
        if not len(rows):
            return []
        faces = list(itertools.islice(_merged(rows[areas(rows[:, :4]) > 0], self.sure_score), MAX_FACES + 1))
        if len(faces) > MAX_FACES and faces[-1].score >= self.sure_score * 0.75:
            raise StreamdeidError(f"a frame has more than {MAX_FACES} faces, which is the limit")
        return [face for face in faces if face.score >= least_score]


def _merged(rows: np.ndarray, sure_score: float) -> Iterator[Detection]:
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
        yield Detection(columns[:4] @ votes / votes.sum(), mean_roll, float(score[0]))
        is_other = overlap <= 0.5
        if score[0] >= sure_score:  # a doubtful box may never be covered, so it must not swallow its neighbours
            # An eye or a mouth can pass for a small face. Whatever lies that far inside is covered with the whole.
            x, y = (left + right) / width, (top + bottom) / height
            is_other = (overlap <= 0.35) & ~((shared > 0.8 * area) & (np.hypot(x - x[0], y - y[0]) < PIECE_RADIUS))
        columns = columns[:, is_other]
