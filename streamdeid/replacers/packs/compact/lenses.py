"""Wipe the eyes from dark lenses that stay in front of a stranger: brightening a picture would bring them out."""

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.observation import MAP_PX, CompactObservation
from streamdeid.vision.mesh.topology import PARTS

_LIDS = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))  # how far round an eye is wiped, in the window's pixels
_RIM = np.ones((5, 5), np.uint8)  # the lenses' edge is spared, and with it their frame
_FILL_PX = 15


def with_blank_lenses(rgb: np.ndarray, from_window: np.ndarray, seen: CompactObservation, share: float) -> np.ndarray:
    """A copy of `rgb`, which `from_window` (2 x 3, to pixels) places on the face. Other glasses need none."""
    glasses = seen.occluders.glasses if seen.occluders else None
    if glasses is None or not glasses.are_dark:
        return rgb
    eyes = raster.polygons([seen.points[PARTS[eye]] for eye in ("left_eye", "right_eye")], MAP_PX)
    lenses = cv2.erode(glasses.matte, _RIM)
    wiped = np.maximum(cv2.blur(cv2.dilate(eyes, _LIDS), (3, 3)) * lenses, eyes * glasses.matte) * share
    # Each place takes the colour of the lens round it. The eye's own counts only where no other is near.
    weight = cv2.merge([lenses * (1 - cv2.dilate(eyes, _RIM)) + 0.01 * glasses.matte + 1e-5] * 3)
    colour, total = (cv2.GaussianBlur(layer, (_FILL_PX, _FILL_PX), 4) for layer in (seen.real * weight, weight))
    to_rgb = from_window / (MAP_PX, MAP_PX, 1)
    to_rgb[:, 2] += to_rgb[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from a pixel's centre
    fill, wiped = (cv2.warpAffine(x, to_rgb, rgb.shape[1::-1]) for x in (cv2.convertScaleAbs(colour / total), wiped))
    return raster.over(rgb, fill, wiped)
