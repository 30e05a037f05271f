"""What the stages and the optimiser need from a pack."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol, TypeVar

import numpy as np
import torch

from streamdeid.detection.detector import Detection
from streamdeid.media import Frame
from streamdeid.media.halved import HalvedFrame
from streamdeid.packs.criteria import Criterion, View


class MaskReason(StrEnum):
    """Why a face was masked and not replaced. The values appear in reports."""

    REQUESTED = "requested"
    TOO_SMALL = "too_small"
    TOO_TURNED = "too_turned"
    HIDDEN = "hidden"
    TOO_SIMILAR = "too_similar"
    OVERLOADED = "overloaded"
    STARTING = "starting"  # on a camera, while its stranger is being made
    FAILED = "failed"


@dataclass(frozen=True)
class Patch:
    """A replacement, on the frame's own pixels."""

    left: int
    top: int
    rgb: np.ndarray  # H x W x 3, uint8
    alpha: np.ndarray  # H x W, float32: what to paste, moved real pixels round the face included
    face: np.ndarray  # H x W, float32: the part of it that is the new face
    halved: bool = False  # all of it is in the pixels of the frame's HalvedFrame

    @property
    def box_px(self) -> np.ndarray:
        box = np.array([self.left, self.top, self.left + self.rgb.shape[1], self.top + self.rgb.shape[0]])
        return 2 * box if self.halved else box

    def paste_into(self, frame: Frame, *, rim: bool = True) -> None:
        target = HalvedFrame(frame) if self.halved else frame
        target.paste(self.left, self.top, self.rgb, self.alpha if rim else self.face)

    def on_host(self) -> "Patch":
        return self


@dataclass(frozen=True)
class DevicePatch:
    """A Patch that stays where it was drawn, so that a GPU also blends it."""

    left: int
    top: int
    layers: torch.Tensor  # 5 x H x W in [0, 1]: RGB, alpha, face

    @property
    def box_px(self) -> np.ndarray:
        return np.array([self.left, self.top, self.left + self.layers.shape[2], self.top + self.layers.shape[1]])

    def paste_into(self, frame: Frame, *, rim: bool = True) -> None:
        frame.paste_tensor(self.left, self.top, self.layers[:3], self.layers[3 if rim else 4])

    def on_host(self) -> Patch:
        rgb = (self.layers[:3] * 255).round().byte().permute(1, 2, 0).contiguous()
        return Patch(self.left, self.top, rgb.cpu().numpy(), *self.layers[3:].cpu().numpy())


AnyPatch = Patch | DevicePatch


class Observation(Protocol):
    """One face in one frame, aligned and inverted."""

    @property
    def facing(self) -> np.ndarray:
        """The unit vector along which the head points."""

    @property
    def left_share(self) -> float:
        """How much of the face is taken to be behind something, and so is not drawn over."""


Seen = TypeVar("Seen", bound=Observation)


class Pack(Protocol[Seen]):
    name: str
    terms: str
    criteria: list[Criterion]
    learning_rate: float
    identity_target: float  # the cosine, by `identities`, that stands for the similarity the user asked for
    identity_limit: float  # above this cosine a replacement is not safe to show

    def observe(self, frame: Frame, face: Detection, previous: Seen | None) -> Seen | MaskReason: ...

    def start(self, observations: Sequence[Seen], random: np.random.Generator) -> torch.Tensor:
        """A new track's latent, which is also its anchor, from the track's first observations."""

    def carry(self, latent: torch.Tensor, previous: Seen, current: Seen) -> torch.Tensor: ...

    def view(self, observations: Sequence[Seen], latents: torch.Tensor | None = None) -> View:
        """Aligned for the criteria: the real faces or, differentiably, the latents' renders."""

    def identities(self, view: View, *, in_a_step: bool = False) -> torch.Tensor:
        """N unit vectors. Within a step of the optimiser, a pack may give up some accuracy for speed."""

    def render_many(self, observations: Sequence[Seen], latents: torch.Tensor) -> Sequence[AnyPatch]: ...


AnyPack = Pack[Any]
