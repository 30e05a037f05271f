"""A file's models and stages, arranged for little delay."""

from typing import Any

import numpy as np
import scipy.optimize  # noqa: F401 (the tracker would import it when two faces first meet, and stall for 0.4 s)

from streamdeid.job.models import Models
from streamdeid.job.report import Tally
from streamdeid.job.stages import DetectAndTrack, Optimise
from streamdeid.live.strangers import OptimiseAside
from streamdeid.packs.pack import AnyPack
from streamdeid.runtime.stage import Stage
from streamdeid.settings import Settings


class LiveModels(Models):
    def stages(self, settings: Settings, tally: Tally, name: str = "") -> list[Stage[Any, Any]]:
        """Only detection holds frames back, for `look_ahead_frames`. Each later stage passes a frame straight on."""
        _, *later = super().stages(settings.model_copy(update={"look_ahead_frames": 0}), tally, name)
        return [DetectAndTrack(self.detector, settings), *later]

    def _optimise(self, pack: AnyPack, settings: Settings, tally: Tally, random: np.random.Generator) -> Optimise:
        return OptimiseAside(pack, settings, tally, random)
