"""Gives a linear texture what principal components average away: crisp brows, lashes, lips and nostrils."""

from functools import cached_property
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
            x = layer(functional.leaky_relu(x, 0.2)).add_(x)
        return luma + functional.pixel_shuffle(self.last(functional.leaky_relu(x, 0.2)), 2) * 0.05

    def forward(self, luma: torch.Tensor, box: raster.Box) -> torch.Tensor:
        """That box, from `whole_cells`, of N x 1 x TEXTURE_PX x TEXTURE_PX of log luma."""
        part, (rows, columns) = luma[..., *box], (slice(side.start // 2, side.stop // 2) for side in box)
        refined = self.refine(
            part, *(maps[:, rows, columns].expand(len(luma), -1, -1, -1) for maps in self._fixed_inputs)
        )
        # The optimiser runs without the refiner, so the low frequencies, which a recogniser sees, must not change.
        blur = raster.gaussian(TEXTURE_PX, TEXTURE_PX, _FINEST_KEPT)
        down, across = (luma.new_tensor(blur[side, side]) for side in box)
        return refined - down @ (refined - part) @ across.T

    @cached_property
    def _fixed_inputs(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The noise is fixed too, so hairs stay put when the codes move."""
        noise = np.random.default_rng(0).standard_normal((NOISE_CHANNELS, CELLS, CELLS))
        return self.places(), self.place.new_tensor(noise)


def whole_cells(wanted: np.ndarray) -> raster.Box:
    """A box round the wanted texels that the refiner can take."""
    rows, columns = (slice(side.start // 2 * 2, side.stop + side.stop % 2) for side in raster.box_round(wanted))
    return rows, columns


def load_refiner(folder: Path, device: torch.device) -> Refiner | None:
    """A pack need not have one."""
    return load_frozen(Refiner(), path, device) if (path := folder / "refiner.npz").exists() else None
