"""The creases of an expression: how the real skin differs from its own average over the track.

The average holds the person's moles, scars and lasting lines, so those stay behind.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import Atlas
from streamdeid.vision.mesh.topology import FROWNS, RAISED_BROWS

SMALLEST_CREASED_PX = 96  # a smaller face shows none
SHARP_PX, _ATLAS_PX = 168, 128  # the same scale, in the window and in the atlas
_WIDEST_SIGMA, _FINEST_SIGMA = 0.035, 0.0045  # anything wider is light, and anything finer is pores and noise
_NOISE, _RESTING, _DEEPEST = 0.008, 0.012, 0.3  # in log units
_NO_CREASE = 0.11  # a patch that has changed by more than this all over is a finger or a strand of hair
_MEMORY_READINGS = 120
_RIDGES = 0.35  # of a brightening, which is more often a moving highlight than a ridge


@dataclass(frozen=True, eq=False)
class Creases:
    """In the atlas, in log luma."""

    change: np.ndarray
    average: np.ndarray
    weight: np.ndarray  # of the readings in the average
    unrest: np.ndarray  # the mean square distance from the average, round each texel


class CreaseReader:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas = Atlas(atlas.frontal, atlas.triangles, _ATLAS_PX)
        x, y = raster.pixel_centres(_ATLAS_PX)
        aside = np.abs(x - 0.5)
        features = atlas.region("left_eye", "right_eye", "left_brow", "right_brow", "lips")
        lids = raster.ramp(np.hypot((aside - 0.195) / 0.125, (y - 0.28) / 0.1), 1.2, 0.9)
        nostrils = raster.ramp(np.hypot(aside / 0.125, (y - 0.55) / 0.07), 1.15, 0.9)
        bare = (
            (1 - 4 * raster.blur(features + 2 * atlas.region("lips"), 0.011)).clip(min=0) * (1 - lids) * (1 - nostrils)
        )
        self._skin = bare * raster.ramp(atlas.depth, 0.03, 0.08)
        self._glabella = raster.ramp(np.hypot(aside / 0.09, (y - 0.2) / 0.09), 1.15, 0.85)
        self._forehead = raster.ramp(y, 0.2, 0.16) * raster.ramp(aside, 0.26, 0.2)

    def read(
        self,
        real: np.ndarray,
        points: np.ndarray,
        hidden: np.ndarray | None,
        expression: np.ndarray,
        previous: Creases | None,
    ) -> Creases:
        wider = None if hidden is None else cv2.resize(cv2.dilate(hidden, np.ones((5, 5))), real.shape[:2])
        (luma,), visibility = self._atlas.unwrap(cv2.cvtColor(real, cv2.COLOR_RGB2GRAY), points, wider)
        seen = self._skin * raster.ramp(visibility, 0.3, 0.7)
        fine = luma - _broad(luma * (seen + 1e-4)) / _broad(seen + 1e-4)
        fine = cv2.GaussianBlur(fine, (3, 3), _FINEST_SIGMA * _ATLAS_PX)
        weight, average = seen + 1e-3, fine
        if previous is not None:
            # A deep crease hardly counts, or one that is held for a second would fade.
            newest = weight / (1 + previous.unrest / _RESTING**2)
            weight = np.minimum(previous.weight + newest, _MEMORY_READINGS)
            average = previous.average + newest / weight * (fine - previous.average)
        # A still picture has no average, and a track may begin in a frown, so a working brow shows its creases whole.
        frown, raised = (raster.ramp_of_one(expression[scores].max(), 0.35, 0.65) for scores in (FROWNS, RAISED_BROWS))
        change = fine - average * (1 - np.maximum(frown * self._glabella, raised * self._forehead))
        unrest = _broad(np.square(fine - average) * seen)
        shading = (change + _NOISE).clip(-_DEEPEST, 0) + _RIDGES * (change - _NOISE).clip(0, _DEEPEST / 2)
        shading *= seen * raster.ramp(unrest, _NO_CREASE**2, _NO_CREASE**2 / 3)
        return Creases(shading.astype(np.float32), average, weight, unrest)


def _broad(values: np.ndarray) -> np.ndarray:
    return cv2.resize(raster.blur(values, _WIDEST_SIGMA, _ATLAS_PX // 4), values.shape)
