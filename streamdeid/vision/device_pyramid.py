"""What `pyramid.py` does, for a batch of pictures on a GPU. Each is N x H x W x 3 RGB, in uint8."""

import torch
from torch.nn import functional

from streamdeid.vision.network import GRID_PX
from streamdeid.vision.pyramid import TOP_LEVEL_PX


def pyramid(pictures: torch.Tensor) -> list[torch.Tensor]:
    levels = [pictures]
    while min(levels[-1].shape[1:3]) > TOP_LEVEL_PX:
        half = _planes(halved(levels[-1]))
        height, width = (side // 3 for side in half.shape[2:])
        whole_thirds = half[..., : 3 * height, : 3 * width]
        levels.append(_bytes(functional.interpolate(whole_thirds, (2 * height, 2 * width), mode="bilinear")))
    return levels


def halved(pictures: torch.Tensor) -> torch.Tensor:
    return _bytes(functional.avg_pool2d(_planes(pictures), [min(2, side) for side in pictures.shape[1:3]]))


def padded_to_grid(pictures: torch.Tensor, level: int) -> torch.Tensor:
    below, beside = (-side % GRID_PX for side in pictures.shape[1:3])
    return functional.pad(pictures, (0, 0, 0, beside, 0, below), value=level)


def _planes(pictures: torch.Tensor) -> torch.Tensor:
    return pictures.permute(0, 3, 1, 2).float()


def _bytes(planes: torch.Tensor) -> torch.Tensor:
    """A half is rounded up, as OpenCV does."""
    return (planes + 0.5).byte().permute(0, 2, 3, 1)
