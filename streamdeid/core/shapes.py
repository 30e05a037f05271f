"""Which pixels a mask covers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamdeid.core.boxes import centre_of

_MATTE_EDGE = (0.12, 0.24)  # where a smoothed matte goes from clear to opaque. A lone cell's middle is above it
_ROUNDNESS = 2.6  # between an ellipse (2) and a rectangle, to take in the jaw of a turned head


@dataclass(frozen=True)
class Shape:
    left: int
    top: int
    alpha: np.ndarray  # H x W, float32. It lies inside the frame, and may be empty
    subject_box_px: np.ndarray  # round what it hides, whose size sets how coarse a blur or a mosaic is

    @property
    def box_px(self) -> np.ndarray:
        return np.array([self.left, self.top, self.left + self.alpha.shape[1], self.top + self.alpha.shape[0]])

    @classmethod
    def oval(
        cls, box_px: np.ndarray, radii_px: Iterable[float], frame_size: tuple[int, int], feather: float = 1.2
    ) -> Self:
        """Opaque within the radii, and fading out to `feather` times them."""
        (x, y), (wide, tall) = centre_of(box_px), radii_px
        outer_px = x - wide * feather, y - tall * feather, x + wide * feather, y + tall * feather
        left, top, right, bottom = whole_pixels(outer_px, frame_size)
        across, down = (
            (np.abs((np.arange(low + 0.5, high) - centre) / radius) ** _ROUNDNESS).astype(np.float32)
            for low, high, centre, radius in [(left, right, x, wide), (top, bottom, y, tall)]
        )
        edge = feather**_ROUNDNESS
        return cls(left, top, ((edge - across - down[:, None]) / (edge - 1)).clip(0, 1), box_px)

    @classmethod
    def rectangle(cls, box_px: np.ndarray, frame_size: tuple[int, int]) -> Self:
        left, top, right, bottom = whole_pixels(box_px, frame_size)
        alpha = np.ones((max(0, bottom - top), max(0, right - left)), np.float32)
        return cls(left, top, alpha, box_px)

    @classmethod
    def of_matte(cls, box_px: np.ndarray, matte: np.ndarray | None, frame_size: tuple[int, int]) -> Self:
        """Opaque on the matte's cells, with a smooth outline just outside them. The box, if there is none."""
        whole = cls.rectangle(box_px, frame_size)
        if matte is None or not whole.alpha.size:
            return whole
        across, down = matte.shape[::-1] / (box_px[2:] - box_px[:2])
        x, y = (np.array([whole.left, whole.top]) + 0.5 - box_px[:2]) * (across, down) - 0.5
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, whole.alpha.shape[::-1]
        cells = cv2.GaussianBlur(matte.astype(np.float32), (3, 3), 0.6)
        smooth = cv2.warpAffine(
            cells, np.array([[across, 0, x], [0, down, y]]), size, None, flags, cv2.BORDER_REPLICATE
        )
        return cls(
            whole.left,
            whole.top,
            ((smooth - _MATTE_EDGE[0]) / np.ptp(_MATTE_EDGE)).clip(0, 1).astype(np.float32),
            box_px,
        )


def whole_pixels(box_px: Iterable[float], frame_size: tuple[int, ...]) -> list[int]:
    """Rounded outwards, and cut to the frame."""
    (left, top, right, bottom), (width, height) = box_px, frame_size
    return [
        math.floor(min(max(left, 0), width)),
        math.floor(min(max(top, 0), height)),
        math.ceil(min(max(right, 0), width)),
        math.ceil(min(max(bottom, 0), height)),
    ]
