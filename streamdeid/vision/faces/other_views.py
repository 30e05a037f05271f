"""Try other views of one video, and keep searching those that find faces which the plain search misses.

A scene's first frame is tried in all of them. After that they take turns, within an allowance that an unchanging
picture saves up, so that ordinary footage hardly pays for them.
"""

import itertools
import math
from collections import deque
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from streamdeid.core.boxes import shared_areas
from streamdeid.core.regions import Region, boxes_of
from streamdeid.vision.faces.detector import Detector, are_pieces, are_same
from streamdeid.vision.faces.exposure import corrected
from streamdeid.vision.faces.video_search import VideoSearch
from streamdeid.vision.faces.views import TURNS, VIEWS, MakeView, View
from streamdeid.vision.thumbnails import thumbnail

# A larger picture is halved for a trial. The first may be a still picture, which gets no other chance.
_FIRST_TRIAL_PIXELS, _TRIAL_PIXELS, _LEAST_QUICK_PIXELS = 2_200_000, 600_000, 40_000
_LARGE_FACE_PX = 56  # beside a clear face this large, a scene's first trials are at half size
# The allowance is counted in pixels searched, and not in time, so that a run can be repeated.
_PIXELS_PER_FRAME, _SHARE_PER_FRAME = 24_000, 0.025  # whichever is more
_SETTLED_SHARE, _SETTLED_FRAMES = 0.33, 48  # of that, for so long after a clear face
_MOST_SAVED_PICTURES = 16
_OVERHEAD_SHARE = 0.25  # making a view and finding its changes, over searching all of it
_TRIALS_PER_FRAME = 3
_THUMBNAIL, _LEAST_CHANGE = (64, 36), 8  # in grey levels
_FRAMES_PER_FIND, _MOST_FRAMES, _MOST_FRAMES_LEADING = 12, 36, 3000  # how long a view stays in use
_LEAD_MARGIN, _LEAD_KEPT = 1.25, 0.9
_NEARLY = 0.9  # a view that sees less than this share of what is found adds no doubtful faces
_OTHER_WAY_UP, _SURER = math.radians(60), 0.02


@dataclass(eq=False)
class _ViewSearch:
    make: MakeView
    search: VideoSearch
    frames_left: int = 0  # while there are any, it is searched in every frame
    lead: float = 0.0  # how much more it has lately found than the plain search
    tried_on: np.ndarray | None = None  # a thumbnail


