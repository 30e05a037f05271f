"""What a face does over time: how the head is turned, and its expression."""

import numpy as np

from streamdeid.vision.mesh.fitting import Mesh
from streamdeid.vision.mesh.topology import CHIN, FOREHEAD, TEMPLES

POSE = ("yaw", "pitch", "roll")  # in degrees
# The weights of MediaPipe's 52 expression scores, by their places.
_EXPRESSION_WEIGHTS = {
    "worry": {3: 1.0},
    "frown": {1: 0.5, 2: 0.5},
    "raised_brows": {4: 0.5, 5: 0.5},
    "blink": {9: 0.5, 10: 0.5},
    "gaze": {15: 0.5, 14: 0.5, 13: -0.5, 16: -0.5},
    "smile": {44: 0.5, 45: 0.5},
    "open_jaw": {25: 1.0},
}
EXPRESSION = tuple(_EXPRESSION_WEIGHTS)
SIGNALS = (*POSE, *EXPRESSION)


def signals_of(mesh: Mesh | None) -> np.ndarray:
    if mesh is None:
        return np.full(len(SIGNALS), np.nan)
    across, down = mesh.points_px[[TEMPLES[1], CHIN]] - mesh.points_px[[TEMPLES[0], FOREHEAD]]
    turns = [np.arcsin(axis[2] / np.linalg.norm(axis)) for axis in (across, down)]
    scores = [mesh.expression[list(mix)] @ list(mix.values()) for mix in _EXPRESSION_WEIGHTS.values()]
    return np.r_[np.degrees([*turns, mesh.window.roll]), scores]
