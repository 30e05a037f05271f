"""A part of one picture that is to be hidden."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamdeid.core.boxes import centre_of, sides_of

FACES = "faces"  # the one kind that is always hidden. The others are the files of streamdeid/targets


@dataclass(frozen=True)
class Region:
    box_px: np.ndarray  # left, top, right, bottom; it may overhang the picture
    roll: float  # radians, clockwise on screen
    score: float  # zero for a box that the tracker inferred
    lenient_score: float = 0.0  # where a detector holds a face's size against it: the score before that
    kind: str = FACES
    matte: np.ndarray | None = None  # flags of any resolution, stretched over the box: which parts of it are meant
    colours: np.ndarray | None = None  # a few mean colours from 0 to 1, by which the tracker tells neighbours apart

    @cached_property
    def centre_px(self) -> np.ndarray:
        return np.array(centre_of(self.box_px))

    @cached_property
    def size_px(self) -> float:
        return float(max(sides_of(self.box_px)))


def boxes_of(regions: Iterable[Region]) -> np.ndarray:
    """N x 4, even of none."""
    return np.array([region.box_px for region in regions]).reshape(-1, 4)
