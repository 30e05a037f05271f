"""Run the people network through a video, again only where the picture has changed."""

from collections.abc import Callable

import cv2
import numpy as np

from streamdeid.vision.people.cell_network import STRIDES, CellNetwork, Tables
from streamdeid.vision.pyramid import halved

REFRESH_EVERY_FRAMES = 30  # changed or not, the whole picture is searched this often
_ALLOWED_SHARE, _NOISE_LEVELS, _MOST_LEVELS = 0.08, 3, 8  # of the picture's contrast, and the bounds of that
_PERSON_LOGIT = -1.0  # a dim walker changes little, so on a silhouette all but noise counts, with half the margin
# Cells this near to a change are renewed with it. With less, the plain parts of a slow walker go stale.
_MARGIN_PX = 32
_HALF_MARGIN = np.ones((_MARGIN_PX // STRIDES[0] + 1,) * 2, np.uint8)
# In what a pixel costs the plain network: a pixel that is computed by cell, and starting such a run.
_PIXEL_COST, _CALL_COST = 1.4, 15_000
_NEWEST_COST_SHARE = 0.25  # in a running mean
_WORTH_STARTING = 0.8  # of the plain network's cost. It is under 1 because the tables must be filled first


class ChangedParts:
    """Compares with the picture as it was last searched, not with the frame before, so a slow change adds up.

    While most of it changes, as when the camera moves, the plain network is quicker and runs on all of it.
    """

    def __init__(
        self,
        run: Callable[[np.ndarray], list[np.ndarray]],
        by_cell: CellNetwork | None,
        *,
        for_silhouettes: bool = False,
    ) -> None:
        self._run, self._by_cell, self._for_silhouettes = run, by_cell, for_silhouettes
        self._maps: list[np.ndarray] = []
        self._searched: np.ndarray = np.zeros((0, 0, 3))  # means over 4 x 4 pixels, which have little noise
        self._tables: Tables | None = None
        self._frames = 0
        self._usual_cost = 1.0  # of running by cell, over that of the plain network

    def maps(self, rgb: np.ndarray) -> list[np.ndarray]:
        """The network's outputs for the next frame, whose sides are whole cells. The next call overwrites them."""
        small, self._frames = halved(halved(rgb)), self._frames + 1
        if small.shape != self._searched.shape:
            self._searched, self._tables, self._usual_cost = small, None, 1.0
            self._frames = REFRESH_EVERY_FRAMES
        everywhere = np.ones(small.shape[:2], np.uint8)
        flags = everywhere if self._frames >= REFRESH_EVERY_FRAMES else self._changed(small)
        share = np.count_nonzero(flags) / flags.size
        cost = share and _PIXEL_COST * share + _CALL_COST / (rgb.size / 3)
        self._usual_cost += _NEWEST_COST_SHARE * (cost - self._usual_cost)
        if not share:
            return self._maps
        if self._by_cell and self._usual_cost < (1 if self._tables else _WORTH_STARTING):
            if not self._tables:
                self._tables, flags = Tables(self._by_cell, *rgb.shape[:2]), everywhere
            self._maps = self._tables.renew(rgb, flags)
        else:
            self._maps, self._tables, flags = self._run(rgb), None, everywhere
        self._searched, self._frames = cv2.copyTo(small, flags, self._searched), 0 if flags.all() else self._frames
        return self._maps

    def _changed(self, small: np.ndarray) -> np.ndarray:
        allowed = int(np.clip(_ALLOWED_SHARE * 4 * cv2.meanStdDev(small)[1].max(), _NOISE_LEVELS, _MOST_LEVELS))
        change = cv2.blur(cv2.absdiff(small, self._searched), (2, 2))
        changed: np.ndarray = cv2.dilate(_over(change, allowed), _HALF_MARGIN)
        if self._for_silhouettes:
            *_, silhouettes = self._maps
            changed |= _over(change, _NOISE_LEVELS) & (silhouettes[0, 0] > _PERSON_LOGIT)
        return cv2.dilate(changed, _HALF_MARGIN)


def _over(change: np.ndarray, levels: int) -> np.ndarray:
    """Not zero where any channel is."""
    return np.invert(cv2.inRange(change, np.zeros(3), np.full(3, float(levels))))
