"""Cut a turned square out of a picture. Pixel (0, 0) has its centre at (0.5, 0.5)."""

import math

import cv2
import numpy as np


def cut(picture: np.ndarray, to_picture: np.ndarray, side_px: int) -> np.ndarray:
    """The unit square that `to_picture` places in the picture, as `side_px` pixels, without aliasing."""
    (a, b, x), (c, d, y) = to_picture.tolist()  # plain floats: NumPy's overhead would outweigh a small warp
    step = math.sqrt(abs(a * d - b * c)) / side_px
    oversample = min(max(math.ceil(step / 1.4), 1), 6)
    side = side_px * oversample
    a, b, c, d = a / side, b / side, c / side, d / side
    matrix = np.array([[a, b, x + (a + b - 1) / 2], [c, d, y + (c + d - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(picture, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return large if oversample == 1 else cv2.resize(large, (side_px, side_px), interpolation=cv2.INTER_AREA)


def pixels_between(low_px: float, high_px: float, count: int) -> slice:
    """Along one side of a picture. There is always one."""
    start = min(max(math.floor(low_px), 0), count - 1)
    return slice(start, min(max(math.ceil(high_px), start + 1), count))
