"""Small square maps in NumPy, C x side x side: drawn from a mesh, and blurred."""

from functools import lru_cache

import cv2
import numpy as np

MOST_TRIANGLES = 255  # a pixel's triangle is a byte, which OpenCV looks up several times as fast as NumPy
_SUBPIXEL_BITS = 4
Box = tuple[slice, slice]  # rows and columns
WHOLE = slice(None), slice(None)


def polygons(loops: list[np.ndarray], side_px: int, rows: slice = slice(None)) -> np.ndarray:
    """A float matte of closed loops given in the unit square. A flat loop still leaves a line."""
    matte = np.zeros((side_px, side_px), np.uint8)
    for loop in loops:
        fixed_point = np.rint((loop[:, :2] * side_px - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(matte, [fixed_point], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    return matte[rows] * np.float32(1 / 255)


@lru_cache(maxsize=16)
def pixel_centres(side_px: int) -> np.ndarray:
    """2 x side x side (x, y), in the unit square."""
    return (np.indices((side_px, side_px), np.float32)[::-1] + 0.5) / side_px


def box_round(matte: np.ndarray) -> Box:
    """The rows and columns outside which it is zero."""
    left, top, width, height = cv2.boundingRect((matte != 0).view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def signed_areas(corners: np.ndarray) -> np.ndarray:
    """Of triangles x 3 x 2 corners. A triangle that faces away has a negative one."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def _rasterised(points: np.ndarray, triangles: np.ndarray, side_px: int) -> tuple[np.ndarray, ...]:
    """The triangles that face the camera, their planes, and per pixel the number, from 1, of the nearest.

    `planes[:, corner, triangle] @ (column, row, 1)` is that corner's share of a pixel. All rows of all triangles
    are filled at once, since a call for each would hand the interpreter's lock round hundreds of times a face.
    """
    x, y, z = points.T.take(triangles.T, axis=1)  # corners x triangles
    (facing,) = ((x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0]) > 2e-7).nonzero()
    order = facing[(-z.sum(axis=0)[facing]).argsort()]
    visible = triangles.take(order, axis=0)
    around = points[:, :2].T.take(visible.T[[0, 1, 2, 0, 1]], axis=1) * side_px - 0.5
    y, (x1, y1), (x2, y2) = around[1, :3], around[:, 1:4], around[:, 2:]
    planes = np.array([y1 - y2, x2 - x1, x1 * y2 - x2 * y1])
    planes /= planes[2].sum(axis=0)

    triangle, row = _runs(y.min(axis=0), y.max(axis=0), side_px)
    per_column, per_row, constant = planes.take(triangle, axis=2)
    edges = (per_row * row + constant + 1e-6) / -np.where(per_column, per_column, 1e-12)
    first, last = np.where(per_column >= 0, edges, -1).max(axis=0), np.where(per_column < 0, edges, side_px).min(axis=0)
    span, column = _runs(first, last, side_px)
    owner = np.zeros(side_px * side_px, np.min_scalar_type(len(visible)))
    owner[(row * side_px).take(span) + column] = triangle.take(span) + 1  # the last written, so the nearest, stays
    return visible, planes, owner.reshape(side_px, side_px)


def _runs(lows: np.ndarray, highs: np.ndarray, side_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Every pixel number that lies between a pair of bounds, and which pair that is."""
    firsts = np.ceil(lows).clip(0, side_px).astype(np.intp)
    counts = np.maximum(np.floor(highs).clip(-1, side_px - 1).astype(np.intp) - firsts + 1, 0)
    pairs = np.arange(len(counts)).repeat(counts)
    return pairs, np.arange(len(pairs)) + (firsts + counts - counts.cumsum()).take(pairs)


def barycentric(
    points: np.ndarray, triangles: np.ndarray, side_px: int, box: Box = WHOLE
) -> tuple[np.ndarray, np.ndarray]:
    """3 maps each, of `box`: the points between which a pixel lies, and their shares. Past the rim there are none."""
    visible, planes, owner = _rasterised(points, triangles, side_px)
    owner = np.where(owner, owner, cv2.dilate(owner, np.ones((3, 3))))[box].astype(int)
    (row, column), (per_column, per_row, constant) = np.indices((side_px, side_px))[:, *box], planes[..., owner - 1]
    shares = (per_column * column + per_row * row + constant).clip(min=-0.05)
    return visible.T[:, owner - 1].copy(), (shares / shares.sum(axis=0) * (owner > 0)).astype(np.float32, "C")


def interpolate(
    points: np.ndarray, triangles: np.ndarray, values: np.ndarray, side_px: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """Spread per-point `values` (points x C) over the visible triangles. The second map is where any covers."""
    visible, planes, owner = _rasterised(points, triangles, side_px)
    table = np.zeros((3, values.shape[1], MOST_TRIANGLES + 1), np.float32)
    table[..., 1 : len(visible) + 1] = np.einsum("pct,vct->pvt", planes, values.T.take(visible.T, axis=1))
    columns, rows = _pixel_numbers(side_px)
    spread = []
    for per_column, per_row, constant in table.swapaxes(0, 1):
        spread.append(plane := cv2.LUT(owner, constant))
        cv2.accumulateProduct(cv2.LUT(owner, per_column), columns, plane)
        cv2.accumulateProduct(cv2.LUT(owner, per_row), rows, plane)
    return spread, (owner > 0).astype(np.float32)


@lru_cache(maxsize=16)
def _pixel_numbers(side_px: int) -> np.ndarray:
    return np.indices((side_px, side_px), np.float32)[::-1]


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


def ramp_of_one(value: float, low: float, high: float) -> float:
    """`ramp`, without NumPy's overhead."""
    share = min(max(float(value - low) / (high - low), 0.0), 1.0)
    return share * share * (3 - 2 * share)


def over(below: np.ndarray, above: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """Of two pictures in bytes, H x W x C. In half the time of cv2.blendLinear, and within 1.5 levels."""
    levels = cv2.merge([cv2.convertScaleAbs(opacity, alpha=255)] * below.shape[2])
    return cv2.add(
        cv2.multiply(above, levels, scale=1 / 255), cv2.multiply(below, cv2.bitwise_not(levels), scale=1 / 255)
    )
