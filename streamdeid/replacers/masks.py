"""Hide a region without making anything up."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.core.boxes import sides_of
from streamdeid.core.shapes import Shape
from streamdeid.media import Frame

SOLID_RGB = (24, 24, 24)
CELLS = 4  # across a face: too few to hold eyes, nose and mouth apart
_GAUSSIAN = cv2.getGaussianKernel(13, 2.0, cv2.CV_32F)  # GaussianBlur takes longer to make it than to apply it
Fill = Callable[[np.ndarray, float], np.ndarray]  # from the pixels under a mask, and the size of their subject


@dataclass(frozen=True)
class Mask:
    shape: Shape
    fill: Fill
    opacity: float = 1.0

    def paste_into(self, frame: Frame) -> None:
        shape = self.shape
        if not shape.alpha.size:
            return
        if self.fill is solid:  # it needs nothing of what it covers
            filling = solid_patch(*shape.alpha.shape)
        else:
            filling = self.fill(frame.read(*shape.box_px.tolist()), max(sides_of(shape.subject_box_px)))
        frame.paste(shape.left, shape.top, filling, shape.alpha if self.opacity == 1 else shape.alpha * self.opacity)


def solid_patch(height: int, width: int) -> np.ndarray:
    return np.frombuffer(bytearray(SOLID_RGB) * (height * width), np.uint8).reshape(height, width, 3)


def solid(rgb: np.ndarray, subject_px: float) -> np.ndarray:
    return solid_patch(*rgb.shape[:2])


def mosaic(rgb: np.ndarray, subject_px: float) -> np.ndarray:
    return cv2.resize(_cells(rgb, subject_px), rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def blur(rgb: np.ndarray, subject_px: float) -> np.ndarray:
    smooth = cv2.sepFilter2D(cv2.resize(_cells(rgb, subject_px), None, fx=4, fy=4), -1, _GAUSSIAN, _GAUSSIAN)
    return cv2.resize(smooth, rgb.shape[1::-1])


def _cells(rgb: np.ndarray, subject_px: float) -> np.ndarray:
    counts = [max(1, round(side / (subject_px / CELLS))) for side in rgb.shape[1::-1]]
    return cv2.resize(rgb, counts, interpolation=cv2.INTER_AREA)
