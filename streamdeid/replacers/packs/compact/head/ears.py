"""Ears: the mean of many, as a flat picture that stands out from each temple."""

from functools import cache

import cv2
import numpy as np

from streamdeid.replacers.packs.compact.head.pose import Pose
from streamdeid.replacers.packs.compact.head.sheet import Sheet
from streamdeid.replacers.packs.compact.raster import ramp
from streamdeid.vision.weights import WEIGHTS

EAR_FILE = WEIGHTS / "head" / "ear.npy"
# For the ear on the right, in the head's axes: its picture's width, its height, and its corner from the temple.
_AXES = np.array([(0.08, -0.01, 0.135), (-0.03, 0.275, -0.05), (0.004, -0.125, 0.02)])
_CORNERS = np.array([(0, 0, 1), (1, 0, 1), (0, 1, 1), (1, 1, 1)])


def draw_ears(
    rgb: np.ndarray,
    head: np.ndarray,
    face: np.ndarray,
    skin: np.ndarray,
    temples_px: np.ndarray,
    pose: Pose,
    sheet: Sheet,
) -> None:
    """Into `rgb`, and into the matte `head`. They lie behind `face`, and take their colour from `skin`."""
    for side, temple_px in zip((-1, 1), temples_px, strict=True):
        to_frame = pose.unit_px * pose.turned[:2] @ (_AXES * (side, 1, 1)).T
        to_frame[:, 2] += temple_px
        places = (_CORNERS @ to_frame.T - sheet.low_px) * sheet.scale
        low = np.maximum(places.min(axis=0), 0).astype(int)
        high = np.minimum(places.max(axis=0) + 1, sheet.size).astype(int)
        width, height = (high - low).tolist()
        if min(width, height) < 1 or side * cv2.determinant(to_frame[:, :2]) <= 0:
            continue
        part = Sheet(sheet.low_px + low / sheet.scale, sheet.low_px + high / sheet.scale, (width, height))
        ear = part.placed(_ear(2 ** min(max(height.bit_length() - 1, 3), 6)), to_frame)
        at = np.s_[low[1] : high[1], low[0] : high[0]]
        turned_away = min(max(5 * side * float(pose.turned[2, 0]), 0), 1)
        shows = ear[..., 3] * (1 - np.maximum(face[at], turned_away * head[at]))
        rgb[at] = cv2.blendLinear(cv2.multiply(skin[at], ear, dtype=cv2.CV_8U), rgb[at], shows, 1 - shows)
        head[at] = np.minimum(head[at] + shows, 1)


@cache
def _ear(side_px: int) -> np.ndarray:
    """Its colour over the face's, and its matte. An average flattens the folds, so they are deepened."""
    ear = np.load(EAR_FILE).astype(np.float32)
    usual = np.average(ear[..., :3], axis=(0, 1), weights=ear[..., 3])
    ear = np.dstack([1.05 * usual * (ear[..., :3] / usual) ** 1.6, ramp(ear[..., 3], 0.3, 0.9)])
    return cv2.resize(ear, (side_px, side_px), interpolation=cv2.INTER_AREA)
