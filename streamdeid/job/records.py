"""What passes from stage to stage."""

from dataclasses import dataclass

import torch

from streamdeid.detection.detector import Detection
from streamdeid.media import Frame
from streamdeid.packs.pack import MaskReason, Observation


@dataclass
class Face:
    """A face starts out masked. Only a stage that succeeds takes it towards being replaced."""

    track: int
    detection: Detection
    observation: Observation | None = None
    latent: torch.Tensor | None = None
    mask_reason: MaskReason = MaskReason.FAILED  # applies while there is no latent


@dataclass
class TrackedFrame:
    frame: Frame
    faces: list[Face]
    live_tracks: frozenset[int]  # stages drop what they hold for any other track


@dataclass(frozen=True)
class SafeFrame:
    """Every face has been replaced or masked. Nothing else may be encoded."""

    frame: Frame
