"""Whatever moves in front of a fixed camera. While motion cannot be told, people are found by the detector."""

import logging
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from streamdeid.core.regions import Region
from streamdeid.errors import StreamdeidError
from streamdeid.targets import Target
from streamdeid.targets.people import PeopleFinder
from streamdeid.vision.finder import Finder, Picture, Search
from streamdeid.vision.mattes import as_one, blobs
from streamdeid.vision.motion.search import MOTION, Motion, MotionSearch
from streamdeid.vision.people.choose import people_detector
from streamdeid.vision.people.detector import PEOPLE
from streamdeid.vision.toolbox import Toolbox

_MARGIN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_SMALLEST_AUDITED_CELLS = 80  # with its margin. A smaller blob is mostly noise
_STILL_SHARE, _HELP_FRAMES = 0.3, 30
log = logging.getLogger(__name__)


class MotionFinder(Finder):
    """All of a frame's motion is one region, on one track."""

    def __init__(self, search: Search) -> None:
        super().__init__(search.tracker(1.0))
        self._look, self._track = search.once(MotionSearch).look, next(search.track_numbers)
        has_detector = "people_detector" in search.tools.loaded
        self._stand_in = PeopleFinder(search) if has_detector and PEOPLE not in search.settings.hide else None
        self._help_until_frame = -1
        self._paints_all_when_blind = not has_detector
        self._waiting: deque[tuple[Motion | None, bool, np.ndarray]] = deque()

    def detect(self, picture: Picture) -> list[Region]:
        motion = picture.once(self._look)
        needs_help = motion is None or motion.is_warming_up or picture.index <= self._help_until_frame
        self._waiting.append((motion, needs_help, np.array([0.0, 0.0, *picture.rgb.shape[1::-1]])))
        if needs_help and self._stand_in:
            self._stand_in.look(picture)
            # Whoever has stood there from the first frame is part of the background until they leave.
            if motion and any(motion.share_of(box_px) < _STILL_SHARE for box_px in self._stand_in.likely_boxes_px):
                self._help_until_frame = picture.index + _HELP_FRAMES
        return []

    def regions_at(self, index: int, *, is_still: bool) -> dict[int, Region]:
        regions = super().regions_at(index, is_still=is_still)
        motion, needs_help, whole_px = self._waiting.popleft()
        if needs_help and self._stand_in:
            regions |= self._stand_in.covers(self._stand_in.regions_at(index, is_still=is_still))
        if self._paints_all_when_blind and (motion is None or is_still):
            return {self._track: Region(whole_px, 0.0, 1.0, kind=MOTION)}
        if motion:
            moving = cv2.dilate(motion.moving_by(self._waiting[-1][0] if self._waiting else None), _MARGIN)
            regions |= {self._track: region} if (region := as_one(moving, motion.cell_px, MOTION)) else {}
        return regions


class AnyMotion(Target):
    noun = "moving thing"
    always_solid = True  # it is mostly people, and a blur keeps the colours of their clothes
    spares_kept_people = True

    def load(self, tools: Toolbox) -> None:
        try:
            people_detector(tools)
        except StreamdeidError as error:
            if not tools.settings.permissive_only or tools.settings.people_detector.strip().lower() != "auto":
                raise
            log.warning("While motion cannot be told, the whole picture will be covered, since %s", error)

    def finder(self, search: Search) -> Finder:
        return MotionFinder(search)

    def telling_parts(self, region: Region) -> list[Region]:
        """Each moving thing by itself, or a large one that is hidden would outweigh a small one that is not."""
        if region.matte is None:
            return [region]
        cell_px = (region.box_px[2] - region.box_px[0]) / region.matte.shape[1]
        things = blobs(region.matte.view(np.uint8), cell_px, MOTION, _SMALLEST_AUDITED_CELLS)
        return [replace(thing, box_px=thing.box_px + np.tile(region.box_px[:2], 2)) for thing in things]


TARGET = AnyMotion()
