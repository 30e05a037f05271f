"""Run a convolutional network through a video, again only where the picture has changed."""

from collections.abc import Callable

import cv2
import numpy as np

from streamdeid.core.boxes import OUTWARD
from streamdeid.vision.network import GRID_PX
from streamdeid.vision.pyramid import halved

REFRESH_EVERY_FRAMES = 30  # changed or not, the whole picture is searched this often
_SHRINK = 4  # the comparison is of means over 4 x 4 pixels, which have little noise
_ALLOWED_SHARE, _ALLOWED_LEVELS = 0.08, (3, 8)  # of the picture's contrast, and the bounds of that
_CONTEXT_CELLS = 2  # round what has changed: one in which answers are renewed, and one more that the network sees
_WHOLE_FROM_SHARE = 0.75


class ChangedParts:
    """Compares with the picture as it was last searched, not with the frame before, so a slow change adds up."""

    def __init__(self, run: Callable[[np.ndarray], list[np.ndarray]]) -> None:
        self._run = run
        self._maps: list[np.ndarray] = []
        self._searched = np.zeros((0, 0, 3), np.uint8)
        self._frames = 0

    def maps(self, rgb: np.ndarray) -> list[np.ndarray]:
        """The network's outputs for the next frame, whose sides are whole cells. The next call overwrites them."""
        small, self._frames = halved(halved(rgb)), self._frames + 1
        is_due = small.shape != self._searched.shape or self._frames >= REFRESH_EVERY_FRAMES
        windows = None if is_due else self._windows(small)
        if windows is None:
            self._maps, self._searched, self._frames = self._run(rgb), small, 0
            return self._maps
        extent = np.array(rgb.shape[1::-1] * 2) // GRID_PX
        for window in windows:
            is_inside = (window > 0) & (window < extent)
            renewed = window - is_inside * OUTWARD
            for whole, part in zip(self._maps, self._run(rgb[_cut(window, GRID_PX)]), strict=True):
                per_cell = whole.shape[1] // extent[1]
                whole[:, *_cut(renewed, per_cell)] = part[:, *_cut(renewed - np.tile(window[:2], 2), per_cell)]
            self._searched[_cut(renewed, GRID_PX // _SHRINK)] = small[_cut(renewed, GRID_PX // _SHRINK)]
        return self._maps

    def _windows(self, small: np.ndarray) -> np.ndarray | None:
        """In cells. None if they would cost nearly as much as the whole picture."""
        allowed = np.clip(_ALLOWED_SHARE * 4 * cv2.meanStdDev(small)[1].max(), *_ALLOWED_LEVELS)
        side, change = GRID_PX // _SHRINK, cv2.blur(cv2.absdiff(small, self._searched), (2, 2))
        by_row = change.reshape(-1, side, change.shape[1] * 3).max(axis=1)
        changed = by_row.reshape(len(by_row), -1, side * 3).max(axis=2) > allowed
        seen = cv2.dilate(changed.view(np.uint8), np.ones((2 * _CONTEXT_CELLS + 1,) * 2, np.uint8))
        left, top, width, height = cv2.connectedComponentsWithStats(seen)[2][1:, :4].T
        is_worthwhile = (width * height).sum() < _WHOLE_FROM_SHARE * changed.size
        return np.column_stack([left, top, left + width, top + height]) if is_worthwhile else None


def _cut(window: np.ndarray, per_cell: int) -> tuple[slice, slice]:
    left, top, right, bottom = (window * per_cell).tolist()
    return slice(top, bottom), slice(left, right)
