"""Heads, from any side and at any size. The face of one still gets a stranger where it can."""

from dataclasses import replace

import numpy as np

from streamdeid.core.boxes import areas, grown, shared_areas, sides_of
from streamdeid.core.regions import Region
from streamdeid.core.shapes import Shape
from streamdeid.settings import Settings
from streamdeid.targets import Target
from streamdeid.vision.finder import Finder, Picture, Search
from streamdeid.vision.mattes import blobs
from streamdeid.vision.motion.search import MOTION, Motion
from streamdeid.vision.people.anatomy import on_top_of
from streamdeid.vision.people.choose import people_detector
from streamdeid.vision.people.detector import HEAD_BOX, HEADS, PEOPLE, SCORE
from streamdeid.vision.people.search import PeopleSearchFinder
from streamdeid.vision.toolbox import Toolbox
from streamdeid.vision.tracker import LIKELY_SHARE, Rules

_RULES = Rules(keeps_course=True, course_frames=8, smoothing_frames=2)
_FEATHER = 1.1
_COVER, _RIM_PX = 1.22, 2.5  # a mask's radius: over its box's half side, and then more, since a small box is rough
_CORNER_SHARE = 0.15  # of a box, on each side: there it is mostly background
_GUESS_MARGIN = 0.12  # for a head that is known only from where its body is
_SAME_HEAD_SHARE = 0.4  # of the smaller box
_SAME_HEAD_AREAS = 4  # the larger box over the smaller, at most
_UPRIGHT = (1.5, 5.0)  # a moving blob of this height over width may be someone whom the detector missed
_SMALLEST_WALKER_CELLS = 60
_KNOWN_SHARE = 0.3  # with more of its box in people's boxes, a blob is one of them
_WALKER_SHARE = 0.85  # of the sure score, so that such a blob counts once it has lasted a few frames


class HeadFinder(PeopleSearchFinder):
    """A head is seen, or told from its body, or taken to be the top of something upright that moves."""

    def __init__(self, search: Search) -> None:
        super().__init__(search, HEADS, _RULES)
        self._sure_score, self._sure_person = self._people.sure_score(HEADS), self._people.sure_score(PEOPLE)

    def prepare(self, picture: Picture) -> None:
        picture.once(self._heads)

    def detect(self, picture: Picture) -> list[Region]:
        return picture.once(self._heads)

    def _heads(self, picture: Picture) -> list[Region]:
        people, seen = self._people.rows(picture, PEOPLE), self._people.rows(picture, HEADS)
        heads = np.column_stack([seen[:, :4], self._people.scores_with_motion(picture, seen)]).tolist()
        person_scores = self._people.scores_with_motion(picture, people) / self._sure_person
        for box_px, share in zip(people[:, HEAD_BOX], person_scores.tolist(), strict=True):
            _add_head(heads, box_px, share * self._sure_score)
        if motion := self._people.motion(picture):
            for box_px in _walkers_heads(motion, people[person_scores >= LIKELY_SHARE, :4]):
                _add_head(heads, box_px, _WALKER_SHARE * self._sure_score)
        return [Region(np.array(row[:4]), 0.0, min(row[SCORE], 1.0), kind=HEADS) for row in heads]


def _add_head(heads: list[list[float]], expected_px: np.ndarray, score: float) -> None:
    """A head that was seen there gains the score, and otherwise one is added."""
    expected = expected_px.tolist()
    shares = [_shared_if_alike(expected, head) for head in heads]
    if max(shares, default=0) < _SAME_HEAD_SHARE:
        heads.append([*grown(expected_px, _GUESS_MARGIN, _GUESS_MARGIN).tolist(), score])
        return
    seen = heads[shares.index(max(shares))]
    weight = score**2 / (score**2 + 4 * seen[SCORE] ** 2)
    seen[:4] = [side + weight * (other - side) for side, other in zip(seen[:4], expected, strict=True)]
    seen[SCORE] = max(seen[SCORE], score)


def _shared_if_alike(one: list[float], other: list[float]) -> float:
    """How much of the smaller box lies in the larger. Zero if they are too unlike in size to be one head."""
    if one[0] >= other[2] or other[0] >= one[2] or one[1] >= other[3] or other[1] >= one[3]:
        return 0.0
    across, down = (min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]) for axis in (0, 1))
    smaller, larger = sorted((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other))
    return across * down / smaller if larger < _SAME_HEAD_AREAS * smaller else 0.0


def _walkers_heads(motion: Motion, people_px: np.ndarray) -> list[np.ndarray]:
    found = []
    for blob in blobs(motion.moving, motion.cell_px, MOTION, _SMALLEST_WALKER_CELLS):
        assert blob.matte is not None
        (left, top, _, _), (height, width) = blob.box_px, blob.matte.shape
        is_upright = _UPRIGHT[0] < height / width < _UPRIGHT[1]
        if is_upright and shared_areas(blob.box_px, people_px).sum() <= _KNOWN_SHARE * areas(blob.box_px):
            side = height / 5.5
            middle = np.nonzero(blob.matte[: round(side) + 1])[1].mean() + 0.5
            found.append([left, top] * 2 + np.array([middle - side / 2, 0, middle + side / 2, side]) * motion.cell_px)
    return found


class Heads(Target):
    noun = "head"
    part_of = needs = (PEOPLE,)

    def load(self, tools: Toolbox) -> None:
        people_detector(tools)

    def finder(self, search: Search) -> Finder:
        return HeadFinder(search)

    def shape(self, region: Region, frame_size: tuple[int, int], settings: Settings) -> Shape:
        radii_px = (side / 2 * _COVER + _RIM_PX for side in sides_of(region.box_px))
        return Shape.oval(region.box_px, radii_px, frame_size, _FEATHER)

    def telling_parts(self, region: Region) -> list[Region]:
        return [replace(region, box_px=grown(region.box_px, -_CORNER_SHARE, -_CORNER_SHARE))]

    def fit(self, parts_px: np.ndarray, wholes_px: np.ndarray, whole_kind: str) -> np.ndarray:
        return on_top_of(parts_px, wholes_px)


TARGET = Heads()
