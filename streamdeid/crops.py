"""Cut a turned square out of a picture. Pixel (0, 0) has its centre at (0.5, 0.5)."""

import cv2
import numpy as np


def cut(picture: np.ndarray, to_picture: np.ndarray, side_px: int) -> np.ndarray:
    """The unit square that `to_picture` places in the picture, as `side_px` pixels, without aliasing."""
    step = np.sqrt(abs(np.linalg.det(to_picture[:, :2]))) / side_px
    oversample = int(np.clip(np.ceil(step / 1.4), 1, 6))
    side = side_px * oversample
    linear = to_picture[:, :2] / side
    matrix = np.c_[linear, to_picture[:, 2] + linear @ (0.5, 0.5) - 0.5]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(picture, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return large if oversample == 1 else cv2.resize(large, (side_px, side_px), interpolation=cv2.INTER_AREA)
