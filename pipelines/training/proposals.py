"""What the exported first network makes of the training scenes. Both networks learn most from its mistakes."""

from collections.abc import Iterator

import numpy as np

from pipelines.training import data
from pipelines.training.face_scenes import DOUBTFUL, HEIGHT, Scene, corners
from streamdeid.core.boxes import overlaps
from streamdeid.vision.faces.detectors.embedded import Proposer

# The face is its centre, width and height, or NaN. One that was missed stands as its own proposal, with a score of 0.
PROPOSAL = np.dtype([("scene", int), ("centre", float, 2), ("size_px", float), ("score", float), ("face", float, 4)])
_LEAST_SCORE, _SMALLEST_PX = 0.18, 10
_NO_FACE = np.full(4, np.nan)


def _labelled(proposer: Proposer, scene: Scene) -> Iterator[tuple[np.ndarray, float, float, np.ndarray]]:
    """Those that only touch a face, or lie on a doubtful one, are left out."""
    truth, is_certain = corners(scene.faces), (scene.faces[:, DOUBTFUL] == 0) & (scene.faces[:, HEIGHT] >= _SMALLEST_PX)
    is_missed = is_certain.copy()
    for found in proposer.detect(scene.picture, _LEAST_SCORE):
        overlap = np.r_[overlaps(found.box_px, truth), 0]
        if overlap[best := overlap.argmax()] < 0.2:
            yield found.centre_px, found.size_px, found.score, _NO_FACE
        elif overlap[best] >= 0.25 and is_certain[best]:
            is_missed[best] = False
            yield found.centre_px, found.size_px, found.score, scene.faces[best, :4]
    for face in scene.faces[is_missed]:
        yield face[:2], face[2:4].max(), 0.0, face[:4]


def proposals(scenes: list[Scene]) -> np.ndarray:
    if not (path := data.WORK / "proposals.npy").exists():
        proposer = Proposer()
        rows = [(index, *row) for index, scene in enumerate(scenes) for row in _labelled(proposer, scene)]
        data.save(path, np.array(rows, PROPOSAL))
    return np.load(path)


def has_face(found: np.ndarray) -> np.ndarray:
    return np.isfinite(found["face"][:, 0])


def size_weights(found: np.ndarray) -> np.ndarray:
    """Tiny ones are many, and matter little."""
    return np.minimum(found["size_px"] / 36, 1) ** 2


class WeightedChoice:
    def __init__(self, weights: np.ndarray) -> None:
        self._cumulative = np.cumsum(weights)

    def __call__(self, random: np.random.Generator) -> int:
        return int(np.searchsorted(self._cumulative, random.uniform(0, self._cumulative[-1])))
