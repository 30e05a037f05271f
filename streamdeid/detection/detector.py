"""What every detector shares: the record it gives, and the search over face sizes."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.errors import StreamdeidError

MAX_FACES = 2000
PYRAMID_STEP = 3


@dataclass(frozen=True)
class Detection:
    box_px: np.ndarray  # left, top, right, bottom; it may overhang the picture
    roll: float  # radians, clockwise on screen
    score: float

    @property
    def centre_px(self) -> np.ndarray:
        return (self.box_px[:2] + self.box_px[2:]) / 2

    @property
    def size_px(self) -> float:
        return float((self.box_px[2:] - self.box_px[:2]).max())


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(min=0).prod(axis=-1)


def shared_areas(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    return areas(np.concatenate([np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:])], axis=1))


def overlaps(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    shared = shared_areas(box, others)
    return shared / (areas(box) + areas(others) - shared)


class Detector(ABC):
    name: str
    sure_score: float  # starts a track; a weaker one continues it
    smallest_when_shrunk_px: int  # a smaller face is left to the level below, which sees it better

    @abstractmethod
    def candidates(self, rgb: np.ndarray, least_score: float) -> np.ndarray:
        """N x 6 at the picture's own scale: left, top, right, bottom, roll, score."""

    def detect(self, rgb: np.ndarray, least_score: float) -> list[Detection]:
        """Best first. Large faces are found on smaller copies, down to one that a face could fill."""
        levels, level = [self.candidates(rgb, least_score)], rgb
        while min(level.shape[:2]) > 100:
            height, width = (side // PYRAMID_STEP for side in level.shape[:2])
            whole_cells = level[: height * PYRAMID_STEP, : width * PYRAMID_STEP]
            level = cv2.resize(whole_cells, (width, height), interpolation=cv2.INTER_AREA)
            rows = self.candidates(level, least_score)
            rows = rows[(rows[:, 2:4] - rows[:, :2]).max(axis=1) >= self.smallest_when_shrunk_px]
            rows[:, :4] *= PYRAMID_STEP ** len(levels)
            levels.append(rows)
        rows = np.concatenate(levels).astype(float)
        if not np.isfinite(rows).all():
            raise StreamdeidError(f"the {self.name} detector gave values that are not numbers")
        faces = list(itertools.islice(_merged(rows[areas(rows[:, :4]) > 0], self.sure_score), MAX_FACES + 1))
        if len(faces) > MAX_FACES and faces[-1].score >= self.sure_score * 0.75:
            raise StreamdeidError(f"a frame has more than {MAX_FACES} faces, which is the limit")
        return faces


def _merged(rows: np.ndarray, sure_score: float) -> Iterator[Detection]:
    """Each face's candidates vote on its box, which is steadier than keeping only the best."""
    rows = rows[np.argsort(-rows[:, 5])]
    while len(rows):
        box, boxes = rows[0, :4], rows[:, :4]
        overlap = overlaps(box, boxes)
        voters = rows[overlap > 0.55]
        votes = voters[:, 5] ** 2
        roll = np.angle(votes @ np.exp(1j * voters[:, 4]))
        yield Detection(votes @ voters[:, :4] / votes.sum(), float(roll), float(rows[0, 5]))
        # An eye or a mouth can pass for a small face. Whatever lies that far inside is covered with the whole.
        off_centre = ((boxes[:, :2] + boxes[:, 2:]) - (box[:2] + box[2:])) / (box[2:] - box[:2])
        is_piece = (shared_areas(box, boxes) > 0.8 * areas(boxes)) & (np.linalg.norm(off_centre, axis=1) < 0.75)
        is_piece |= overlap > 0.35
        # A doubtful box may never be covered, so it must not swallow its neighbours.
        rows = rows[(overlap <= 0.5) & ~(is_piece & (rows[0, 5] >= sure_score))]
