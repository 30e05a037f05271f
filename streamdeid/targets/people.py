"""Whole people, as silhouettes. On a fixed camera, whatever else moves is covered too, in case it is one."""

from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamdeid.core.boxes import OUTWARD, areas, grown, shared_areas
from streamdeid.core.regions import Region, boxes_of
from streamdeid.targets import Target
from streamdeid.vision.finder import Finder, Picture, Search
from streamdeid.vision.mattes import as_one, blank_matte, cells_within, sampled, to_matte
from streamdeid.vision.motion.search import MOTION, Motion, shrunk
from streamdeid.vision.people.choose import people_detector
from streamdeid.vision.people.detector import PEOPLE, SCORE, SilhouetteMap
from streamdeid.vision.people.search import PeopleSearchFinder
from streamdeid.vision.toolbox import Toolbox
from streamdeid.vision.tracker import LIKELY_SHARE, Rules

_RULES = Rules(by_axis=True, keeps_course=True, course_frames=12, smoothing_frames=2)
_MARGINS = 0.2, 0.07  # of a box's width and height: room for an arm or a bag that it leaves out
# The silhouette map's chance, of 255, that covers a cell: if it moves, if it is in someone's box, and anywhere.
_MOVING_CHANCE, _INSIDE_CHANCE, _STRAY_CHANCE = 40, 95, 205
_FLECK_CELLS, _FAINT_CHANCE = 150, 25  # a smaller blob with no such chance in it is a leaf or a glint
_KNOWN_BLOB_SHARE = 0.25  # with this much in people's boxes, the rest of a moving blob is mostly their shadows
# Across and along. With fewer of a map's cells both ways, a person is only a blob. Someone seated is short, but wide.
_FEWEST_CELLS = np.array([11, 22])
# Covered whatever the silhouette map says: from the neck to the hips, in shares of the box.
_TRUNK = np.array([(0.4, 0.03), (0.6, 0.03), (0.72, 0.22), (0.68, 0.56), (0.32, 0.56), (0.28, 0.22)])
_BELLY = np.array([(0.32, 0.32), (0.68, 0.56)])  # within the trunk, and clear of the edge of a head's mask
_ROUND_BOX = np.array([(0.15, -0.04), (0.85, -0.04), (1.08, 0.2), (1.08, 1.03), (-0.08, 1.03), (-0.08, 0.2)])
_ABOVE_SHADOWS = 0.35  # in this top share of a box, what moves is covered whatever the map says
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_LEAST_FILL = 0.2  # of the box. With less, the map has missed the person, and the whole box is covered


@dataclass(frozen=True)
class _Seen:
    silhouettes: list[SilhouetteMap]
    motion: Motion | None


class PeopleFinder(PeopleSearchFinder):
    def __init__(self, search: Search) -> None:
        super().__init__(search, PEOPLE, _RULES)
        self._waiting: deque[_Seen] = deque()  # the frames that have not been asked about
        self._seen = self._unsmoothed = _Seen([], None)  # the one that was asked about last
        self.likely_boxes_px = np.zeros((0, 4))  # in the frame that was shown last
        self._strays_track = next(search.track_numbers)

    def prepare(self, picture: Picture) -> None:
        self._people.found(picture)
        self._people.motion(picture)

    def detect(self, picture: Picture) -> list[Region]:
        self._waiting.append(_Seen(list(self._people.found(picture).silhouettes), self._people.motion(picture)))
        rows = self._people.rows(picture, PEOPLE)
        self.likely_boxes_px = rows[rows[:, SCORE] >= LIKELY_SHARE * self._people.sure_score(PEOPLE), :4]
        scores, clothes = self._people.scores_with_motion(picture, rows).tolist(), _clothes(picture, rows[:, :4])
        return [
            Region(box_px, 0.0, score, kind=PEOPLE, colours=colours)
            for box_px, score, colours in zip(rows[:, :4], scores, clothes, strict=True)
        ]

    def regions_at(self, index: int, *, is_still: bool) -> dict[int, Region]:
        before, self._unsmoothed = self._unsmoothed, (seen := self._waiting.popleft())
        self._seen = _steadied(before, seen, self._waiting[0] if self._waiting else seen)
        return super().regions_at(index, is_still=is_still)

    def covers(self, regions: dict[int, Region]) -> dict[int, Region]:
        detected_px = boxes_of(person for person in regions.values() if person.score)
        people = {track: _with_matte(person, self._seen, detected_px) for track, person in regions.items()}
        strays = _strays(list(people.values()), self._seen)
        return people | ({self._strays_track: strays} if strays else {})


def _steadied(before: _Seen, now: _Seen, after: _Seen) -> _Seen:
    """A cell that is covered in the frames on both sides is covered in between, so that an outline does not flicker."""
    if len({tuple(found.chances.shape for found in seen.silhouettes) for seen in (before, now, after)}) > 1:
        return now
    maps = zip(before.silhouettes, now.silhouettes, after.silhouettes, strict=True)
    filled = [replace(b, chances=np.maximum(b.chances, np.minimum(a.chances, c.chances))) for a, b, c in maps]
    return replace(now, silhouettes=filled)


