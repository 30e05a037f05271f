"""Frames of one size, which the detectors on a GPU search together."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from streamdeid.media import Frame, array_frame

if TYPE_CHECKING:
    import torch

_MOST_PIXELS, _MOST_FRAMES = 9_000_000, 8  # four frames at 1080p


def batch_size(frame: Frame, most_frames: int) -> int:
    return max(1, min(most_frames, _MOST_FRAMES, _MOST_PIXELS // (frame.width * frame.height)))


class Batch:
    """The detectors share its pyramid. Torch is imported only once that is asked for."""

    def __init__(self, frames: Sequence[Frame], rgbs: Sequence[np.ndarray], size: int) -> None:
        """`rgbs` are the same frames on the host. Several are filled up to `size`, so that they make no new shape."""
        self.rgbs, self._frames, self._size = rgbs, frames, size if len(frames) > 1 else 1
        self._pyramids: dict[bool, list[torch.Tensor]] = {}

    @classmethod
    def of_one(cls, rgb: np.ndarray) -> Self:
        return cls([array_frame(rgb, 0, 0.0)], [rgb], 1)

    def levels(self, device: "torch.device", padding: int, *, halved: bool = False) -> "list[torch.Tensor]":
        """The pyramid's, padded to the grid with that grey. Rows beyond `rgbs` repeat the last frame."""
        import torch

        from streamdeid.vision import device_pyramid

        if halved not in self._pyramids:
            rgbs = [frame.rgb_on(device) for frame in self._frames]
            pictures = torch.stack(rgbs + rgbs[-1:] * (self._size - len(rgbs)))
            self._pyramids[halved] = device_pyramid.pyramid(device_pyramid.halved(pictures) if halved else pictures)
        return [device_pyramid.padded_to_grid(level, padding) for level in self._pyramids[halved]]
