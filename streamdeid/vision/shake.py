"""Follow a shaking camera, so that a tracker sees only how things move in the scene."""

from dataclasses import replace

import cv2
import numpy as np

from streamdeid.core.boxes import centres
from streamdeid.core.regions import Region, boxes_of
from streamdeid.vision.thumbnails import thumbnail

SHIFT_THUMBNAIL = (128, 72)
_WINDOW = cv2.createHanningWindow(SHIFT_THUMBNAIL, cv2.CV_32F)
_MOST_SHIFT_SHARE = 0.4  # of the picture
_LEAST_CHANGE = 2.0  # in grey levels, as a mean: with less, nothing has moved far
_MOST_LEFT_SHARE = 0.6  # of the change, after a true shift is undone
_ON_COURSE_SHARE = 0.5  # of how far regions have moved: with less unforeseen, they have only kept going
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
        self._centres_px = self._steps_px = np.zeros((0, 2))  # of the last frame's regions; steps are in the scene
        self._shift, self._offset_px = np.zeros(2), np.zeros(2)
        self._frames_left = 0
        self._regions_follow = True  # they do not where the camera moves with them, as in a selfie

    def offset_px(self, shift: np.ndarray, size_px: tuple[int, ...], regions: list[Region]) -> np.ndarray:
        """How far the scene has moved since the first frame. `regions` are those that are sure in this one."""
        is_jolt, self._shift = np.abs(shift - self._shift).max() >= _JOLT_PX, shift
        self._frames_left = _JOLT_FRAMES if is_jolt else max(0, self._frames_left - 1)
        shift_px = shift * size_px / SHIFT_THUMBNAIL * bool(self._frames_left)
        if shift_px.any() and len(self._centres_px) and regions:
            jolted, still, on_course = (_misfit(self._centres_px + by, regions) for by in (shift_px, 0, self._steps_px))
            # Before a plain wall the shift is a walker's own, and their course foretells it.
            self._regions_follow = jolted <= still and on_course >= _ON_COURSE_SHARE * still
        shift_px *= self._regions_follow
        self._offset_px = self._offset_px + shift_px
        earlier_px, self._centres_px = self._centres_px + shift_px, centres(boxes_of(regions))
        self._steps_px = _steps(earlier_px, self._centres_px)
        return self._offset_px


def _whole_shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Zero unless it accounts for most of the change."""
    if (change := cv2.absdiff(before, after).mean()) < _LEAST_CHANGE:
        return np.zeros(2)
    shift = shift_between(before, after)
    return shift * (cv2.absdiff(*common_parts(before, after, shift)).mean() < _MOST_LEFT_SHARE * change)


def _steps(earlier_px: np.ndarray, centres_px: np.ndarray) -> np.ndarray:
    """To each centre, from the nearest earlier one."""
    if not len(earlier_px) or not len(centres_px):
        return np.zeros_like(centres_px)
    steps = centres_px[:, None] - earlier_px
    return steps[np.arange(len(steps)), np.hypot(steps[..., 0], steps[..., 1]).argmin(axis=1)]


def _misfit(expected_px: np.ndarray, regions: list[Region]) -> float:
    return sum(min(1.0, np.hypot(*(expected_px - one.centre_px).T).min() / one.size_px) for one in regions)