def _clothes(picture: Picture, boxes_px: np.ndarray) -> np.ndarray:
    """For each box, three colours down its middle."""
    small, cell_px = picture.once(shrunk)
    samples = [sampled(small, cell_px, grown(box_px, -0.33, -0.15), (12, 3)) for box_px in boxes_px]
    return np.reshape(samples, (-1, 3, 12, 3)).mean(axis=2).reshape(-1, 9) / 255


def _with_matte(person: Region, seen: _Seen, detected_px: np.ndarray) -> Region:
    box_px = grown(person.box_px, *_MARGINS)
    shape = blank_matte(box_px).shape
    moving = (
        sampled(seen.motion.moving, seen.motion.cell_px, box_px, shape) > 0 if seen.motion else np.zeros(shape, bool)
    )
    is_trusted = bool(seen.motion and not seen.motion.is_warming_up)  # before that, much of it is ghosts
    matte, outline = moving.view(np.uint8), _ROUND_BOX
    if seen.silhouettes:
        coarsest_px = (np.sort(person.box_px[2:] - person.box_px[:2]) / _FEWEST_CELLS).max()
        maps = seen.silhouettes[:1] + [found for found in seen.silhouettes[1:] if found.cell_px <= coarsest_px]
        chances = np.max([sampled(found.chances, found.cell_px, box_px, shape) for found in maps], axis=0)
        matte = (chances > np.where(moving, _MOVING_CHANCE, _INSIDE_CHANCE)).view(np.uint8)
        matte[: round(_ABOVE_SHADOWS * len(matte))] |= moving[: round(_ABOVE_SHADOWS * len(matte))] & is_trusted
        is_missed = matte.mean() * areas(box_px) < _LEAST_FILL * areas(person.box_px)
        outline = _ROUND_BOX if is_missed and person.score > 0 else _TRUNK
    # A margin is left to the neighbour whose box it is, so that someone who is kept is not covered by it.
    own = cells_within(person.box_px, box_px, matte)
    inside = matte[own].copy()
    for other_px in detected_px[shared_areas(box_px, detected_px) > 0]:
        matte[cells_within(other_px, box_px, matte)] = 0
    matte[own] = inside
    outline_px = person.box_px[:2] + outline * (person.box_px[2:] - person.box_px[:2])
    cv2.fillConvexPoly(matte, np.rint(to_matte(outline_px, box_px, matte)).astype(np.int32), 1)
    return replace(person, box_px=box_px, matte=cv2.morphologyEx(matte, cv2.MORPH_CLOSE, _NEIGHBOURS) > 0)


def _strays(people: list[Region], seen: _Seen) -> Region | None:
    """What moves, or looks like part of a person, outside everybody's box."""
    if seen.motion:
        flags, cell_px = seen.motion.moving > 0, float(seen.motion.cell_px)
    elif seen.silhouettes:
        flags, cell_px = np.zeros(seen.silhouettes[0].chances.shape, bool), seen.silhouettes[0].cell_px
    else:
        return None
    in_boxes = np.zeros_like(flags)
    for person in people:
        left, top, right, bottom = np.rint(person.box_px / cell_px - OUTWARD).clip(min=0).astype(int).tolist()
        in_boxes[top:bottom, left:right] = True
    for found in seen.silhouettes[:1]:
        chances = sampled(found.chances, found.cell_px, np.array([0, 0, *flags.shape[::-1]]) * cell_px, flags.shape)
        count, labels = cv2.connectedComponents(flags.view(np.uint8))
        cells, in_box, like_a_person = (
            np.bincount(labels[where], minlength=count) for where in (flags, in_boxes, chances > _FAINT_CHANCE)
        )
        is_fleck = (cells < _FLECK_CELLS) & (like_a_person == 0)
        is_someone_else = (in_box <= _KNOWN_BLOB_SHARE * cells) & ~is_fleck
        flags = (flags & (is_someone_else[labels] | (chances > _INSIDE_CHANCE))) | (chances > _STRAY_CHANCE)
    return as_one(cv2.morphologyEx((flags & ~in_boxes).view(np.uint8), cv2.MORPH_OPEN, _NEIGHBOURS), cell_px, MOTION)


class People(Target):
    noun = "person"
    always_solid = True  # a blur keeps the colours of the clothes
    includes = ("heads",)  # in a crowd, a head may be all that shows

    def load(self, tools: Toolbox) -> None:
        people_detector(tools)

    def finder(self, search: Search) -> Finder:
        return PeopleFinder(search)

    def telling_parts(self, region: Region) -> list[Region]:
        corners_px = region.box_px[:2] + _BELLY * (region.box_px[2:] - region.box_px[:2])
        return [replace(region, box_px=corners_px.ravel(), matte=None)]


TARGET = People()
