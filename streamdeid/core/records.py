"""What passes from stage to stage."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.patches import AnyPatch
from streamdeid.core.regions import FACES, Region
from streamdeid.media import Frame

if TYPE_CHECKING:
    import torch


class Observation(Protocol):
    """One face in one frame, aligned and inverted."""

    @property
    def facing(self) -> np.ndarray:
        """The unit vector along which the head points."""

    @property
    def occluded_share(self) -> float:
        """How much of the face is taken to be behind something, and so is not drawn over."""

    @property
    def held_share(self) -> float:
        """How much of it is behind a hand or a held thing. Glasses do not count."""


@dataclass
class TrackedRegion:
    """A region starts out masked. Only a stage that succeeds takes it towards being replaced."""

    track: int
    region: Region
    observation: Observation | None = None
    latent: "torch.Tensor | None" = None
    mask_reason: MaskReason = MaskReason.FAILED  # applies while there is no patch
    patch: AnyPatch | None = None
    fade: float = 0.0  # how opaque a mask lies over the patch, near frames in which the region is masked
    mask_only: bool = False  # set before the replacer's stages, with its reason, to leave the region masked
    stranger_seed: int | None = None  # tracks that start with the same seed get the same stranger


@dataclass
class TrackedFrame:
    frame: Frame
    regions: list[TrackedRegion]
    live_tracks: frozenset[int]  # stages drop what they hold for any other track
    solid_boxes_px: list[np.ndarray] = field(default_factory=list)  # left, top, right, bottom: painted over
    hurried: bool = False  # latents are still checked, but not refined

    @property
    def faces(self) -> list[TrackedRegion]:
        return [tracked for tracked in self.regions if tracked.region.kind == FACES]


@dataclass(frozen=True)
class SafeFrame:
    """Every region has been replaced or masked. Nothing else may be encoded."""

    frame: Frame
