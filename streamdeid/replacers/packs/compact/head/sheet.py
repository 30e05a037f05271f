"""The box of a frame on which one head is drawn."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streamdeid.vision.mesh.geometry import Window


@dataclass(frozen=True)
class Sheet:
    low_px: np.ndarray  # its corners in the frame
    high_px: np.ndarray
    size: tuple[int, int]  # how many pixels it is drawn with

    @cached_property
    def scale(self) -> np.ndarray:
        return self.size / (self.high_px - self.low_px)

    def placed(self, picture: np.ndarray, to_frame: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """A square picture, whose unit square `to_frame` places."""
        return cv2.warpAffine(picture, self._from_square(to_frame, len(picture)), self.size, borderMode=border)

    def through(self, picture: np.ndarray, window: Window, side_px: int) -> np.ndarray:
        """A picture of the sheet, as a window sees it."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, self._from_square(window.to_picture, side_px), (side_px, side_px), flags=flags)

    def enlarged(self, picture: np.ndarray) -> np.ndarray:
        """To the frame's own pixels."""
        size = tuple((self.high_px - self.low_px).tolist())
        return picture if size == self.size else cv2.resize(picture, size)

    def _from_square(self, to_frame: np.ndarray, side_px: int) -> np.ndarray:
        rows = zip(to_frame.tolist(), self.scale.tolist(), self.low_px.tolist(), strict=True)
        return np.array(
            [
                (a * scale / side_px, b * scale / side_px, (shift - low + (a + b) / side_px / 2) * scale - 0.5)
                for (a, b, shift), scale, low in rows
            ]
        )
