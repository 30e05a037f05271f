"""Follow what moves through one video, and know when that cannot be told."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.core.shapes import whole_pixels
from streamdeid.vision.finder import Picture, Search
from streamdeid.vision.motion.background import Background, has_same_texture, tidied
from streamdeid.vision.motion.camera import CameraWatch
from streamdeid.vision.pyramid import halved

MOTION = "motion"
WARM_UP_SECONDS = 2.0  # until then, whoever was in the first frame may still be taken for background
CAMERA_MOVES = "the camera moves or shakes, so motion is not used while it does, and people are found by the detector"
_LONG_SIDE_PX = 400
_SETTLE_SECONDS = 1.0
_FLOODED_SHARE = 0.6  # more than this is no crowd, but another picture
_UNTIMED_STEP_SECONDS, _LONGEST_STEP_SECONDS = 1 / 30, 5.0
_DIFFERENT_LEVELS = 16


@dataclass(frozen=True)
class Motion:
    moving: np.ndarray  # 1 on what is not background
    cell_px: int
    picture: np.ndarray  # as small as `moving`, in the background's light
    background: Background
    is_warming_up: bool

    def share_of(self, box_px: np.ndarray) -> float:
        left, top, right, bottom = whole_pixels((box_px / self.cell_px).tolist(), self.moving.shape[::-1])
        inside = self.moving[top:bottom, left:right]
        return np.count_nonzero(inside) / max(inside.size, 1)

    def moving_by(self, later: "Motion | None") -> np.ndarray:
        """A young background holds the walkers of the first frame. They are told by having gone in a later one."""
        if not self.is_warming_up or later is None or later.background is not self.background:
            return self.moving
        differs = cv2.cvtColor(cv2.absdiff(self.picture, later.picture), cv2.COLOR_RGB2GRAY) > _DIFFERENT_LEVELS
        return tidied(self.moving | differs.view(np.uint8))


class MotionSearch:
    def __init__(self, search: Search) -> None:
        self._warn = search.warn
        self._background: Background | None = None
        self._camera = CameraWatch()
        self._seconds = self._last_time_seconds = self._began_seconds = 0.0
        self._moved_seconds = -math.inf
        self._before = np.zeros(0)
        self._last_moving: np.ndarray | None = None

    def look(self, picture: Picture) -> Motion | None:
        """None while the camera moves."""
        step_seconds, self._last_time_seconds = picture.time_seconds - self._last_time_seconds, picture.time_seconds
        self._seconds += min(step_seconds, _LONGEST_STEP_SECONDS) if step_seconds > 0 else _UNTIMED_STEP_SECONDS
        small, cell_px = picture.once(shrunk)
        before, self._before = self._before, small
        if self._background is None or picture.is_cut:
            self._camera = CameraWatch()
            is_relit = before.shape == small.shape and has_same_texture(before, small)
            self._start(small, self._last_moving if is_relit else None)
        assert self._background
        levelled = self._background.levelled(small)
        if self._camera.has_moved(cv2.cvtColor(levelled, cv2.COLOR_RGB2GRAY), self._seconds):
            self._warn(CAMERA_MOVES)
            self._moved_seconds = self._seconds
        if self._seconds - self._moved_seconds < _SETTLE_SECONDS:
            self._start(levelled)
            return None
        moving = self._background.foreground(levelled, self._seconds)
        if np.count_nonzero(moving) > _FLOODED_SHARE * moving.size:
            self._start(small, self._last_moving)  # the lights went on, say, and whoever stood there still does
            return None
        self._last_moving = moving
        return Motion(
            moving, cell_px, levelled, self._background, self._seconds - self._began_seconds < WARM_UP_SECONDS
        )

    def _start(self, small: np.ndarray, occupied: np.ndarray | None = None) -> None:
        self._last_moving = occupied
        self._background, self._began_seconds = Background(small, self._seconds, occupied), self._seconds


def shrunk(picture: Picture) -> tuple[np.ndarray, int]:
    """By a whole factor, which is given too."""
    factor = math.ceil(max(picture.rgb.shape[:2]) / _LONG_SIDE_PX)
    below, beside = (-side % factor for side in picture.rgb.shape[:2])
    rgb = cv2.copyMakeBorder(picture.rgb, 0, below, 0, beside, cv2.BORDER_REPLICATE) if below or beside else picture.rgb
    size = [side // factor for side in rgb.shape[1::-1]]
    while rgb.shape[1] % (2 * size[0]) == 0:  # OpenCV halves twice much faster than it takes a quarter
        rgb = halved(rgb)
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (3, 3), 0), factor
