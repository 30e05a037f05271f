"""Take the person out of the mesh's features, and leave the expression in.

The arch of a brow, the width and tilt of an eye and the fullness of the lips tell who someone is. Each part keeps only
the few movements that muscles make, and otherwise becomes the mean face's.
"""

import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.vision.mesh.topology import (
    EXPRESSION_COUNT,
    FROWNS,
    MOUTH_CORNERS,
    PARTS,
    POINT_COUNT,
    RAISED_BROWS,
    SMILES,
)

_BROW_GAIN = 1.2  # the networks lean towards the mean face, and so understate how far a brow moves
_UPPER_LID, _LOWER_LID = [0, 0, 0, 0, 0, 0.7, 1, 0.6], [0, 0.6, 1, 0.7, 0, 0, 0, 0]  # round an eye's loop
_EMPHASIS = np.zeros(EXPRESSION_COUNT, np.float32)
_EMPHASIS[SMILES], _EMPHASIS[RAISED_BROWS + FROWNS] = 0.8, 0.6


def emphasised(expression: np.ndarray) -> np.ndarray:
    """A faint smile or a lifted brow lies mostly in the person's own folds, so on a stranger it has to move further."""
    return expression + _EMPHASIS * expression * (1 - expression)


class PlainFeatures:
    def __init__(self, frontal: np.ndarray) -> None:
        """`_kept` says, across and down, how each point follows the others' distances from the mean face."""
        self._kept = across, down = np.array([np.eye(POINT_COUNT)] * 2)
        for side in ("left", "right"):
            eye, brow = PARTS[f"{side}_eye"], PARTS[f"{side}_brow"]
            _fit(across, eye)
            _fit(down, eye, _UPPER_LID, _LOWER_LID)
            across[brow] = across[eye[0]]
            _fit(down, brow, frontal[brow, 0])
            down[brow] += (_BROW_GAIN - 1) * (down[brow] - down[eye[0]])
        # The real mouth shows between the lips, so its opening moves only at the corners.
        corners = [PARTS["mouth"][0], PARTS["mouth"][6], *MOUTH_CORNERS]
        self._emphasised = np.array(corners + PARTS["left_brow"] + PARTS["right_brow"] + PARTS["skin"])
        self._outlining = np.array(PARTS["lips"] + PARTS["nose"])
        for kept in self._kept:
            kept[PARTS["lips"]] = kept[PARTS["mouth"]]
            _fit(kept, PARTS["nose"])

    def __call__(self, points: np.ndarray, usual: np.ndarray, facing: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
        """`usual` is the mean face, in this pose and with these expression scores. `emphasis` moves it further."""
        change, apart = np.zeros(points.shape), (points - usual)[:, :2]
        change[:, :2] = (self._kept @ apart.T.copy()[..., None])[..., 0].T - apart
        change[self._emphasised, :2] += emphasis[self._emphasised, :2]
        # On a turned head the nose and lips make the outline, and smaller ones would leave the real ones showing.
        change[self._outlining] *= raster.ramp_of_one(facing[2], 0.75, 0.9)
        return points + change


def _fit(kept: np.ndarray, points: list[int], *movements: np.ndarray | list[float]) -> None:
    """These points move all together, and in the given ways."""
    basis = np.array([np.ones(len(points)), *movements]).T
    kept[np.ix_(points, points)] = basis @ np.linalg.pinv(basis)
