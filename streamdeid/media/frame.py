"""What the stages see of a picture, and its plainest form: an array."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from streamdeid.media.used_range import brightest, gain_for

if TYPE_CHECKING:
    import torch


@dataclass(eq=False)
class Frame(ABC):
    """One picture. All coordinates are in the upright, square-pixel picture that a viewer sees."""

    index: int
    time_seconds: float  # On the output's timeline, from zero.
    width: int
    height: int

    def rgb(self) -> np.ndarray:
        """The whole picture as it is now, as a new HxWx3 uint8 RGB array."""
        return self._read(0, 0, self.width, self.height)

    def rgb_on(self, device: "torch.device") -> "torch.Tensor":
        """`rgb`, as a tensor on a device."""
        import torch  # slow to import, and a caller with a device already has it

        return torch.from_numpy(self.rgb()).to(device)

    def read(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """A region inside the frame, as a new hxwx3 uint8 RGB array."""
        self._check_inside(left, top, right, bottom)
        if left == right or top == bottom:
            return np.zeros((bottom - top, right - left, 3), np.uint8)
        return self._read(left, top, right, bottom)

    def paste(self, left: int, top: int, rgb: np.ndarray, alpha: np.ndarray) -> None:
        """Blend an hxwx3 uint8 RGB patch into the frame's own samples, by an hxw alpha in 0..1."""
        if rgb.dtype != np.uint8 or alpha.ndim != 2 or rgb.shape != (*alpha.shape, 3):
            raise ValueError(f"expected hxwx3 uint8 and hxw, got {rgb.shape} {rgb.dtype} and {alpha.shape}")
        self._check_inside(left, top, left + rgb.shape[1], top + rgb.shape[0])
        if not np.isfinite(alpha).all():
            raise ValueError("alpha is not finite")
        if alpha.size:
            self._paste(left, top, rgb, np.clip(alpha, 0, 1, dtype=np.float32))

    def read_tensor(self, left: int, top: int, right: int, bottom: int, device: "torch.device") -> "torch.Tensor":
        """A region inside the frame, as a new 3xhxw float32 RGB tensor in 0..1."""
        return as_tensor(self.read(left, top, right, bottom), device)

    def paste_tensor(self, left: int, top: int, rgb: "torch.Tensor", alpha: "torch.Tensor") -> None:
        """`paste` for a 3xhxw float RGB tensor in 0..1 and an hxw alpha, both on any one device."""
        if not rgb.is_floating_point() or alpha.ndim != 2 or rgb.shape != (3, *alpha.shape):
            raise ValueError(f"expected 3xhxw floats and hxw, got {rgb.shape} {rgb.dtype} and {alpha.shape}")
        self._check_inside(left, top, left + alpha.shape[1], top + alpha.shape[0])
        rgb, alpha = rgb.detach().float(), alpha.detach().float()
        if not (rgb.sum() + alpha.sum()).isfinite():
            raise ValueError("the patch or its alpha is not finite")
        if alpha.numel():
            self._paste_tensor(left, top, rgb.clamp(0, 1), alpha.clamp(0, 1))

    def _paste_tensor(self, left: int, top: int, rgb: "torch.Tensor", alpha: "torch.Tensor") -> None:
        self._paste(left, top, as_bytes(rgb), alpha.cpu().numpy())

    def _check_inside(self, left: int, top: int, right: int, bottom: int) -> None:
        # Slicing would wrap or clip silently, and cover something other than the face.
        if not (0 <= left <= right <= self.width and 0 <= top <= bottom <= self.height):
            raise ValueError(f"region {left, top, right, bottom} is not inside the {self.width}x{self.height} frame")

    @abstractmethod
    def _read(self, left: int, top: int, right: int, bottom: int) -> np.ndarray: ...

    @abstractmethod
    def _paste(self, left: int, top: int, rgb: np.ndarray, alpha: np.ndarray) -> None: ...


def as_tensor(rgb: np.ndarray, device: "torch.device") -> "torch.Tensor":
    """From hxwx3 uint8 to 3xhxw in 0..1."""
    import torch  # slow to import, and a caller with a device already has it

    return torch.as_tensor(np.ascontiguousarray(rgb), device=device).permute(2, 0, 1) / 255


def as_bytes(rgb: "torch.Tensor") -> np.ndarray:
    """From 3xhxw in 0..1 to hxwx3 uint8."""
    return np.stack((rgb * 255).round_().byte().cpu().numpy(), axis=-1)  # type: ignore[call-overload]


def blend_into(samples: np.ndarray, patch: np.ndarray | float, alpha: np.ndarray) -> None:
    """Blend in place. In this form, alpha 0 and alpha 1 are both exact in float32."""
    samples[...] = np.rint(samples * (1 - alpha) + patch * alpha)


_GREY_WEIGHTS = np.array([[0.299], [0.587], [0.114]], np.float32)


def _top_byte(samples: np.ndarray, white: int) -> np.ndarray:
    if samples.dtype == np.uint8:
        return samples
    return (np.minimum(samples, white) >> white.bit_length() - 8).astype(np.uint8)


class ArrayFrame(Frame):
    """A frame held as HxWxC uint8 or uint16 samples: grey, grey and opacity, RGB or RGBA."""

    def __init__(self, samples: np.ndarray, index: int = 0, time_seconds: float = 0.0) -> None:
        super().__init__(index, time_seconds, width=samples.shape[1], height=samples.shape[0])
        self.samples = samples
        self._colours = 1 if samples.shape[2] < 3 else 3
        self._opaque = int(np.iinfo(samples.dtype).max)
        is_deep = samples.dtype == np.uint16
        self._white = self._opaque // gain_for(brightest(samples[..., : self._colours]), 16) if is_deep else 255

    def as_8_bit(self) -> np.ndarray:
        """Every channel, with the part of the range that is used spread over 0..255."""
        colour, opacity = np.split(self.samples, [self._colours], axis=2)
        return np.dstack([_top_byte(colour, self._white), _top_byte(opacity, self._opaque)])

    def _read(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        colour = _top_byte(self.samples[top:bottom, left:right, : self._colours], self._white)
        return colour.repeat(3, axis=2) if self._colours == 1 else colour.copy()

    def _paste(self, left: int, top: int, rgb: np.ndarray, alpha: np.ndarray) -> None:
        region = self.samples[top : top + rgb.shape[0], left : left + rgb.shape[1]]
        patch = rgb * np.float32(self._white / 255)
        if self._colours == 1:
            patch = patch @ _GREY_WEIGHTS
        blend_into(region[..., : self._colours], patch, alpha[..., None])
        # The opacity channel, if there is one, can hold a face's outline or its whole likeness.
        blend_into(region[..., self._colours :], self._opaque, alpha[..., None])


def array_frame(rgb: np.ndarray, index: int, time_seconds: float) -> Frame:
    """Wrap a copy of an HxWx3 uint8 RGB array."""
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise ValueError(f"expected an HxWx3 uint8 RGB array, got {rgb.shape} {rgb.dtype}")
    return ArrayFrame(rgb.copy(), index, time_seconds)
