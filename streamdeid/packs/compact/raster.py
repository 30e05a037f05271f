"""Small square maps in NumPy, C x side x side: drawn from a mesh, and blurred."""

from functools import lru_cache

import cv2
import numpy as np

_SUBPIXEL_BITS = 4


def _fixed_point(points: np.ndarray, side_px: int) -> np.ndarray:
    return np.rint((points[..., :2] * side_px - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def polygons(loops: list[np.ndarray], side_px: int) -> np.ndarray:
    """A float matte of closed loops given in the unit square. A flat loop still leaves a line."""
    matte = np.zeros((side_px, side_px), np.uint8)
    for loop in loops:
        cv2.fillPoly(matte, [_fixed_point(loop, side_px)], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    return matte * np.float32(1 / 255)


@lru_cache(maxsize=16)
def pixel_centres(side_px: int) -> np.ndarray:
    """2 x side x side (x, y), in the unit square."""
    return (np.indices((side_px, side_px), np.float32)[::-1] + 0.5) / side_px


def signed_areas(corners: np.ndarray) -> np.ndarray:
    """Of triangles x 3 x 2 corners. A triangle that faces away has a negative one."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def _owners(points: np.ndarray, triangles: np.ndarray, side_px: int) -> tuple[np.ndarray, np.ndarray]:
    """The triangles that face the camera, and per pixel the number, from 1, of the nearest."""
    facing = triangles[signed_areas(points[triangles]) > 1e-7]
    far_to_near = facing[np.argsort(-points[facing, 2].sum(axis=1))]
    owner = np.zeros((side_px, side_px), np.uint16)
    for number, triangle in enumerate(_fixed_point(points[far_to_near], side_px), 1):
        cv2.fillConvexPoly(owner, triangle, number, cv2.LINE_8, _SUBPIXEL_BITS)
    return far_to_near, owner.astype(np.intp)


def barycentric(points: np.ndarray, triangles: np.ndarray, side_px: int) -> tuple[np.ndarray, np.ndarray]:
    """3 x side x side: the points between which each pixel lies, and their shares. Outside the mesh those are 0."""
    visible, owner = _owners(points, triangles, side_px)
    inverses = np.linalg.inv(np.dstack([points[visible, :2], np.ones((len(visible), 3))]))
    (x, y), (per_x, per_y, constant) = pixel_centres(side_px), inverses[owner - 1].transpose(2, 3, 0, 1)
    shares = (per_x * x + per_y * y + constant).clip(min=-0.05)
    return visible[owner - 1].transpose(2, 0, 1).copy(), (shares / shares.sum(axis=0) * (owner > 0)).astype(
        np.float32, "C"
    )


def interpolate(
    points: np.ndarray, triangles: np.ndarray, values: np.ndarray, side_px: int
) -> tuple[np.ndarray, np.ndarray]:
    """Spread per-point `values` (points x C) over the visible triangles. The second map is where any covers."""
    visible, owner = _owners(points, triangles, side_px)
    corners, at_corners = points[visible], values[visible]
    corners[..., 2] = 1
    # Drawing spills over a triangle's edge, where a sliver's plane would run wild, so each has bounds.
    bounds = np.stack([at_corners.min(axis=1) - 0.02, at_corners.max(axis=1) + 0.02], axis=1)
    table = np.zeros((5, values.shape[1], len(corners) + 1), np.float32)
    table[..., 1:] = np.concatenate([np.linalg.solve(corners, at_corners), bounds], axis=1).transpose(1, 2, 0)
    per_x, per_y, constant, least, most = table.take(owner, axis=2)
    x, y = pixel_centres(side_px)
    return np.minimum(np.maximum(per_x * x + per_y * y + constant, least), most), (owner > 0).astype(np.float32)


@lru_cache(maxsize=256)
def gaussian(inputs: int, outputs: int, sigma: float) -> np.ndarray:
    """Outputs x inputs: blurs and resizes one axis, with `sigma` as a share of its length."""
    new, old = ((np.arange(count) + 0.5) / count for count in (outputs, inputs))
    exponent = np.square((new[:, None] - old) / sigma) / 2
    weights = np.exp(exponent.min(axis=1, keepdims=True) - exponent)
    weights[weights < 1e-10] = 0  # denormal numbers are very slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def blur(maps: np.ndarray, sigma: float, side_px: int | None = None) -> np.ndarray:
    matrix = gaussian(maps.shape[-1], side_px or maps.shape[-1], sigma)
    return matrix @ maps @ matrix.T


def weighted_blur(maps: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """A blur that only reads where `weights` allows, and fills in the rest."""
    weights = weights + 1e-5
    return blur(maps * weights, sigma) / blur(weights, sigma)


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """A smooth step from 0 at `low` to 1 at `high`."""
    share = ((values - low) / (high - low)).clip(0, 1)
    return share * share * (3 - 2 * share)
