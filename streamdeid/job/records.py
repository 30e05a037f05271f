"""What passes from stage to stage."""

from dataclasses import dataclass, field

import numpy as np
import torch

from streamdeid.detection.detector import Detection
from streamdeid.media import Frame
from streamdeid.packs.pack import AnyPatch, MaskReason, Observation


@dataclass
class Face:
    """A face starts out masked. Only a stage that succeeds takes it towards being replaced."""

    track: int
    detection: Detection
    observation: Observation | None = None
    latent: torch.Tensor | None = None
    mask_reason: MaskReason = MaskReason.FAILED  # applies while there is no patch
    patch: AnyPatch | None = None
    fade: float = 0.0  # how opaque a mask lies over the new face, near frames in which it is masked
    mask_only: bool = False  # set before the align stage, with its reason, to leave the face masked
    stranger_seed: int | None = None  # tracks that start with the same seed get the same stranger


@dataclass
class TrackedFrame:
    frame: Frame
    faces: list[Face]
    live_tracks: frozenset[int]  # stages drop what they hold for any other track
    solid_boxes_px: list[np.ndarray] = field(default_factory=list)  # left, top, right, bottom: painted over
    hurried: bool = False  # latents are still checked, but not refined


@dataclass(frozen=True)
class SafeFrame:
    """Every face has been replaced or masked. Nothing else may be encoded."""

    frame: Frame
