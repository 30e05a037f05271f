"""Find what is in front of a face. A false positive would show the real face, so doubtful cases are drawn over."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.glasses import GLASSES_FILE, Glasses, GlassesFinder
from streamdeid.vision.mesh.topology import PARTS
from streamdeid.vision.network import Network
from streamdeid.vision.weights import WEIGHTS

OCCLUDERS_FILE, OCCLUDERS_PX = "occluders.onnx", 56
# The matte rises from EDGE_LOGIT to OPAQUE_LOGIT, in connected components that have a core above CORE_LOGIT.
EDGE_LOGIT, OPAQUE_LOGIT, CORE_LOGIT = 0.5, 2.0, 3.0
TRACKED_CORE_LOGIT = 1.5  # enough where the last frame's matte was, or a hand near the limit would flicker
# As shares of the face's area:
LEAST_CORE, LEAST_OUTSIDE, MOST_COVERED = 0.02, 0.02, 0.6
MOST_OVEREXPOSED = 0.25  # of the window's middle: overexposed skin looks like paper
BARE_EVERY_FRAMES = 8  # how often a face without glasses is searched for them


@dataclass(frozen=True)
class Occluders:
    held: np.ndarray | None  # the matte of hands and things
    glasses: Glasses | None
    frames_seen: int  # before this one

    @property
    def matte(self) -> np.ndarray | None:
        """Float32 over the window, 1 where its pixels stay in front, or None if none do."""
        if self.glasses is None:
            return self.held
        return self.glasses.matte if self.held is None else np.maximum(self.held, self.glasses.matte)


class OccluderFinder:
    """Always on the CPU, like the mesh. Threads can share it."""

    def __init__(self, folder: Path = WEIGHTS) -> None:
        self._network = Network((folder / OCCLUDERS_FILE).read_bytes(), cuda_index=None)
        self._glasses = GlassesFinder(folder / GLASSES_FILE) if (folder / GLASSES_FILE).exists() else None

    def find(self, real: np.ndarray, points: np.ndarray, previous: Occluders | None = None) -> Occluders:
        """`real` is the mesh's window as RGB bytes, and `points` is the mesh in that window's unit square.

        `previous` is the answer for the same face in the frame before. To notice a thing late exposes nothing, so
        the networks take turns.
        """
        held, glasses = (previous.held, previous.glasses) if previous else (None, None)
        frames_seen = previous.frames_seen + 1 if previous else 0
        if held is not None or not frames_seen % 2:
            held = self._held(real, points, held)
        every_frames = 2 if glasses or frames_seen < BARE_EVERY_FRAMES else BARE_EVERY_FRAMES
        if self._glasses and (not previous or frames_seen % every_frames == 1 or (glasses and glasses.are_dark)):
            glasses = self._glasses.find(real, points, glasses)
        elif glasses:
            glasses = glasses.moved_to(points)
        return Occluders(held, glasses, frames_seen)

    def _held(self, real: np.ndarray, points: np.ndarray, previous: np.ndarray | None) -> np.ndarray | None:
        small = cv2.resize(real, (OCCLUDERS_PX, OCCLUDERS_PX), interpolation=cv2.INTER_AREA)
        middle = small[OCCLUDERS_PX // 4 : -OCCLUDERS_PX // 4, OCCLUDERS_PX // 4 : -OCCLUDERS_PX // 4, 1]
        if np.count_nonzero(middle >= 250) > MOST_OVEREXPOSED * middle.size:
            return None
        return guarded_matte(self._network.run(small[None], ["logits"])[0][0], points, len(real), previous)


def guarded_matte(
    logits: np.ndarray, points: np.ndarray, side_px: int, previous: np.ndarray | None = None
) -> np.ndarray | None:
    """The part of the network's answer that could be a thing held in front of this face."""
    core_logit = CORE_LOGIT if previous is None else np.where(previous > 0.5, TRACKED_CORE_LOGIT, CORE_LOGIT)
    if logits.max() < np.min(core_logit) or not (np.isfinite(logits).all() and np.isfinite(points).all()):
        return None
    logits = cv2.resize(logits, (side_px, side_px))
    face = raster.polygons([cv2.convexHull(points[:, :2].astype(np.float32))[:, 0]], side_px) > 0.5
    count, pieces = cv2.connectedComponents((logits > EDGE_LOGIT).view(np.uint8), connectivity=4)
    core, outside, inside = (
        np.bincount(pieces[where], minlength=count) / max(face.sum(), 1) for where in (logits > core_logit, ~face, face)
    )
    # What lies wholly within the outline belongs to the face: a mouth, a moustache, a lens.
    kept = (core > LEAST_CORE) & (outside > LEAST_OUTSIDE) & (inside > 0)
    kept[0] = False
    if not kept.any() or inside[kept].sum() > MOST_COVERED:
        return None
    matte = raster.ramp(logits, EDGE_LOGIT, OPAQUE_LOGIT) * kept[pieces.astype(np.intp)]
    eyes = (points[[PARTS["left_eye"], PARTS["right_eye"]], :2] * side_px).clip(0, side_px - 1).astype(int)
    return None if matte[eyes[..., 1], eyes[..., 0]].any(axis=1).all() else matte
