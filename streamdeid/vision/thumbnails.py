"""A tiny copy of a picture, at a cost that does not grow with the picture."""

import cv2
import numpy as np

_SAMPLED = (256, 144)


def thumbnail(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`size` is a width and a height that divide 256 x 144."""
    return cv2.resize(cv2.resize(rgb, _SAMPLED, interpolation=cv2.INTER_NEAREST), size, interpolation=cv2.INTER_AREA)
