"""The replacer that draws strangers. What needs torch is imported where it is first used: see on_demand.py."""

import sys
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.records import TrackedFrame, TrackedRegion
from streamdeid.core.regions import FACES
from streamdeid.core.stage import Stage
from streamdeid.core.tally import Tally
from streamdeid.replacers.masks import blur
from streamdeid.replacers.replacer import Replacer, Video
from streamdeid.replacers.strangers.align import AlignAndInvert
from streamdeid.replacers.strangers.on_demand import PackOnDemand, StarterOnDemand, opened
from streamdeid.replacers.strangers.optimise import Optimise
from streamdeid.replacers.strangers.optimiser.batches import Batches
from streamdeid.settings import Settings

if TYPE_CHECKING:
    from streamdeid.replacers.packs.pack import AnyPack
    from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter

GPU_FRAMES, BATCH_FACES = 8, 16  # rendered together
_STAGE = "blend"  # which calls `replace`


class Strangers(Replacer):
    def __init__(self, pack: "AnyPack | PackOnDemand", *, on_gpu: bool = False) -> None:
        super().__init__(blur)
        self._pack, self._on_gpu = pack, on_gpu
        self._batches = Batches(BATCH_FACES)

    @property
    def pack(self) -> "AnyPack":
        return opened(self._pack)

    def load(self, before_torch: Callable[[], None], *, on_demand: bool) -> None:
        if on_demand and isinstance(self._pack, PackOnDemand) and "torch" not in sys.modules:
            self._pack.before_opening = before_torch
        else:
            before_torch()
            opened(self._pack)

    def describe(self) -> dict[str, Any]:
        return {"name": self._pack.name, "terms": self._pack.terms}

    def stages(self, video: Video) -> Sequence[Stage[TrackedFrame, TrackedFrame]]:
        settings, tally = video.settings, video.tally
        salt = zlib.crc32(video.name.encode(errors="surrogateescape"))
        random = np.random.default_rng(None if settings.seed is None else [settings.seed, salt])
        align = AlignAndInvert(self._pack, settings, tally)
        if video.is_live:
            from streamdeid.replacers.strangers.in_background import OptimiseInBackground

            at_once = settings.model_copy(update={"look_ahead_frames": 0})
            return align, OptimiseInBackground(self.pack, at_once, tally, random)
        return align, Optimise(StarterOnDemand(partial(self._warm_starter, settings, random)), settings, tally)

    def _warm_starter(self, settings: Settings, random: np.random.Generator) -> "WarmStarter":
        from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter

        return WarmStarter(self.pack, settings, random)

    def frames_at_once(self, video: Video) -> int:
        # Whoever limits the look-ahead cannot wait for a batch either.
        return min(GPU_FRAMES, 1 + video.settings.look_ahead_frames) if self._on_gpu and not video.is_live else 1

    def replace(self, frames: Sequence[TrackedFrame], video: Video) -> None:
        for other in (tracked for frame in frames for tracked in frame.regions if tracked.region.kind != FACES):
            other.mask_reason = MaskReason.REQUESTED
        faces = [face for frame in frames for face in frame.faces if face.latent is not None]
        self._batches.run(partial(self._render, tally=video.tally), faces)

    def _render(self, faces: Sequence[TrackedRegion], tally: Tally) -> None:
        import torch

        latents = torch.stack([face.latent for face in faces if face.latent is not None])
        try:
            patches = self.pack.render_many([face.observation for face in faces], latents)
        except torch.OutOfMemoryError:
            raise  # the batch is halved
        except Exception:
            if len(faces) == 1:
                raise
            for face in faces:  # one face's fault is its own
                with tally.masking_on_error(_STAGE):
                    self._render([face], tally)
        else:
            for face, patch in zip(faces, patches, strict=True):
                face.patch = patch
