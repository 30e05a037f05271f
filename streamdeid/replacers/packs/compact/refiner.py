"""Gives a linear texture what principal components average away: crisp brows, lashes, lips and nostrils."""

from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.layers import load_frozen
from streamdeid.replacers.packs.compact.morphable import TEXTURE_PX

CELLS = TEXTURE_PX // 2
NOISE_CHANNELS, _PLACE_CHANNELS, _WIDTH = 4, 8, 32
_FINEST_KEPT = 0.013
LUMA_GAIN = 4.0  # brings log luma to a spread of about 1


class Refiner(nn.Module):
    """It sees the stranger's texture and nothing of the frame, so it runs once for a track and cannot leak."""

    def __init__(self) -> None:
        super().__init__()
        self.place = nn.Parameter(torch.zeros(_PLACE_CHANNELS, CELLS // 2, CELLS // 2))
        self.first = nn.Conv2d(4 + NOISE_CHANNELS + _PLACE_CHANNELS, _WIDTH, 3, padding=1)
        self.middle = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=d, dilation=d) for d in (2, 3, 1, 1))
        self.last = nn.Conv2d(_WIDTH, 4, 3, padding=1)

    def places(self) -> torch.Tensor:
        """What it has learnt of each part of the atlas, such as which way a brow's hairs lie."""
        return functional.interpolate(self.place[None] * 10, CELLS, mode="bilinear")[0]

    def refine(self, luma: torch.Tensor, places: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """For any part of the atlas. `places` and `noise` have half its side."""
        x = torch.cat([functional.pixel_unshuffle(luma * LUMA_GAIN, 2), noise, places], dim=1)
        x = self.first(x.contiguous(memory_format=torch.channels_last))
        for layer in self.middle:
            x = x + layer(functional.leaky_relu(x, 0.2))
        return luma + functional.pixel_shuffle(self.last(functional.leaky_relu(x, 0.2)), 2) * 0.05

    def forward(self, luma: torch.Tensor) -> torch.Tensor:
        """N x 1 x TEXTURE_PX x TEXTURE_PX of log luma. The noise is fixed, so hairs stay put when the codes move."""
        noise = luma.new_tensor(np.random.default_rng(0).standard_normal((NOISE_CHANNELS, CELLS, CELLS)))
        refined = self.refine(luma, *(maps.expand(len(luma), -1, -1, -1) for maps in (self.places(), noise)))
        # The optimiser runs without the refiner, so the low frequencies, which a recogniser sees, must not change.
        blur = luma.new_tensor(raster.gaussian(TEXTURE_PX, TEXTURE_PX, _FINEST_KEPT))
        return refined - blur @ (refined - luma) @ blur.T


def load_refiner(folder: Path, device: torch.device) -> Refiner | None:
    """A pack need not have one."""
    return load_frozen(Refiner(), path, device) if (path := folder / "refiner.npz").exists() else None
