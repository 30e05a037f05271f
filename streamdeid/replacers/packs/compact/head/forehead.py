"""Take what the real fringe or hat leaves on a face out of its light and creases, since the new head has neither."""

from dataclasses import replace

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LOG_OFFSET, LUMA, Atlas
from streamdeid.replacers.packs.compact.observation import CompactObservation

_USUAL_SHADOW, _HAIRS_SHADOW = 0.08, 0.3  # how much darker than the cheeks, in log units
_SHINE = 0.07  # of white
_RIM_SHADOW = np.array([0.1, 0.13, 0.14], np.float32)[:, None, None]  # in log units


class Foreheads:
    def __init__(self, atlas: Atlas) -> None:
        x, y = raster.pixel_centres(atlas.side_px)
        self._atlas, self._near_features = atlas, raster.blur(atlas.core, 0.06)
        self._cheeks = atlas.skin * raster.ramp(np.abs(y - 0.5), 0.14, 0.08)
        self._above_cheeks, self._above_eyes = raster.ramp(y, 0.5, 0.32), raster.ramp(y, 0.3, 0.22)
        self._dome = np.exp(-np.square((x - 0.5) / 0.2) - np.square((y - 0.08) / 0.085)) * atlas.drawn
        self._sides = (1 - atlas.inward) * raster.ramp(np.abs(x - 0.5), 0.15, 0.35)

    def bared(self, seen: CompactObservation, previous: CompactObservation | None) -> CompactObservation:
        # Between measurements the light is the last frame's, and a second pass over it would flicker.
        if previous is None or seen.light is not previous.light:
            seen = replace(seen, light=self._light(seen))
        if seen.creases is not None and (previous is None or seen.creases is not previous.creases):
            # Strands and ornaments would pass for creases.
            change = seen.creases.change
            covered = raster.ramp(raster.blur(self._atlas.drawn - seen.matte, 0.06), 0.03, 0.12) * self._above_eyes
            seen = replace(seen, creases=replace(seen.creases, change=change * cv2.resize(1 - covered, change.shape)))
        return seen

    def _light(self, seen: CompactObservation) -> np.ndarray:
        cheeks = raster.weighted_blur(seen.light, self._cheeks, 0.16)
        in_shadow = raster.ramp(np.tensordot(LUMA, cheeks - seen.light, 1), _USUAL_SHADOW, _HAIRS_SHADOW)
        light = seen.light + in_shadow * self._above_cheeks * (cheeks - seen.light)
        even = raster.weighted_blur(light, self._atlas.core, 0.13)
        # Even light looks flat, so the sides are shaded and the brow shines.
        light = even + self._near_features * (light - even) - _RIM_SHADOW * self._sides
        brightness = min(2.5 * (float(np.exp(cheeks.mean())) - LOG_OFFSET), 1)
        return np.log(np.exp(light) + _SHINE * max(brightness, 0) * self._dome)
