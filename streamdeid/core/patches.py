"""New pixels for a region."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from streamdeid.media import Frame
from streamdeid.media.halved import HalvedFrame

if TYPE_CHECKING:
    import torch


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
    layers: "torch.Tensor"  # 5 x H x W in [0, 1]: RGB, alpha, face

    @property
    def box_px(self) -> np.ndarray:
        return np.array([self.left, self.top, self.left + self.layers.shape[2], self.top + self.layers.shape[1]])

    def paste_into(self, frame: Frame, *, rim: bool = True) -> None:
        frame.paste_tensor(self.left, self.top, self.layers[:3], self.layers[3 if rim else 4])

    def on_host(self) -> Patch:
        rgb = (self.layers[:3] * 255).round().byte().permute(1, 2, 0).contiguous()
        return Patch(self.left, self.top, rgb.cpu().numpy(), *self.layers[3:].cpu().numpy())


AnyPatch = Patch | DevicePatch
