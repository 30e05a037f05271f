"""The models that a job loads once and uses for every file."""

import logging
import zlib
from typing import Any

import numpy as np

from streamdeid.detection.choose import open_detector
from streamdeid.job.report import Tally
from streamdeid.job.stages import AlignAndInvert, Blend, DetectAndTrack, Optimise
from streamdeid.optimiser.warm_start import WarmStarter
from streamdeid.packs.choose import open_pack
from streamdeid.packs.pack import AnyPack
from streamdeid.runtime.device import choose_device
from streamdeid.runtime.stage import Stage
from streamdeid.settings import Settings

RECOGNISABLE_SIMILARITY = 0.1  # a plain comparison with photos already does far better than chance
log = logging.getLogger(__name__)


class Models:
    def __init__(self, settings: Settings) -> None:
        self._device = choose_device(settings.device)
        self.detector = open_detector(
            settings.detector, offline=settings.offline, cuda_index=self._device.index, models_dir=settings.models_dir
        )
        self._pack: AnyPack | None = None
        if settings.mode == "synthesise":
            self._pack = open_pack(settings, self._device)
            if settings.similarity >= RECOGNISABLE_SIMILARITY:
                log.warning("At a similarity of %g, people can be recognised.", settings.similarity)

    def describe(self) -> dict[str, Any]:
        pack = self._pack and {"name": self._pack.name, "terms": self._pack.terms}
        return {"device": str(self._device), "detector": self.detector.name, "pack": pack}

    def stages(self, settings: Settings, tally: Tally, name: str = "") -> list[Stage[Any, Any]]:
        """Fresh stages for one video. `name` keeps the files of a seeded run from sharing their strangers."""
        detect = DetectAndTrack(self.detector, settings)
        blend = Blend(self._pack, settings, tally, on_gpu=self._device.type == "cuda")
        if self._pack is None:
            return [detect, blend]
        salt = zlib.crc32(name.encode(errors="surrogateescape"))
        random = np.random.default_rng(None if settings.seed is None else [settings.seed, salt])
        return [
            detect,
            AlignAndInvert(self._pack, settings, tally),
            self._optimise(self._pack, settings, tally, random),
            blend,
        ]

    def _optimise(self, pack: AnyPack, settings: Settings, tally: Tally, random: np.random.Generator) -> Optimise:
        return Optimise(WarmStarter(pack, settings, random), settings, tally)
