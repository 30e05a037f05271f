"""Where a face is and how it is turned, from its mesh. Pixel (0, 0) has its centre at (0.5, 0.5)."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streamdeid.vision.mesh.topology import CHIN, FOREHEAD, MOUTH_CORNERS, NOSE_TIP, PARTS, POINT_COUNT

ARCFACE_POINTS = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]) / 112
SIDE_PER_RADIUS = 3.7

_EACH = np.eye(POINT_COUNT)
_EYES = [_EACH[PARTS[eye]].mean(axis=0) for eye in ("left_eye", "right_eye")]
TO_FIVE_POINTS = np.array([*_EYES, *_EACH[[NOSE_TIP, *MOUTH_CORNERS]]])
_CENTRE_ACROSS_DOWN = np.array([_EACH.mean(axis=0), _EYES[1] - _EYES[0], _EACH[CHIN] - _EACH[FOREHEAD]])


@dataclass(frozen=True)
class Window:
    """A turned square of a picture. Its own coordinates run from 0 to 1."""

    centre_px: np.ndarray
    side_px: float
    roll: float  # radians, clockwise on screen

    @classmethod
    def around(cls, points: np.ndarray) -> "Window":
        """The window in which the mesh network expects to see this mesh (N x 3)."""
        centre, across, down = _CENTRE_ACROSS_DOWN @ points
        radius = math.sqrt(np.vdot(apart := points - centre, apart) / POINT_COUNT)
        roll = math.atan2(across[1] - down[0], across[0] + down[1])
        return cls(centre[:2], radius * SIDE_PER_RADIUS, roll)

    @cached_property
    def to_picture(self) -> np.ndarray:
        """2 x 3, from window coordinates to pixels."""
        cos, sin = self.side_px * math.cos(self.roll), self.side_px * math.sin(self.roll)
        x, y = self.centre_px.tolist()
        return np.array([[cos, -sin, x - (cos - sin) / 2], [sin, cos, y - (sin + cos) / 2]])


def centroid(points: np.ndarray) -> np.ndarray:
    """Of a mesh. NumPy's mean takes several times as long."""
    return _CENTRE_ACROSS_DOWN[0] @ points


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a 2 x 3 similarity to N x 3 points; depth is scaled with them."""
    (a, b, x), (c, d, y) = matrix.tolist()
    return points @ np.array([[a, c, 0], [b, d, 0], [0, 0, math.sqrt(abs(a * d - b * c))]]) + (x, y, 0)


def five_points(points: np.ndarray) -> np.ndarray:
    return TO_FIVE_POINTS @ points[:, :2]


def recognition_window(five: np.ndarray) -> np.ndarray:
    """2 x 3, from the unit square of the ArcFace template to the picture in which `five` were found."""
    source, target = five @ (1, 1j), ARCFACE_POINTS @ (1, 1j)
    centred = source - source.mean()
    turn = np.vdot(centred, centred) / np.vdot(centred, target - target.mean())
    shift = source.mean() - turn * target.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def head_pose(points: np.ndarray, frontal: np.ndarray) -> tuple[np.ndarray, float]:
    """The rotation and scale for which `scale * frontal @ rotation.T` best fits the centred points."""
    spread, u, vt = cv2.SVDecomp((points - points.mean(axis=0)).T @ frontal)  # NumPy's takes longer to start
    if cv2.determinant(u @ vt) < 0:
        u[:, 2] *= -1
    return u @ vt, float(spread.sum() / np.vdot(frontal, frontal))
