"""Turn a mesh into per-pixel maps."""

from functools import lru_cache

import cv2
import numpy as np
import torch

_SUBPIXEL_BITS = 4


def _fixed_point(points: np.ndarray, side_px: int) -> np.ndarray:
    return np.rint((points[..., :2] * side_px - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def polygons(loops: list[np.ndarray], side_px: int) -> np.ndarray:
    """A float matte of closed loops given in the unit square. A flat loop still leaves a line."""
    matte = np.zeros((side_px, side_px), np.uint8)
    for loop in loops:
        cv2.fillPoly(matte, [_fixed_point(loop, side_px)], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    return matte.astype(np.float32) / 255


def pixel_centres(height: int, width: int, device: torch.device) -> torch.Tensor:
    """H x W x 2 (x, y), in the unit square."""
    rows, columns = ((torch.arange(count, device=device) + 0.5) / count for count in (height, width))
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=2)


def interpolate(
    points: np.ndarray, triangles: np.ndarray, values: torch.Tensor, side_px: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Spread per-point `values` (points x C) over the visible triangles: C x side x side, and where any covers."""
    corners = points[triangles]
    edges = corners[:, 1:, :2] - corners[:, :1, :2]
    facing = np.flatnonzero(np.linalg.det(edges) > 1e-7)
    far_to_near = facing[np.argsort(-corners[facing, :, 2].sum(axis=1))]
    owner = np.zeros((side_px, side_px), np.uint16)
    for number, triangle in enumerate(_fixed_point(corners[far_to_near], side_px), 1):
        cv2.fillConvexPoly(owner, triangle, number, cv2.LINE_8, _SUBPIXEL_BITS)
    device = values.device
    to_weights = np.linalg.inv(np.concatenate([corners[far_to_near, :, :2], np.ones((len(facing), 3, 1))], axis=2))
    flat_owner = torch.as_tensor(owner.astype(np.int64), device=device).flatten()
    inside = flat_owner.nonzero()[:, 0]
    triangle_of = flat_owner[inside] - 1
    rows = torch.as_tensor(to_weights, dtype=torch.float32, device=device).index_select(0, triangle_of)
    at = pixel_centres(side_px, side_px, device).flatten(0, 1).index_select(0, inside)
    # Drawing spills over a triangle's edge, where a sliver's weights would explode.
    weights = (at[:, :1] * rows[:, 0] + at[:, 1:] * rows[:, 1] + rows[:, 2]).clamp(min=-0.15)
    weights /= weights.sum(dim=1, keepdim=True)
    at_corners = values[torch.as_tensor(triangles[far_to_near], device=device)].index_select(0, triangle_of)
    spread = values.new_zeros(side_px**2, values.shape[1])
    spread[inside] = (weights[..., None] * at_corners).sum(dim=1)
    return spread.T.reshape(-1, side_px, side_px), (flat_owner > 0).reshape(1, side_px, side_px).float()


@lru_cache(maxsize=256)
def _gaussian(inputs: int, outputs: int, sigma: float, device: torch.device) -> torch.Tensor:
    centres = [(torch.arange(count, device=device) + 0.5) / count for count in (outputs, inputs)]
    weights = (-0.5 * ((centres[0][:, None] - centres[1]) / sigma).square()).softmax(dim=1)
    return weights * (weights > 1e-12)  # denormal numbers are very slow


def blur(maps: torch.Tensor, sigma: float, side_px: int | None = None) -> torch.Tensor:
    """Gaussian blur of square maps, with `sigma` as a share of the side, and optionally to another size."""
    matrix = _gaussian(maps.shape[-1], side_px or maps.shape[-1], sigma, maps.device)
    return matrix @ maps @ matrix.T


def weighted_blur(maps: torch.Tensor, weights: torch.Tensor, sigma: float) -> torch.Tensor:
    """A blur that only reads where `weights` allows, and fills in the rest."""
    weights = weights + 1e-5
    return blur(maps * weights, sigma) / blur(weights, sigma)


def sample(maps: torch.Tensor, at: torch.Tensor) -> torch.Tensor:
    """C x h x w maps at H x W x 2 places in their unit square: C x H x W."""
    # grid_sample's gradient crashes the process at a place that is NaN, so the NaN is passed on beside it.
    grid = (at[None] * 2 - 1).nan_to_num(0.0, 0.0, 0.0)
    values = torch.nn.functional.grid_sample(maps[None], grid, padding_mode="border", align_corners=False)[0]
    return values + at.detach().sum() * 0
