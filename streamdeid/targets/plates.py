"""Number plates."""

from dataclasses import replace

from streamdeid.core.boxes import grown, padded
from streamdeid.core.regions import Region
from streamdeid.targets import Target
from streamdeid.vision.finder import Finder, Picture, Search
from streamdeid.vision.people.choose import people_detector
from streamdeid.vision.people.detector import PLATES, SCORE
from streamdeid.vision.people.search import PeopleSearchFinder
from streamdeid.vision.toolbox import Toolbox
from streamdeid.vision.tracker import Rules

_RULES = Rules(smoothing_frames=2)
_MARGINS, _RIM_PX = (0.1, 0.2), 1.5  # of a box's width and height, and then more


class PlateFinder(PeopleSearchFinder):
    def __init__(self, search: Search) -> None:
        super().__init__(search, PLATES, _RULES)

    def prepare(self, picture: Picture) -> None:
        self._people.found(picture)

    def detect(self, picture: Picture) -> list[Region]:
        return [Region(row[:4], 0.0, float(row[SCORE]), kind=PLATES) for row in self._people.rows(picture, PLATES)]

    def covers(self, regions: dict[int, Region]) -> dict[int, Region]:
        return {
            track: replace(plate, box_px=padded(grown(plate.box_px, *_MARGINS), _RIM_PX, _RIM_PX))
            for track, plate in regions.items()
        }


class Plates(Target):
    noun = "number plate"
    always_solid = True  # a blur or a mosaic of a few known characters can be read

    def load(self, tools: Toolbox) -> None:
        people_detector(tools, PLATES)

    def finder(self, search: Search) -> Finder:
        return PlateFinder(search)


TARGET = Plates()
