"""What every detector of people shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import cv2
import numpy as np

from streamdeid.core.boxes import areas, overlap_table, shared_table
from streamdeid.core.terms import Terms
from streamdeid.errors import StreamdeidError
from streamdeid.vision.batch import Batch
from streamdeid.vision.loading import Loading

if TYPE_CHECKING:
    from streamdeid.vision.device_network import DeviceNetwork

PEOPLE, HEADS, PLATES = "people", "heads", "plates"
SCORE = 4  # a row is a box, its score and, for a person, the box of their head
HEAD_BOX = slice(5, 9)
MOST_ROWS = 2000  # of one kind, in one picture
_VOTING_OVERLAP, _NESTED_SHARE, _PAIRS_AT_ONCE = 0.6, 0.6, 10**6


@dataclass(frozen=True)
class SilhouetteMap:
    chances: np.ndarray  # from 0 to 255, that a cell shows a person
    cell_px: float


@dataclass(frozen=True)
class Found:
    rows: Mapping[str, np.ndarray]  # by kind, best first
    silhouettes: Sequence[SilhouetteMap] = field(default_factory=list)  # the finest first

    def enlarged(self, factor: int) -> "Found":
        rows = {kind: np.where(np.arange(one.shape[1]) == SCORE, one, one * factor) for kind, one in self.rows.items()}
        return Found(rows, [SilhouetteMap(found.chances, found.cell_px * factor) for found in self.silhouettes])


class PeopleDetector(ABC):
    """Holds nothing of any one picture or video, so threads can share it."""

    name: str
    files: dict[str, str]
    terms: Terms
    sure_scores: Mapping[str, float]  # for each kind that it finds, the score that starts a track
    on_gpu: "DeviceNetwork | None" = None  # for one that searches batches

    @abstractmethod
    def detect(self, rgb: np.ndarray, least_share: float) -> Found:
        """Everything down to that share of the sure scores."""

    def detect_together(self, batch: Batch, least_share: float, *, halved: bool = False) -> list[Found]:
        """`detect` for each picture, or for its half-size copy. Needed only with `on_gpu`."""
        raise NotImplementedError

    def for_video(self) -> Callable[[np.ndarray, float], Found]:
        """`detect` for one video's frames in order, which may spare the work on what has not changed."""
        return self.detect

    def check_numbers(self, values: np.ndarray) -> None:
        """NaN is under every threshold, and would pass for an empty picture."""
        if not np.isfinite(values).all():
            raise StreamdeidError(f"the {self.name} people detector gave values that are not numbers")


OpenPeopleDetector = Callable[[Loading], PeopleDetector]


def merged(rows: np.ndarray, most_overlap: float) -> np.ndarray:
    """One row for each object, best first. Its candidates vote on its box, which is steadier than the best alone."""
    if not len(rows):
        return rows
    sized = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
    best = rows[list(cv2.dnn.NMSBoxes(sized, rows[:, SCORE].astype(np.float32), 0, most_overlap))]  # type: ignore[arg-type]
    if len(best) > MOST_ROWS:
        raise StreamdeidError(f"a frame has more than {MOST_ROWS} people, heads or plates, which is the limit")
    results = [best[:0]]
    for some in np.array_split(best, 1 + len(best) * len(rows) // _PAIRS_AT_ONCE):
        votes = rows[:, SCORE] ** 4 * (overlap_table(some, rows) > _VOTING_OVERLAP)
        results.append(votes @ rows / votes.sum(axis=1, keepdims=True))
    found = np.concatenate(results)
    found[:, SCORE] = best[:, SCORE]
    return found


def without_parts(people: np.ndarray, sure_heads: np.ndarray) -> np.ndarray:
    """A box that mostly shares its place with a better one is a part of that person, unless it has its own head."""
    head_overlaps = overlap_table(people[:, HEAD_BOX], sure_heads)
    heads = np.where(
        head_overlaps.max(axis=1, initial=0) > 0.25, np.c_[head_overlaps, np.zeros(len(people))].argmax(axis=1), -1
    )
    size = areas(people[:, :4])
    is_nested = shared_table(people, people) > _NESTED_SHARE * np.minimum.outer(size, size)
    is_same = is_nested & ((heads[:, None] == heads) | (heads[:, None] < 0))
    kept: list[int] = []
    for index in range(len(people)):
        kept += [] if is_same[index, kept].any() else [index]
    return people[kept]


def without_nested(rows: np.ndarray) -> np.ndarray:
    """Of two boxes round one thing, only the better."""
    size = areas(rows[:, :4])
    return rows[
        ~np.tril(
            shared_table(rows, rows) > _NESTED_SHARE * np.maximum(np.minimum.outer(size, size), size[:, None] / 3), -1
        ).any(axis=1)
    ]