class OtherViews:
    def __init__(self, detector: Detector, *, least_score: float, sure_score: float) -> None:
        self._detector, self._least_score, self._sure_score = detector, least_score, sure_score
        self._clear_score = sure_score + detector.clear_score - detector.sure_score
        search = partial(VideoSearch, detector, least_score=least_score, sure_score=sure_score)
        self._corrected = _ViewSearch(lambda view: view, search())
        self._views = [_ViewSearch(make, search()) for make in VIEWS.values()]
        # A turned camera hides faces best, so between any two trials it gets a quick look.
        self._quick = [_ViewSearch(make, search()) for make in TURNS.values()]
        self._queue = deque(one for view in self._views for one in (*self._quick, view))
        self._is_first = True
        self._plain: dict[int, Region] = {}  # the sure faces of this frame's plain search, by identity
        self._saved_pixels, self._settled_frames = 0.0, 0

    def added_to(self, faces: list[Region], rgb: np.ndarray, is_cut: bool = False) -> list[Region]:
        """The next frame's faces, best first, given those of the plain search."""
        self._plain = {id(face): face for face in self._sure(faces)}
        if (better := corrected(rgb)) is not None:
            faces = self._with_view(faces, self._corrected, View(better), is_cut)
        picture = View(rgb if better is None else better)
        in_use = sorted((one for one in self._views + self._quick if one.frames_left), key=lambda one: -one.lead)
        for one in in_use:
            one.frames_left -= 1
            if view := one.make(picture):
                faces = self._with_view(faces, one, view, is_cut)
        clear = [face for face in faces if face.score >= self._clear_score]
        self._settled_frames = _SETTLED_FRAMES if clear else max(0, self._settled_frames - 1)
        if self._is_first or is_cut:
            most_pixels: float = _FIRST_TRIAL_PIXELS if self._is_first else _TRIAL_PIXELS
            if clear and _LARGE_FACE_PX <= min(face.size_px for face in clear) <= max(rgb.shape):
                most_pixels = min(most_pixels, rgb.size / 3 / 4)
            self._is_first, small = False, thumbnail(picture.rgb, _THUMBNAIL)
            for one in (one for one in self._views if one not in in_use):
                one.tried_on = small
                faces, _ = self._tried(faces, one, picture, most_pixels, is_cut=True)
            return faces
        return self._tried_in_turn(faces, picture, in_use)

    def _tried_in_turn(self, faces: list[Region], picture: View, in_use: list[_ViewSearch]) -> list[Region]:
        pixels = picture.rgb.size / 3
        earned = max(_PIXELS_PER_FRAME, _SHARE_PER_FRAME * pixels) * (_SETTLED_SHARE if self._settled_frames else 1)
        self._saved_pixels = min(self._saved_pixels + earned, _MOST_SAVED_PICTURES * min(pixels, _TRIAL_PIXELS))
        if self._saved_pixels <= 0:
            return faces
        small = thumbnail(picture.rgb, _THUMBNAIL)
        quick_pixels = max(min(pixels, _TRIAL_PIXELS) / 4, _LEAST_QUICK_PIXELS)
        for _ in range(_TRIALS_PER_FRAME * (1 + len(self._quick))):
            one = self._queue[0]
            self._queue.rotate(-1)
            is_in_use = any(other.make is one.make for other in in_use)
            if not is_in_use and (one.tried_on is None or cv2.absdiff(small, one.tried_on).max() >= _LEAST_CHANGE):
                one.tried_on = small
                most_pixels = quick_pixels if one in self._quick else _TRIAL_PIXELS
                faces, cost_pixels = self._tried(faces, one, picture, most_pixels, is_cut=False)
                self._saved_pixels -= cost_pixels
            if self._saved_pixels <= 0:
                break
        return faces

    def _tried(
        self, faces: list[Region], one: _ViewSearch, picture: View, most_pixels: float, is_cut: bool
    ) -> tuple[list[Region], float]:
        """The faces, and what the trial cost. Each view is a new chance of a mistake, so it takes a clear face."""
        shrunk = picture.within(most_pixels)
        if (view := one.make(shrunk)) is None:
            return faces, _OVERHEAD_SHARE * shrunk.rgb.size / 3
        found = view.in_frame(one.search.detect(view.rgb, is_cut))
        cost_pixels = one.search.searched_pixels + _OVERHEAD_SHARE * view.rgb.size / 3
        least_score = self._sure_score if view.is_called_for else self._clear_score
        best = max((face.score for face in self._sure(found) if self._is_new(face, faces, view)), default=0)
        if 0 < best < least_score and picture.within(_TRIAL_PIXELS).rgb.size > shrunk.rgb.size:
            faces, more_pixels = self._tried(faces, one, picture, _TRIAL_PIXELS, is_cut)  # it may be clear when larger
            return faces, cost_pixels + more_pixels
        if best >= least_score:
            one.frames_left, one.lead = _FRAMES_PER_FIND, 0.0
            if shrunk is not picture and (whole := one.make(picture)):
                faces = self._with_view(faces, one, whole, is_cut)
                return self._joined(faces, self._sure(found), view), cost_pixels
            faces = self._with_found(faces, one, view, found)
        return faces, cost_pixels

    def _with_view(self, faces: list[Region], one: _ViewSearch, view: View, is_cut: bool) -> list[Region]:
        """For a view that is in use. Its size stays the same, which suits a GPU."""
        detector = self._detector
        found = detector.detect(view.rgb, self._least_score) if detector.on_gpu else one.search.detect(view.rgb, is_cut)
        return self._with_found(faces, one, view, view.in_frame(found))

    def _with_found(self, faces: list[Region], one: _ViewSearch, view: View, found: list[Region]) -> list[Region]:
        sure = self._sure(found)
        own, plain = (sum(face.score for face in some) for some in (sure, self._plain.values()))
        one.lead = _LEAD_KEPT * one.lead + own - _LEAD_MARGIN * plain
        leads, is_best = one.lead > 0, own >= _NEARLY * sum(face.score for face in self._sure(faces))
        if any(self._is_new(face, faces, view, leads) for face in sure):
            most_frames = _MOST_FRAMES_LEADING if leads else max(_MOST_FRAMES, one.frames_left)
            one.frames_left = min(one.frames_left + _FRAMES_PER_FIND, most_frames)
        is_trusted = one is self._corrected or (leads and is_best)  # with doubtful faces, as the plain search is
        return self._joined(faces, found if is_trusted else sure, view, leads)

    def _joined(self, faces: list[Region], found: list[Region], view: View, leads: bool = False) -> list[Region]:
        for face in found:
            if self._is_new(face, faces, view, leads):
                boxes = boxes_of(faces)
                gone = are_same(face, boxes) | (are_pieces(boxes, face.box_px) & (face.score >= self._sure_score))
                faces = [face, *itertools.compress(faces, ~gone)]
        return sorted(faces, key=lambda face: -face.score)

    def _is_new(self, face: Region, faces: list[Region], view: View, leads: bool = False) -> bool:
        """A face that the plain search is sure of stays as it is, unless it or the whole camera is seen better."""
        boxes = boxes_of(faces)
        is_same = are_same(face, boxes)
        for index in np.flatnonzero(shared_areas(face.box_px, boxes)):
            other = faces[index]
            if is_same[index]:
                is_other_way_up = view.roll and abs(math.remainder(face.roll - other.roll, math.tau)) > _OTHER_WAY_UP
                is_fixed = id(other) in self._plain and not (leads or is_other_way_up)
                if is_fixed or face.score < other.score + _SURER * (other.score >= self._sure_score):
                    return False
            elif other.score >= self._sure_score and are_pieces(face.box_px[None], other.box_px)[0]:
                return False
        return True

    def _sure(self, faces: list[Region]) -> list[Region]:
        return [face for face in faces if face.score >= self._sure_score]
