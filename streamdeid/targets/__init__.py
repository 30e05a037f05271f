"""One file for each kind of thing to hide. Each has a `TARGET`, which says how that kind is found and covered."""

from abc import ABC, abstractmethod

import numpy as np

from streamdeid.core.regions import Region
from streamdeid.core.shapes import Shape
from streamdeid.settings import Settings
from streamdeid.vision.finder import Finder, Search
from streamdeid.vision.toolbox import Toolbox


class Target(ABC):
    noun = "region"  # one of them, in an audit's findings
    always_solid = False  # whatever the mode, since its blur or mosaic would give something away
    part_of: tuple[str, ...] = ()  # the kinds that hold it, the nearest first. It shares their track
    needs: tuple[str, ...] = ()  # the kinds that must be followed for its sake, even where they are not hidden
    includes: tuple[str, ...] = ()  # the kinds that are hidden along with it
    spares_kept_people = False  # it is nobody's, so it is lifted from a person who is kept

    @abstractmethod
    def load(self, tools: Toolbox) -> None:
        """Load the models, so that a fault in them shows before any work."""

    @abstractmethod
    def finder(self, search: Search) -> Finder:
        """A new one for each video."""

    def shape(self, region: Region, frame_size: tuple[int, int], settings: Settings) -> Shape:
        """What the region's mask covers."""
        return Shape.of_matte(region.box_px, region.matte, frame_size)

    def telling_parts(self, region: Region) -> list[Region]:
        """What an audit must find changed, of a region as the finder gives it. Any fair mask covers these."""
        return [region]

    def fit(self, parts_px: np.ndarray, wholes_px: np.ndarray, whole_kind: str) -> np.ndarray:
        """Parts x wholes, for a kind that is `part_of` others: from 0 where it cannot belong there, up to 1."""
        return np.zeros((len(parts_px), len(wholes_px)))
