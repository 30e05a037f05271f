"""The plain head that hair grows on. Lengths are in the frontal mesh's axes: x right, y down and z away."""

import math

import numpy as np

from streamdeid.replacers.packs.compact.raster import ramp

CENTRE, RADII = np.array([0, -0.19, 0.3], np.float32), np.array([0.312, 0.365, 0.39], np.float32)
# The jaw and the ears, each as a centre and radii.
_OTHER_PARTS = np.array(
    [
        [(0, -0.02, 0.17), (0.28, 0.39, 0.27)],
        [(-0.32, -0.02, 0.31), (0.04, 0.11, 0.06)],
        [(0.32, -0.02, 0.31), (0.04, 0.11, 0.06)],
    ]
)
_NECK_Z, _EAR_MARGIN = 0.3, 0.015


def rotation(yaw: float, pitch: float) -> np.ndarray:
    """From the head's axes to the camera's, for a head that is not tilted sideways."""
    cos_yaw, sin_yaw, cos_pitch, sin_pitch = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    turn = np.array([[cos_yaw, 0, sin_yaw], [0, 1, 0], [-sin_yaw, 0, cos_yaw]], np.float32)
    return np.array([[1, 0, 0], [0, cos_pitch, -sin_pitch], [0, sin_pitch, cos_pitch]], np.float32) @ turn


def ellipsoid(
    turned: np.ndarray, x: np.ndarray, y: np.ndarray, centre: np.ndarray = CENTRE, radii: np.ndarray = RADII
) -> tuple[np.ndarray, np.ndarray]:
    """Each place's distance from its middle, 1 on its outline, and the depth of its near side."""
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = ((turned / np.square(radii)) @ turned.T).tolist()
    centre_x, centre_y, centre_z = (turned @ centre).tolist()
    x, y = x - centre_x, y - centre_y
    lean = (xz * x + yz * y) / zz
    squared = (xx * x * x + 2 * xy * x * y + yy * y * y - zz * lean * lean).clip(min=0)
    return np.sqrt(squared), centre_z - lean - np.sqrt((1 - squared).clip(min=0) / zz)


def cranium_and_ears(turned: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """1 where any head has its cranium, and 1 where it may have an ear."""
    ears = (ellipsoid(turned, x, y, centre, radii + _EAR_MARGIN)[0] for centre, radii in _OTHER_PARTS[1:])
    return ramp(ellipsoid(turned, x, y)[0], 0.98, 0.9), ramp(np.minimum(*ears), 1.1, 0.8)


def skin_depth(turned: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Hair that is further away than this is hidden by any skin or clothes in the same place."""
    parts = [ellipsoid(turned, x, y), *(ellipsoid(turned, x, y, *part) for part in _OTHER_PARTS)]
    neck = np.full_like(x, _NECK_Z * turned[2, 2] - 0.03)
    inside = np.min([np.where(distance < 1.12, depth, np.inf) for distance, depth in parts], axis=0)
    return np.where(np.isfinite(inside), inside, neck)
