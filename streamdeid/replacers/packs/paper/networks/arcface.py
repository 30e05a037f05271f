"""ArcFace (Deng et al. 2019) on the IR-SE50 trunk."""

import torch
from torch import nn
from torch.nn import functional

from streamdeid.replacers.packs.paper.networks.irse import Trunk


class ArcFace(Trunk):
    def __init__(self, width: int = 64) -> None:
        super().__init__(width)
        size = 8 * width
        self.output_layer = nn.Sequential(
            nn.BatchNorm2d(size), nn.Identity(), nn.Flatten(), nn.Linear(size * 7 * 7, size), nn.BatchNorm1d(size)
        )

    def forward(self, faces: torch.Tensor) -> torch.Tensor:
        """From RGB at 112 px in [-1, 1] to unit vectors."""
        return functional.normalize(self.output_layer(self.stages(faces)[-1]).float())


def face_of(heads: torch.Tensor) -> torch.Tensor:
    """The network's input, from FFHQ-aligned pictures at 256 px."""
    return functional.adaptive_avg_pool2d(heads[..., 35:223, 32:220], 112)
