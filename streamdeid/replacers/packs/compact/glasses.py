"""Find the frame of a face's glasses, and their lenses if these hide the eyes. What is doubtful is drawn over."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.vision.mesh.topology import PARTS
from streamdeid.vision.network import Network

GLASSES_FILE, WINDOW_PX = "glasses.onnx", 112
BAND = slice(18, 74)  # the rows of the window in which glasses are looked for
# How sure the network must be that glasses are worn, or that they are dark: at first, and once they were kept.
WORN_LOGITS, DARK_LOGITS = (2.0, -1.0), (1.0, -1.0)
MOST_EYE_LIGHT = 0.5, 0.65  # behind a dark lens, as a share of the skin's: likewise
EDGE_LOGIT, OPAQUE_LOGIT = -0.75, 0.5  # the matte rises between these
GONE_LOGIT = -3.0  # below this, nothing of the last frame's matte lingers
MOST_FRAME, MOST_DARK = 0.3, 0.45  # as shares of the face's area
MOST_STEP_PX = 5  # of the nose within the window, from one frame to the next

_EYES = [PARTS["left_eye"], PARTS["right_eye"]]
_BRIDGE = PARTS["nose"][1]
_NOSTRILS = [PARTS["nose"][index] for index in (0, 9, 7, 5, 4, 6, 8, 10)]


@dataclass(frozen=True)
class Glasses:
    matte: np.ndarray  # over the window
    are_dark: bool
    bridge: np.ndarray  # of the nose, in the window

    def moved_to(self, points: np.ndarray) -> "Glasses | None":
        """Where they are a frame later, or None after a jump, which may be a cut to someone else."""
        step_px = (points[_BRIDGE, :2] - self.bridge) * WINDOW_PX
        if not np.abs(step_px).max() < MOST_STEP_PX:
            return None
        matte = cv2.warpAffine(self.matte, np.c_[np.eye(2), step_px], self.matte.shape)
        return Glasses(matte, self.are_dark, points[_BRIDGE, :2])


class GlassesFinder:
    """Always on the CPU, like the mesh. Threads can share it."""

    def __init__(self, path: Path) -> None:
        self._network = Network(path.read_bytes(), cuda_index=None)

    def find(self, real: np.ndarray, points: np.ndarray, previous: Glasses | None = None) -> Glasses | None:
        """As OccluderFinder.find, in a window of WINDOW_PX."""
        (logits,), (worn,) = self._network.run(real[None], ["logits", "worn"])
        return guarded_glasses(logits, worn, real, points, previous.moved_to(points) if previous else None)


def guarded_glasses(
    logits: np.ndarray, worn: np.ndarray, real: np.ndarray, points: np.ndarray, previous: Glasses | None = None
) -> Glasses | None:
    """The part of the network's answer that could be glasses on this face.

    `logits` maps the frame and dark lenses over BAND, and `worn` says whether each is there at all.
    """
    if worn[0] < WORN_LOGITS[previous is not None] or not np.isfinite(logits.sum() + worn.sum() + points.sum()):
        return None
    eyes, was_dark = _region(points, _EYES), previous is not None and previous.are_dark
    is_dark = bool(worn[1] > DARK_LOGITS[was_dark] and _eye_light(real, points, eyes) < MOST_EYE_LIGHT[was_dark])
    logits = logits.max(axis=0) if is_dark else logits[0]
    kept = raster.ramp(logits, EDGE_LOGIT, OPAQUE_LOGIT)
    if previous:
        kept = (kept + np.where(logits > GONE_LOGIT, previous.matte[BAND], 0)) / 2
    kept[_region(points, [_NOSTRILS, PARTS["lips"]]) | (eyes & (not is_dark))] = 0
    face = _region(points, [PARTS["outline"]])
    face_area = cv2.contourArea(points[PARTS["outline"], :2].astype(np.float32)) * WINDOW_PX**2
    if kept[face].sum() > (MOST_DARK if is_dark else MOST_FRAME) * face_area or not _crosses_nose(kept, points):
        return None
    return Glasses(np.pad(kept, ((BAND.start, WINDOW_PX - BAND.stop), (0, 0))), is_dark, points[_BRIDGE, :2])


def _region(points: np.ndarray, loops: list[list[int]]) -> np.ndarray:
    return raster.polygons([points[loop] for loop in loops], WINDOW_PX, BAND) > 0


def _mean(values: np.ndarray, where: np.ndarray) -> float:
    return float(values[where].sum() / max(np.count_nonzero(where), 1))


def _crosses_nose(kept: np.ndarray, points: np.ndarray) -> bool:
    """All glasses do, and neither brows nor the shadows round eyes."""
    x, y = (points[_BRIDGE, :2] * WINDOW_PX - (0, BAND.start)).clip(4, WINDOW_PX).astype(int)
    return bool(kept[y - 4 : y + 13, x - 2 : x + 3].max(initial=0) > 0.5)


def _eye_light(real: np.ndarray, points: np.ndarray, eyes: np.ndarray) -> float:
    """How light the eyes are, from 0 at the window's black to 1 at the skin. This does not rely on the network."""
    grey = cv2.cvtColor(real, cv2.COLOR_RGB2GRAY)
    x, y = (points[PARTS["skin"], :2] * WINDOW_PX).clip(0, WINDOW_PX - 1).astype(int).T
    black, skin = float(grey.min()), float(np.median(grey[y, x]))
    return (_mean(grey[BAND], eyes) - black) / max(skin - black, 1) if eyes.any() else 1.0
