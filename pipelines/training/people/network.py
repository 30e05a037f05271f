"""The people detector's network: anchor-free heads at strides 8 and 16, and a silhouette map at stride 4."""

import torch
from torch import nn
from torch.nn import functional

from streamdeid.replacers.packs.compact.layers import Conv, stage
from streamdeid.vision.people.detectors.embedded import BOX_CHANNELS, PERSONS_HEAD

CHANNELS = PERSONS_HEAD.stop
WIDTHS = (48, 96, 160)  # at strides 8, 16 and 32


class PeopleNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.to_8 = nn.Sequential(Conv(3, 24, stride=4, kernel=6), Conv(24, 24), stage(24, fine, 2))
        self.to_16, self.to_32 = stage(fine, middle, 3), stage(middle, coarse, 3)
        self.from_32, self.from_16 = Conv(coarse, middle, kernel=1), Conv(middle, fine, kernel=1)
        self.mix_16 = nn.Sequential(Conv(middle, middle), Conv(middle, middle))
        self.mix_8 = nn.Sequential(Conv(fine, fine), Conv(fine, fine))
        self.head_8, self.head_16 = nn.Conv2d(fine, CHANNELS, 1), nn.Conv2d(middle, CHANNELS, 1)
        self.head_silhouettes = nn.Conv2d(fine, 4, 1)
        bias = torch.zeros(CHANNELS)
        bias[[box.start for box in BOX_CHANNELS.values()]] = -4.0
        for head in (self.head_8, self.head_16):
            nn.init.normal_(head.weight, std=0.01)
            head.bias = nn.Parameter(bias.clone())

    def features(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        at_8 = self.to_8(pictures - 0.45)
        at_16 = self.to_16(at_8)
        at_32 = self.to_32(at_16)
        at_16 = self.mix_16(at_16 + functional.interpolate(self.from_32(at_32), scale_factor=2.0))
        return [self.mix_8(at_8 + functional.interpolate(self.from_16(at_16), scale_factor=2.0)), at_16, at_32]

    def heads(self, features: list[torch.Tensor]) -> list[torch.Tensor]:
        at_8, at_16, _ = features
        return [self.head_8(at_8), self.head_16(at_16), functional.pixel_shuffle(self.head_silhouettes(at_8), 2)]

    def forward(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        return self.heads(self.features(pictures))
