"""One file for each kind of thing to hide. Each has a `TARGET`, which says how that kind is found and covered."""

from abc import ABC, abstractmethod

from streamdeid.core.regions import Region
from streamdeid.core.shapes import Shape
from streamdeid.settings import Settings
from streamdeid.vision.finder import Finder, Search
from streamdeid.vision.toolbox import Toolbox


class Target(ABC):
    always_solid = False  # whatever the mode, since its blur or mosaic would give something away

    @abstractmethod
    def load(self, tools: Toolbox) -> None:
        """Load the models, so that a fault in them shows before any work."""

    @abstractmethod
    def finder(self, search: Search) -> Finder:
        """A new one for each video."""

    def shape(self, region: Region, frame_size: tuple[int, int], settings: Settings) -> Shape:
        """What the region's mask covers."""
        return Shape.rectangle(region.box_px, frame_size)
