"""Tell a camera that moves or shakes from a fixed one."""

import cv2
import numpy as np

_GRID = (8, 6)  # one corner is followed in each cell, so that a crowd counts only for the area that it takes
_LEAST_CORNER = 4e-4  # the smaller eigenvalue, as cv2.cornerMinEigenVal gives it
_STILL_PX = 0.5
_MOVED_SHARE, _MOVED_CELLS = 0.9, 12  # of the corners, and at least: with more, it is the camera that moves
_ANCHOR_SECONDS = 1.0  # against a frame this old a slow pan adds up


class CameraWatch:
    def __init__(self) -> None:
        self._anchor, self._corners = np.zeros((0, 0), np.uint8), np.zeros((0, 2), np.float32)
        self._anchor_seconds = 0.0

    def has_moved(self, grey: np.ndarray, seconds: float) -> bool:
        """`grey` is the next frame, a few hundred pixels wide, with any change of light taken out."""
        moved = 0
        if len(self._corners) >= _MOVED_CELLS:
            places = cv2.calcOpticalFlowPyrLK(
                self._anchor, grey, self._corners, self._corners.copy(), winSize=(11, 11)
            )[0]
            moved = int(np.count_nonzero(np.linalg.norm(places - self._corners, axis=1) > _STILL_PX))
        has_moved = moved >= max(_MOVED_CELLS, _MOVED_SHARE * len(self._corners))
        if has_moved or not self._anchor.size or seconds - self._anchor_seconds >= _ANCHOR_SECONDS:
            self._anchor, self._corners, self._anchor_seconds = grey, _corners(grey), seconds
        return has_moved


def _corners(grey: np.ndarray) -> np.ndarray:
    strengths, found = cv2.cornerMinEigenVal(grey, 5), []
    width, height = (side // cells for side, cells in zip(grey.shape[::-1], _GRID, strict=True))
    for row, column in np.ndindex(_GRID[::-1]) if min(width, height) else ():
        left, top = column * width, row * height
        _, strength, _, (x, y) = cv2.minMaxLoc(strengths[top : top + height, left : left + width])
        found += [(left + x, top + y)] if strength > _LEAST_CORNER else []
    return np.array(found, np.float32).reshape(-1, 2)
