"""A texture from its codes: a mean picture, plus a linear part that levels off at what people really show.

Without the levelling off, optimising away from dark brows goes on into glowing ones.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch.nn import functional

from streamdeid.replacers.packs.compact import raster

# Below and above the mean, in standard deviations. The upper face has tighter limits, or pale brows become smudges.
_LUMA_LIMITS, _UPPER_LUMA_LIMITS, _CHROMA_LIMIT = (1.5, 1.7), (1.35, 1.1), 1.1
_ROOM_TO_LIGHTEN = 1.1  # round the eyes, where a dark patch passes for a shadow and a pale one glows


class StoredPictures(NamedTuple):
    """As a pack's file holds them."""

    levels: np.ndarray  # N x C x side x side bytes
    scales: np.ndarray

    def tensor(self, device: torch.device, which: slice = slice(None), box: raster.Box = raster.WHOLE) -> torch.Tensor:
        pictures = self.levels[which, :, *box].astype(np.float32)
        pictures *= self.scales[which, None, None, None]
        return torch.as_tensor(pictures, device=device)


class _Part(NamedTuple):
    """Of a face, such as the brows. Its basis is zero outside its box, so only the box is kept."""

    codes: slice
    box: raster.Box
    basis: torch.Tensor  # codes x C x rows x columns


class _SumOfParts(torch.autograd.Function):
    """Autograd's own way would copy the whole picture for each part, forwards and backwards."""

    @staticmethod
    def forward(ctx: Any, codes: torch.Tensor, parts: Sequence[_Part], shape: torch.Size) -> torch.Tensor:
        ctx.parts, pictures = parts, codes.new_zeros(len(codes), *shape)
        for own, box, basis in parts:
            pictures[..., *box].add_((codes[:, own] @ basis.flatten(1)).view(-1, *basis.shape[1:]))
        return pictures

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        by_part = [gradient[..., *box].flatten(1) @ basis.flatten(1).T for _, box, basis in ctx.parts]
        return torch.cat(by_part, dim=1), None, None


class TextureModel:
    """Its first channel is log luma. Any others are chroma: red and blue, less the luma."""

    def __init__(self, mean: torch.Tensor, parts: Sequence[_Part], room: float) -> None:
        self.mean, self._parts, variance = mean, parts, torch.zeros_like(mean)
        for _, box, basis in parts:
            variance[:, *box] += basis.square().sum(dim=0)
        darkest, lightest = mean.new_tensor(_limits(len(mean), mean.shape[1], room)) * (variance.sqrt() + 1e-6)
        self._middle_limit, self._more_if_lighter = (lightest + darkest) / 2, (lightest - darkest) / 2

    @classmethod
    def fine_and_coarse(
        cls, luma: StoredPictures, chroma: StoredPictures, sizes: Sequence[int], room: float, device: torch.device
    ) -> tuple[Self, Self]:
        """The luma alone, and all channels at the chroma's size. The pictures are the mean and then each part's."""
        side_px = chroma.levels.shape[-1]
        step = luma.levels.shape[-1] // side_px

        def pictures(which: slice, box: raster.Box) -> tuple[torch.Tensor, torch.Tensor]:
            fine = luma.tensor(device, which, _enlarged(box, step))
            return fine, torch.cat([functional.avg_pool2d(fine, step), chroma.tensor(device, which, box)], dim=1)

        fine_parts, coarse_parts = [], []
        for stop, size in zip(np.cumsum(sizes).tolist(), sizes, strict=True):
            codes, which = slice(stop - size, stop), slice(stop - size + 1, stop + 1)
            box = _box_of(luma.levels[which], chroma.levels[which])
            fine, coarse = pictures(which, box)
            fine_parts.append(_Part(codes, _enlarged(box, step), fine))
            coarse_parts.append(_Part(codes, box, coarse))
        fine, coarse = pictures(slice(1), (slice(0, side_px),) * 2)
        return cls(fine[0], fine_parts, room), cls(coarse[0], coarse_parts, room)

    def __call__(self, codes: torch.Tensor, boldness: torch.Tensor | float = 1.0) -> torch.Tensor:
        personal: torch.Tensor = _SumOfParts.apply(codes, self._parts, self.mean.shape)
        limit = self._middle_limit.addcmul(self._more_if_lighter, personal.detach().sign())  # `where` is far slower
        return self.mean.addcmul(boldness * limit, (personal / limit).tanh())


def _limits(channels: int, side_px: int, room: float) -> np.ndarray:
    """2 x C x side x 1: below the mean and above it."""
    upper = raster.ramp(raster.pixel_centres(side_px)[1, :, :1], 0.5, 0.42)
    darkest, lightest = (
        usual + upper * (high - usual) for usual, high in zip(_LUMA_LIMITS, _UPPER_LUMA_LIMITS, strict=True)
    )
    limits = np.full((2, channels, side_px, 1), room * _CHROMA_LIMIT)
    limits[:, 0] = room * darkest, (room + upper * (min(room, _ROOM_TO_LIGHTEN) - room)) * lightest
    return limits


def _box_of(luma: np.ndarray, chroma: np.ndarray) -> raster.Box:
    """The chroma's rows and columns outside which all these pictures are zero."""
    side_px = chroma.shape[-1]
    in_luma, in_chroma = (np.bitwise_or.reduce(levels, axis=(0, 1)) for levels in (luma, chroma))
    return raster.box_round(in_luma.reshape(side_px, -1, side_px, len(in_luma) // side_px).any(axis=(1, 3)) | in_chroma)


def _enlarged(box: raster.Box, times: int) -> raster.Box:
    rows, columns = (slice(side.start * times, side.stop * times) for side in box)
    return rows, columns
