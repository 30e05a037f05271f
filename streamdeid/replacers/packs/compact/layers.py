"""Building blocks of the project's own networks: plain convolutions, which CPUs run fastest."""

from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

Module = TypeVar("Module", bound=nn.Module)
LEAST_VARIANCE = 4e-4


class Conv(nn.Module):
    """Convolution, batch norm and ReLU, with a skip connection when the shapes allow one."""

    def __init__(self, inputs: int, outputs: int, *, stride: int = 1, kernel: int = 3) -> None:
        super().__init__()
        padding = (kernel - stride + 1) // 2
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)
        self.skip = inputs == outputs and stride == 1

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.norm(self.conv(x))
        return torch.relu_(y.add_(x) if self.skip else y)


def stage(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    """Halves the resolution, then `depth` more convolutions."""
    return nn.Sequential(Conv(inputs, outputs, stride=2), *(Conv(outputs, outputs) for _ in range(depth)))


def standardise(pictures: torch.Tensor) -> torch.Tensor:
    """Dim and hazy footage then looks like any other."""
    centred = pictures - pictures.mean(dim=(1, 2, 3), keepdim=True)
    return centred / (centred.square().mean(dim=(1, 2, 3), keepdim=True) + LEAST_VARIANCE).sqrt()


def freeze(network: nn.Module) -> None:
    """Fold each batch norm into its convolution, for inference."""
    network.eval()
    for block in [module for module in network.modules() if isinstance(module, Conv)]:
        if isinstance(block.norm, nn.BatchNorm2d):
            block.conv, block.norm = fuse_conv_bn_eval(block.conv, block.norm), nn.Identity()
    network.requires_grad_(False)


def load_frozen(network: Module, path: Path, device: torch.device) -> Module:
    with np.load(path) as arrays:
        network.load_state_dict({key: torch.tensor(arrays[key]) for key in arrays})
    freeze(network)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
