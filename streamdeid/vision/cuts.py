"""Notice a cut to another scene."""

import cv2
import numpy as np

from streamdeid.vision.shake import SHIFT_THUMBNAIL, common_parts, shift_between
from streamdeid.vision.thumbnails import thumbnail

_COARSE = (32, 18)
# Changes are in standard deviations. Two unrelated pictures differ by about 1.
_LEAST_CHANGE, _SAME_SCENE = 0.4, 0.3
_BLANK, _FAINT = 4.0, 0.5  # in grey levels: a deviation that is not blown up into a picture


class CutFinder:
    """A cut changes what is where. A flash, a dimmed or coloured lamp and a jolt of the camera are no cuts."""

    def __init__(self) -> None:
        self._previous: np.ndarray | None = None
        self._pattern = np.zeros(0)
        self._shape: tuple[int, ...] = ()
        self._usual_change = 0.0

    def is_cut(self, rgb: np.ndarray) -> bool:
        before, self._previous = self._previous, (after := thumbnail(rgb, SHIFT_THUMBNAIL))
        shape, self._shape = self._shape, rgb.shape
        pattern, self._pattern = self._pattern, _pattern(after, _BLANK)
        if before is None:
            return False
        change = _change(pattern, self._pattern)
        # A fast pan changes every frame a lot; a cut stands out from its neighbours.
        is_sudden = change > _LEAST_CHANGE + 2 * self._usual_change
        self._usual_change += 0.4 * (min(change, _LEAST_CHANGE) - self._usual_change)
        return shape != rgb.shape or (is_sudden and not _is_same_scene(before, after))


def _is_same_scene(before: np.ndarray, after: np.ndarray) -> bool:
    """Judged in the channel that shows most of both, as they lie and with the camera's movement undone."""
    channel = np.minimum(before.std(axis=(0, 1)), after.std(axis=(0, 1))).argmax()
    before, after = before[..., channel], after[..., channel]
    shifts = np.zeros(2), shift_between(before, after)
    pairs = (common_parts(before, after, shift) for shift in shifts)
    return any(_change(*(_pattern(part, _FAINT) for part in pair)) < _SAME_SCENE for pair in pairs)


def _pattern(picture: np.ndarray, blank: float) -> np.ndarray:
    """Coarse, and with brightness and contrast taken out."""
    coarse = cv2.resize(picture.astype(np.float32), _COARSE, interpolation=cv2.INTER_AREA).ravel()
    centred = coarse - coarse.sum() / coarse.size
    return centred / (np.sqrt(centred @ centred / centred.size) + blank)


def _change(before: np.ndarray, after: np.ndarray) -> float:
    return float(np.abs(before - after).sum() / before.size)
