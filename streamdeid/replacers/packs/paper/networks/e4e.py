"""The e4e encoder (Tov et al. 2021)."""

import torch
from torch import nn
from torch.nn import functional

from streamdeid.replacers.packs.paper.networks.irse import Trunk
from streamdeid.replacers.packs.paper.networks.stylegan import ScaledLinear

SIDE_PX = 256
_LEVELS = (0,) * 3 + (1,) * 4 + (2,) * 11  # which map each row's head reads: the one at 16, 32 or 64 px


class _Head(nn.Module):
    def __init__(self, size: int, halvings: int) -> None:
        super().__init__()
        self.convs = nn.Sequential()
        for _ in range(halvings):
            self.convs.extend([nn.Conv2d(size, size, 3, 2, 1), nn.LeakyReLU(0.01)])
        self.linear = ScaledLinear(size, size)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.linear(self.convs(x).flatten(1))


class Encoder(Trunk):
    def __init__(self, width: int = 64) -> None:
        super().__init__(width)
        size = 8 * width
        self.styles = nn.ModuleList(_Head(size, 4 + level) for level in _LEVELS)
        self.latlayer1, self.latlayer2 = nn.Conv2d(4 * width, size, 1), nn.Conv2d(2 * width, size, 1)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        """From FFHQ-aligned RGB at 256 px in [-1, 1] to N x 18 x 512, less the average code."""
        _, fine, middle, coarse = self.stages(pictures)
        maps = [coarse]
        for lateral in (self.latlayer1(middle), self.latlayer2(fine)):
            maps.append(lateral + functional.interpolate(maps[-1], scale_factor=2, mode="bilinear", align_corners=True))
        base, *differences = (head(maps[level]) for head, level in zip(self.styles, _LEVELS, strict=True))
        return torch.stack([base, *(base + difference for difference in differences)], dim=1)
