"""Where the skull is in a frame, steadied along a track."""

import math
from dataclasses import dataclass

import numpy as np

from streamdeid.replacers.packs.compact.raster import pixel_centres
from streamdeid.vision.mesh.geometry import Window, head_pose
from streamdeid.vision.mesh.topology import PARTS

# The points that neither the jaw nor the brows move.
_RIGID = [*PARTS["outline"][:10], *PARTS["outline"][-9:], *PARTS["nose"], *PARTS["sockets"]]
_NOISE, _LEAST_GAIN = 0.06, 0.2  # a turn in radians, or a change of log size, that is mostly the mesh's own noise
VIEW_STEP = math.radians(6)
_MOST_STEPS_TO_BEND, _MOST_STEPS_TO_FADE = 1.6, 3.5
_FADE_RATE = 0.125  # in each frame


@dataclass(frozen=True)
class Pose:
    turned: np.ndarray  # 3 x 3, from the head's axes to the frame's
    unit_px: float  # the frontal mesh's unit of length
    origin_px: np.ndarray
    view: tuple[int, int]  # the yaw and pitch, in steps, from which the hair is drawn before it is bent
    last_view: tuple[int, int]
    last_view_share: float  # it fades out

    @classmethod
    def of(cls, points_px: np.ndarray, frontal: np.ndarray, previous: "Pose | None") -> "Pose":
        """The back of the head is far from the face, and would show the mesh's noise several times over."""
        rigid_px, middle = points_px[_RIGID], frontal[_RIGID].mean(axis=0)
        turned, unit_px = head_pose(rigid_px, frontal[_RIGID] - middle)
        if previous:
            left, _, right = np.linalg.svd(previous.turned + _damped(turned - previous.turned))
            turned = left @ right
            unit_px = previous.unit_px * math.exp(_damped(np.log([unit_px / previous.unit_px]))[0])
        origin_px = (rigid_px.mean(axis=0) - unit_px * turned @ middle)[:2]
        return cls(turned, unit_px, origin_px, *_views(turned, previous))

    def place(self, points: np.ndarray) -> np.ndarray:
        """From the head's axes to the frame's pixels."""
        return self.origin_px + self.unit_px * points @ self.turned[:2].T

    def places(self, window: Window, side_px: int) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of each pixel of a picture of a window, in units from the origin."""
        across, down = pixel_centres(side_px)
        rows = zip((window.to_picture / self.unit_px).tolist(), (self.origin_px / self.unit_px).tolist(), strict=True)
        x, y = (a * across + b * down + (shift - origin) for (a, b, shift), origin in rows)
        return x, y


def _views(turned: np.ndarray, previous: Pose | None) -> tuple[tuple[int, int], tuple[int, int], float]:
    across, down, away = turned[2].tolist()
    steps = math.atan2(-across, away) / VIEW_STEP, math.atan2(down, math.hypot(across, away)) / VIEW_STEP
    nearest = round(steps[0]), round(steps[1])
    if previous is None or (moved := math.dist(steps, previous.view)) > _MOST_STEPS_TO_FADE:
        return nearest, nearest, 0.0
    if moved > _MOST_STEPS_TO_BEND:
        return nearest, previous.view, 1 - _FADE_RATE
    return previous.view, previous.last_view, max(previous.last_view_share - _FADE_RATE, 0)


def _damped(change: np.ndarray) -> np.ndarray:
    return change * float(np.clip(np.linalg.norm(change) / _NOISE, _LEAST_GAIN, 1))
