"""Take railings, blinds and fences out of a picture, so that a detector sees a whole face behind them."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

_WIDEST_PX, _WIRE_PX, _SHORTEST_PX = 17, 5, 25
_DIRECTIONS = 12
_LEAST_CONTRAST, _SAME_SHADE = 14, 13  # grey levels
_LEAST_SHARE, _MANY_SHARE = 0.04, 0.08  # of the picture. One ordinary photo in four has the first
_FILL_WEIGHTS = {3: 1.0, 7: 0.1, 19: 0.01}  # by the blur's side: the nearest pixels that show count most


@dataclass(frozen=True)
class Bars:
    """Long, thin things of one shade, which is darker or lighter than what lies on both sides."""

    are_dark: bool
    marks: np.ndarray  # 1 on a bar
    share: float  # of the picture; less where their shades differ, as those of the gaps between bars do

    @classmethod
    def find(cls, rgb: np.ndarray, are_dark: bool) -> "Bars | None":
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        contrast = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT if are_dark else cv2.MORPH_TOPHAT, _square(_WIDEST_PX))
        thin = (contrast > _LEAST_CONTRAST).view(np.uint8)
        long = np.max([cv2.morphologyEx(thin, cv2.MORPH_OPEN, line) for line in _lines()], axis=0)
        counts = np.convolve(np.bincount(grey[long.view(bool)], minlength=256), np.ones(2 * _SAME_SHADE + 1), "same")
        shade = int(counts.argmax())
        share = float(counts[shade] ** 2 / grey.size / max(1, cv2.countNonZero(long)))
        if share < _LEAST_SHARE:
            return None
        return cls(are_dark, long & (np.abs(grey.astype(np.int16) - shade) <= _SAME_SHADE), share)

    @property
    def are_many(self) -> bool:
        return self.share >= _MANY_SHARE

    def painted_out(self, rgb: np.ndarray) -> np.ndarray:
        # Dark skin can have a bar's shade, but not along a whole line.
        lines = [
            cv2.morphologyEx(cv2.morphologyEx(self.marks, cv2.MORPH_OPEN, one), cv2.MORPH_CLOSE, one)
            for one in _lines()
        ]
        shows = 1 - cv2.dilate(np.max(lines, axis=0), _square(3))
        weighted = cv2.merge([cv2.bitwise_and(rgb, rgb, mask=shows), shows]).astype(np.float32)
        near = np.zeros_like(weighted)
        for side, weight in _FILL_WEIGHTS.items():
            cv2.scaleAdd(cv2.blur(cv2.blur(weighted, (side, side)), (side, side)), weight, near, near)
        return cv2.copyTo(rgb, shows, cv2.convertScaleAbs(near[..., :3] / (near[..., 3:] + 1e-6)))

    def thinned_out(self, rgb: np.ndarray) -> np.ndarray:
        """Wire is too fine to be marked whole. This removes all that is as fine, whatever its shade."""
        return cv2.morphologyEx(rgb, cv2.MORPH_CLOSE if self.are_dark else cv2.MORPH_OPEN, _square(_WIRE_PX))


def _square(side_px: int) -> np.ndarray:
    return np.ones((side_px, side_px), np.uint8)


@cache
def _lines() -> list[np.ndarray]:
    middle, angles = _SHORTEST_PX // 2, np.linspace(0, np.pi, _DIRECTIONS, endpoint=False)
    reaches = (middle * np.c_[np.cos(angles), np.sin(angles)]).round().astype(int)
    return [cv2.line(0 * _square(_SHORTEST_PX), (middle - r).tolist(), (middle + r).tolist(), (1,)) for r in reaches]
