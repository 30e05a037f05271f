"""Make a generated head sit on a real neck, before a real background. Pictures are N x 3 x S x S RGB in [0, 1]."""

import cv2
import torch
from torch.nn import functional

from streamdeid.core.patches import DevicePatch
from streamdeid.replacers.packs.paper.mattes import MARGIN, MARGIN_CELLS, SQUARE_CELLS
from streamdeid.replacers.packs.paper.observation import PaperObservation

SEAM_SIGMA_CELLS = 3.0


def colour_matched(generated: torch.Tensor, real: torch.Tensor, mattes: torch.Tensor) -> torch.Tensor:
    """In the footage's colours.

    From the real face it takes four numbers: its mean colour and how colourful it is. The seam takes more, but only
    from outside the head.
    """
    head, face = _over_square(mattes).split(1, dim=1)
    small, real = (functional.adaptive_avg_pool2d(pictures, SQUARE_CELLS) for pictures in (generated, real))
    real_colour, own_colour = (_mean(_chroma(p).abs().sum(dim=1, keepdim=True), face) for p in (real, small))
    excess = (1 - real_colour / (own_colour + 1e-6)).clamp(min=0)
    generated, small = (pictures - excess * _chroma(pictures) for pictures in (generated, small))
    tone, outside = _mean(real - small, face), 1 - head
    seam = _blur((real - small - tone) * outside) / (_blur(outside) + 0.02) * (1 - face)
    return generated + functional.interpolate(tone + seam, generated.shape[-1], mode="bilinear")


def composite(new: torch.Tensor, real: torch.Tensor, mattes: torch.Tensor, opacity: float) -> torch.Tensor:
    """The square as it will look once `patch` has been pasted."""
    alpha = functional.interpolate(_over_square(mattes)[:, :1], new.shape[-1], mode="bilinear")
    return real.lerp(new, alpha * opacity)


def patch(new: torch.Tensor, seen: PaperObservation, opacity: float) -> DevicePatch:
    """One head, 3 x S x S, on the frame's pixels."""
    left, top, right, bottom = seen.box_px
    to_square = new.new_tensor(cv2.invertAffineTransform(seen.square.to_picture - [[0, 0, left], [0, 0, top]]))
    x, y = (torch.arange(count, device=new.device) + 0.5 for count in (right - left, bottom - top))
    grid = 2 * (x[:, None] * to_square[:, 0] + y[:, None, None] * to_square[:, 1] + to_square[:, 2])[None] - 1
    side_px = min(new.shape[-1], round(seen.square.side_px))
    shrunk = functional.interpolate(new[None], side_px, mode="bilinear", antialias=True)
    rgb = functional.grid_sample(shrunk, grid, padding_mode="border", align_corners=False)[0]
    mattes = functional.grid_sample(seen.mattes[None], grid / (1 + 2 * MARGIN), align_corners=False)[0] * opacity
    if not rgb.isfinite().all():
        raise ValueError("the render holds values that are not numbers")
    return DevicePatch(left, top, torch.cat([rgb.clamp(0, 1), mattes]))


def _over_square(mattes: torch.Tensor) -> torch.Tensor:
    return mattes[..., MARGIN_CELLS:-MARGIN_CELLS, MARGIN_CELLS:-MARGIN_CELLS]


def _chroma(pictures: torch.Tensor) -> torch.Tensor:
    return pictures - pictures.mean(dim=1, keepdim=True)


def _mean(maps: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return (maps * weight).sum(dim=(2, 3), keepdim=True) / weight.sum(dim=(2, 3), keepdim=True)


def _blur(maps: torch.Tensor) -> torch.Tensor:
    cells = torch.arange(SQUARE_CELLS, device=maps.device)
    gaussian = (-0.5 * ((cells - cells[:, None]) / SEAM_SIGMA_CELLS).square()).softmax(dim=1)
    return gaussian @ maps @ gaussian.T
