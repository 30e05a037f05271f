"""Where the skull is in a frame, steadied along a track."""

import math
from dataclasses import dataclass

import numpy as np

from streamdeid.vision.mesh.geometry import head_pose
from streamdeid.vision.mesh.topology import PARTS

# The points that neither the jaw nor the brows move.
_RIGID = [*PARTS["outline"][:10], *PARTS["outline"][-9:], *PARTS["nose"], *PARTS["sockets"]]
_NOISE, _LEAST_GAIN = 0.06, 0.2  # a turn in radians, or a change of log size, that is mostly the mesh's own noise


@dataclass(frozen=True)
class Pose:
    turned: np.ndarray  # 3 x 3, from the head's axes to the frame's
    unit_px: float  # the frontal mesh's unit of length
    origin_px: np.ndarray

    @classmethod
    def of(cls, points_px: np.ndarray, frontal: np.ndarray, previous: "Pose | None") -> "Pose":
        """The back of the head is far from the face, and would show the mesh's noise several times over."""
        middle = frontal[_RIGID].mean(axis=0)
        turned, unit_px = head_pose(points_px[_RIGID], frontal[_RIGID] - middle)
        if previous:
            left, _, right = np.linalg.svd(previous.turned + _damped(turned - previous.turned))
            turned = left @ right
            unit_px = previous.unit_px * math.exp(_damped(np.log([unit_px / previous.unit_px]))[0])
        return cls(turned, unit_px, (points_px[_RIGID].mean(axis=0) - unit_px * turned @ middle)[:2])

    @property
    def yaw(self) -> float:
        return math.atan2(-self.turned[2, 0], self.turned[2, 2])

    @property
    def pitch(self) -> float:
        return math.asin(np.clip(self.turned[2, 1], -1, 1))

    def place(self, points: np.ndarray) -> np.ndarray:
        """From the head's axes to the frame's pixels."""
        return self.origin_px + self.unit_px * points @ self.turned[:2].T


def _damped(change: np.ndarray) -> np.ndarray:
    return change * float(np.clip(np.linalg.norm(change) / _NOISE, _LEAST_GAIN, 1))
