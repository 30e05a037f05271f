"""Where the irises are, from the pixels: the mesh's own scores mostly guess sideways gaze from the head's turn."""

import cv2
import numpy as np

from streamdeid.vision.mesh.fitting import Mesh, Surroundings
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.mesh.topology import BLINKS, PARTS

_SIDE_PX, _FRACTION_BITS = 32, 4
_CORNERS = [0, 4]  # in an eye's loop
_NARROWEST_EYE_PX = 10
_SHUT_SCORE = 0.5


def sideways_gaze(surroundings: Surroundings, mesh: Mesh) -> float:
    """How far the irises lie to the right of the eyes' middles, in eye widths. NaN if the eyes are shut or tiny."""
    eyes = [mesh.points_px[PARTS[name], :2] for name in ("left_eye", "right_eye")]
    shifts = [_shift(surroundings, eyes[0], 1), _shift(surroundings, eyes[1], -1)]
    return float(np.mean(shifts)) if mesh.expression[BLINKS].mean() < _SHUT_SCORE else np.nan


def _shift(surroundings: Surroundings, loop_px: np.ndarray, inward: int) -> float:
    """The centre of the eye's darker half. In red, an iris stands out best from the skin and the corners."""
    outer, inner = loop_px[_CORNERS]
    across, down = (inner - outer) * inward
    window = Window((outer + inner) / 2, float(np.hypot(across, down)), float(np.arctan2(down, across)))
    if window.side_px < _NARROWEST_EYE_PX:
        return np.nan
    red = surroundings.cut(window, _SIDE_PX)[..., 0].astype(float)
    loop = np.linalg.solve(window.to_picture[:, :2], (loop_px - window.to_picture[:, 2]).T).T * _SIDE_PX - 0.5
    corners = np.rint(loop * 2**_FRACTION_BITS).astype(np.int32)
    opening = cv2.fillPoly(np.zeros(red.shape, np.uint8), [corners], 1, shift=_FRACTION_BITS) > 0
    darkness = (np.maximum(np.median(red[opening]) - red, 0) * opening).sum(axis=0)
    places = (np.arange(_SIDE_PX) + 0.5) / _SIDE_PX - 0.5
    return float(darkness @ places / darkness.sum()) if darkness.any() else np.nan
