"""A file's models and stages, arranged for little delay."""

import zlib
from typing import Any

import numpy as np
import scipy.optimize  # noqa: F401 (the tracker would import it when two faces first meet, and stall for 0.4 s)

from streamdeid.job.models import Models
from streamdeid.job.report import Tally
from streamdeid.job.stages import DetectAndTrack, Optimise
from streamdeid.live.strangers import OptimiseAside
from streamdeid.runtime.stage import Stage
from streamdeid.settings import Settings


class LiveModels(Models):
    def stages(self, settings: Settings, tally: Tally, name: str = "") -> list[Stage[Any, Any]]:
        """Only detection holds frames back, for `look_ahead_frames`. Each later stage passes a frame straight on."""
        at_once = settings.model_copy(update={"look_ahead_frames": 0})
        random = np.random.default_rng(None if settings.seed is None else [settings.seed, zlib.crc32(name.encode())])

        def for_a_camera(stage: Stage[Any, Any]) -> Stage[Any, Any]:
            if isinstance(stage, DetectAndTrack):
                return DetectAndTrack(self.detector, settings)
            if isinstance(stage, Optimise) and self._pack:
                return OptimiseAside(self._pack, at_once, tally, random)
            return stage

        return list(map(for_a_camera, super().stages(at_once, tally, name)))
