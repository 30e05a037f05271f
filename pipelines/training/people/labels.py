"""The labelled picture that the people detector's jobs pass to each other."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pipelines.training import data

FOLDER = data.WORK / "people"
PERSON, HEAD, PLATE, VEHICLE = range(4)  # a vehicle is not learnt: it says where a plate may be
KINDS = {"people": PERSON, "heads": HEAD, "plates": PLATE}
# A row of `objects` is a box (left, top, right, bottom), these two, and a person's head box or NaN.
CLASS, IGNORED, HEAD_BOX = 4, 5, slice(6, 10)
BACKGROUND, INSIDE, UNKNOWN = 0, 255, 128  # the values of a silhouette map


def objects_of(boxes: np.ndarray | list, class_number: int, *, ignored: bool = False) -> np.ndarray:
    """An ignored box may or may not hold such an object, so the loss leaves it out."""
    boxes = np.reshape(boxes, (-1, 4))
    rest = np.tile([class_number, ignored, *[np.nan] * 4], (len(boxes), 1))
    return np.hstack([boxes, rest]).astype(np.float32)


@dataclass
class LabelledPicture:
    source: str
    picture: np.ndarray
    objects: np.ndarray = field(default_factory=lambda: objects_of([], PERSON))
    silhouettes: np.ndarray | None = None

    def boxes(self, class_number: int, *, ignored: bool = False) -> np.ndarray:
        return self.objects[(self.objects[:, CLASS] == class_number) & (self.objects[:, IGNORED] == ignored), :4]

    def add(self, boxes: np.ndarray | list, class_number: int, *, ignored: bool = False) -> None:
        self.objects = np.vstack([self.objects, objects_of(boxes, class_number, ignored=ignored)])

    def save(self, path: Path) -> None:
        assert self.silhouettes is not None
        data.save(path, {"picture": self.picture, "objects": self.objects, "silhouettes": self.silhouettes})

    @classmethod
    def load(cls, path: Path) -> "LabelledPicture":
        with np.load(path) as arrays:
            return cls(path.parent.name, arrays["picture"], arrays["objects"], arrays["silhouettes"])


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:4] - boxes[:, :2]).prod(axis=1).clip(min=1e-6)
