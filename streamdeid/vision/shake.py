"""Follow a shaking camera, so that a tracker sees only how things move in the scene."""

from dataclasses import replace

import cv2
import numpy as np

from streamdeid.core.regions import Region
from streamdeid.vision.thumbnails import thumbnail

SHIFT_THUMBNAIL = (128, 72)
_WINDOW = cv2.createHanningWindow(SHIFT_THUMBNAIL, cv2.CV_32F)
_MOST_SHIFT_SHARE = 0.4  # of the picture
_LEAST_CHANGE = 2.0  # in grey levels, as a mean: with less, nothing has moved far
_MOST_LEFT_SHARE = 0.6  # of the change, after a true shift is undone
_JOLT_PX, _JOLT_FRAMES = 1.5, 12  # in the thumbnail: a shift that changes by so much is followed for so long


def shift_between(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far the scene moved across and down, from one grey thumbnail to the next, by phase correlation."""
    shift = np.array(cv2.phaseCorrelate(*((grey - np.float32(grey.mean())) * _WINDOW for grey in (before, after)))[0])
    return shift if (np.abs(shift) < _MOST_SHIFT_SHARE * np.array(SHIFT_THUMBNAIL)).all() else np.zeros(2)


def common_parts(before: np.ndarray, after: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (x, y), (height, width) = shift.round().astype(int).tolist(), before.shape[:2]
    return (
        before[max(0, -y) : height - max(0, y), max(0, -x) : width - max(0, x)],
        after[max(0, y) : height - max(0, -y), max(0, x) : width - max(0, -x)],
    )


def moved(region: Region, by_px: np.ndarray) -> Region:
    by = by_px.tolist()
    return replace(region, box_px=region.box_px + by * 2) if any(by) else region


class Shifts:
    def __init__(self) -> None:
        self._grey: np.ndarray | None = None

    def of(self, rgb: np.ndarray, is_cut: bool) -> np.ndarray:
        """How far the next frame's whole scene has moved, in the pixels of a thumbnail."""
        before, self._grey = self._grey, cv2.cvtColor(thumbnail(rgb, SHIFT_THUMBNAIL), cv2.COLOR_RGB2GRAY)
        return np.zeros(2) if before is None or is_cut else _whole_shift(before, self._grey)


class Shake:
    """A fixed camera and an even pan are left alone."""

    def __init__(self) -> None:
        self._regions: list[Region] = []
        self._shift, self._offset_px = np.zeros(2), np.zeros(2)
        self._frames_left = 0
        self._regions_follow = True  # they do not where the camera moves with them, as in a selfie

    def offset_px(self, shift: np.ndarray, size_px: tuple[int, ...], regions: list[Region]) -> np.ndarray:
        """How far the scene has moved since the first frame. `regions` are those that are sure in this one."""
        earlier, self._regions = self._regions, regions
        is_jolt, self._shift = np.abs(shift - self._shift).max() >= _JOLT_PX, shift
        self._frames_left = _JOLT_FRAMES if is_jolt else max(0, self._frames_left - 1)
        if self._frames_left and shift.any():
            shift_px = shift * size_px / SHIFT_THUMBNAIL
            if earlier and regions:
                self._regions_follow = _misfit(earlier, regions, shift_px) <= _misfit(earlier, regions, np.zeros(2))
            self._offset_px = self._offset_px + shift_px * self._regions_follow
        return self._offset_px


def _whole_shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Zero unless it accounts for most of the change."""
    if (change := cv2.absdiff(before, after).mean()) < _LEAST_CHANGE:
        return np.zeros(2)
    shift = shift_between(before, after)
    return shift * (cv2.absdiff(*common_parts(before, after, shift)).mean() < _MOST_LEFT_SHARE * change)


def _misfit(earlier: list[Region], regions: list[Region], shift_px: np.ndarray) -> float:
    expected = np.array([region.centre_px for region in earlier]) + shift_px
    return sum(min(1.0, np.hypot(*(expected - one.centre_px).T).min() / one.size_px) for one in regions)
