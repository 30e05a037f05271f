"""A closer look at the eyes and at the mouth. The whole face's mesh follows them only roughly, and has no irises."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from streamdeid.vision.mesh.fitting import Mesh, Surroundings
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.mesh.topology import BLINKS, PARTS, POINT_COUNT, SMILES
from streamdeid.vision.network import Network
from streamdeid.vision.weights import WEIGHTS

CLOSE_UP_PX, CLOSE_UP_OUTPUTS = 48, ["points", "score"]
_SIDE_PER_WINDOW = 0.36
_UNMIRRORED = np.array([[[1, 1]], [[-1, 1]]])
_STEADY_BELOW = 0.006  # a smaller movement, in window sides, is mostly the network's noise


@dataclass(frozen=True)
class Feature:
    """Each has a side on the picture's left and then one on its right, with their points in mirrored order."""

    name: str
    points: np.ndarray  # 2 x N, in the mesh
    scores: list[int]  # of the expression, one for each side
    raised: float  # the crop's centre above the side's middle, in the crop's sides
    smallest_px: float  # on a smaller face the mesh is as good

    @cached_property
    def to_mesh(self) -> np.ndarray:
        """From both sides' points to the mesh's. The middle of the lips belongs to both, and gets their mean."""
        chosen = np.eye(POINT_COUNT)[:, self.points.ravel()]
        return chosen / chosen.sum(axis=1, keepdims=True).clip(min=1)

    @cached_property
    def to_middles(self) -> np.ndarray:
        """From the mesh's points to each side's middle."""
        return np.eye(POINT_COUNT)[self.points[:, [0, 4]]].mean(axis=1)

    def middles(self, points_px: np.ndarray) -> np.ndarray:
        return self.to_middles @ points_px[:, :2]

    def windows(self, middles_px: np.ndarray, face: Window) -> list[Window]:
        centres = middles_px - self.raised * _SIDE_PER_WINDOW * face.to_picture[:, 1]
        return [Window(centre, _SIDE_PER_WINDOW * face.side_px, face.roll) for centre in centres]


_HALF_LOOPS = [[0, 1, 2, 3, 9, 10, 11], [6, 5, 4, 3, 9, 8, 7]]
# The teacher's left, which comes first among its scores, is the person's.
EYES = Feature(
    "eyes", np.array([PARTS[f"{s}_eye"] + PARTS[f"{s}_brow"] for s in ("left", "right")]), BLINKS[::-1], 0.15, 56
)
MOUTH = Feature("mouth", np.hstack([np.take(PARTS[p], _HALF_LOOPS) for p in ("mouth", "lips")]), SMILES[::-1], -0.1, 80)


@dataclass(frozen=True)
class CloseUps:
    mesh: Mesh  # with the better points and scores
    irises_px: np.ndarray
    shifts: list[np.ndarray]  # for each feature, in window sides: how far its points were moved, and then the irises


class CloseUpReader:
    """Always on the CPU, like the mesh. Each network knows left sides, so it sees the right one in a mirror."""

    def __init__(self, folder: Path = WEIGHTS) -> None:
        """A version 1 pack has no such networks, and uses the package's."""
        files = [(folder / f"{feature.name}.onnx", WEIGHTS / f"{feature.name}.onnx") for feature in (EYES, MOUTH)]
        self._networks = [Network((own if own.exists() else ours).read_bytes(), None) for own, ours in files]

    def read(self, surroundings: Surroundings, mesh: Mesh, previous: CloseUps | None) -> CloseUps:
        points_px, expression, face = mesh.points_px.copy(), mesh.expression.copy(), mesh.window
        to_px, all_shifts = face.to_picture[:, :2].T, []
        for index, (feature, network) in enumerate(zip((EYES, MOUTH), self._networks, strict=True)):
            middles, count = feature.middles(mesh.points_px), feature.points.shape[1]
            shifts = np.zeros((2, count + (feature is EYES), 2))
            if face.side_px >= feature.smallest_px:
                windows = feature.windows(middles, face)
                left, right = (surroundings.cut(window, CLOSE_UP_PX) for window in windows)
                found, expression[feature.scores] = network.run(np.array([left, right[:, ::-1]]), CLOSE_UP_OUTPUTS)
                shifts += (found * _UNMIRRORED - (0, feature.raised)) * _SIDE_PER_WINDOW
                shifts[:, :count] -= (points_px[feature.points, :2] - middles[:, None]) @ (to_px.T / face.side_px**2)
            all_shifts.append(shifts := shifts if previous is None else _steadied(shifts, previous.shifts[index]))
            points_px[:, :2] += feature.to_mesh @ shifts[:, :count].reshape(-1, 2) @ to_px
        irises_px = EYES.middles(mesh.points_px) + all_shifts[0][:, -1] @ to_px
        return CloseUps(replace(mesh, points_px=points_px, expression=expression), irises_px, all_shifts)


def _steadied(shifts: np.ndarray, last: np.ndarray) -> np.ndarray:
    step = shifts - last
    return last + step * (np.hypot(step[..., :1], step[..., 1:]) / _STEADY_BELOW).clip(0.35, 1)
