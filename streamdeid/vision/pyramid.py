"""Smaller copies of a picture, on which a detector finds what is large."""

from collections.abc import Iterator

import cv2
import numpy as np

PYRAMID_STEP = 3
TOP_LEVEL_PX = 100  # a level whose shorter side is no longer than this is the last


def pyramid(rgb: np.ndarray) -> list[np.ndarray]:
    """The picture, then copies a third the size of the one before, down to one that a face could fill."""
    return [level for level, _ in pyramid_with_halves(rgb)]


def pyramid_with_halves(rgb: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A half-size copy is the way to the next level: OpenCV halves several times faster than it takes a third."""
    while True:
        yield rgb, (half := halved(rgb))
        if min(rgb.shape[:2]) <= TOP_LEVEL_PX:
            return
        height, width = (side // 3 for side in half.shape[:2])
        rgb = cv2.resize(half[: 3 * height, : 3 * width], (2 * width, 2 * height))


def halved(picture: np.ndarray) -> np.ndarray:
    height, width = (max(1, side // 2) for side in picture.shape[:2])
    return cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
