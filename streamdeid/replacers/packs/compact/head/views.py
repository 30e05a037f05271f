"""Draw the strands from one direction. A frame then only has to bend such a view a little."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.replacers.packs.compact.head import skull
from streamdeid.replacers.packs.compact.head.strands import Strands
from streamdeid.replacers.packs.compact.head.style import Cut
from streamdeid.replacers.packs.compact.raster import pixel_centres, ramp

SHADE_LEVELS = 100  # a shade of 1, as a byte
_KEY_LIGHT = np.array([-0.15, -0.6, -0.78], np.float32)
_HALFWAY = np.array([-0.08, -0.36, -0.93], np.float32)  # between that light and the camera
_DEPTH_LEVELS, _FURTHEST = 8000, 2.0
_SHADOWS = (0.007, 12, 0.02), (0.04, 6, 0.07)  # between strands and between locks: width, gain and greatest depth
_COARSE_PX, _MARGIN, _DOTS_PER_PX = 40, 0.04, 0.85
_WIDEST_PARTING, _PARTING_SHADOW = 0.06, 0.4
_GAP_WEIGHT, _GAP_SHADE = 0.02, 0.55
_OPACITY = 0.23  # of one strand, in one pixel of a view


@dataclass(frozen=True)
class View:
    layers: np.ndarray  # H x W x 4 bytes: the hair's colour, white, its cover, and its cover in front of the skin
    depth: np.ndarray  # small and smooth
    corner: np.ndarray  # x and y, in the camera's axes
    size: np.ndarray
    turned: np.ndarray  # from the head's axes to the camera's


def render(strands: Strands, cut: Cut, turned: np.ndarray, px_per_unit: int) -> View:
    """Strands are one pixel wide at `px_per_unit`, and the view has half as many pixels."""
    x, y, z = np.tensordot(turned, strands.points, 1)
    corner = np.array([x.min(), y.min()]) - _MARGIN
    width, height = np.ceil((np.array([x.max(), y.max()]) + _MARGIN - corner) * px_per_unit / 2).astype(int).tolist()
    size = np.array([width, height]) * 2 / px_per_unit
    places = pixel_centres(2 * _COARSE_PX) * size[:, None, None] + corner[:, None, None]
    skin_depth = skull.skin_depth(turned, *places.astype(np.float32))
    x, y = (x - float(corner[0])) * px_per_unit, (y - float(corner[1])) * px_per_unit
    behind_skin = z - cv2.remap(skin_depth, x * (_COARSE_PX / width), y * (_COARSE_PX / height), cv2.INTER_NEAREST)

    colour, white = (_bytes(layer * SHADE_LEVELS).astype(np.int32) for layer in _lit(strands, turned, cut.curl.gloss))
    # With nearness in the high bits, the largest number that falls on a pixel is the nearest strand's.
    keys = ((_FURTHEST - z) * _DEPTH_LEVELS).astype(np.int32) << 16 | white << 8 | colour
    length_px = cut.length * px_per_unit
    dots = max(int(_DOTS_PER_PX * length_px), x.shape[1]), len(x)
    columns, rows = (cv2.resize(axis, dots).astype(np.int32).ravel() for axis in (x, y))
    keys, to_front, thickness = (
        cv2.resize(values, dots, interpolation=cv2.INTER_NEAREST).ravel()
        for values in (keys, (behind_skin < 0.03) * np.int32(height * width), strands.thickness)
    )
    nearest = np.zeros((2 * height, 2 * width), np.int32)
    np.maximum.at(nearest.ravel(), rows * (2 * width) + columns, keys)
    masses = np.zeros((2, height, width), np.float32)  # behind the skin, and in front of it
    np.add.at(masses.ravel(), (rows >> 1) * width + (columns >> 1) + to_front, thickness)
    behind, in_front = (cv2.GaussianBlur(mass, (0, 0), 0.55) * (_OPACITY * length_px / dots[0]) for mass in masses)
    cover, in_front = 1 - np.exp(-behind - in_front), 1 - np.exp(-in_front)

    colour, white, depth = _surface(nearest, cover, px_per_unit / 2)
    if cut.parted:
        cover, in_front = _with_parting_closed(cover, in_front, float(corner[1]), px_per_unit / 2)
    layers = cv2.merge([_bytes(layer) for layer in (colour, white, cover * 255, in_front * 255)])
    return View(layers, _smooth_depth(depth, in_front, skin_depth), corner, size, turned)


def _with_parting_closed(
    cover: np.ndarray, in_front: np.ndarray, top: float, px_per_unit: float
) -> tuple[np.ndarray, np.ndarray]:
    """It leaves no notch in the outline, and its scalp lies in shadow."""
    across = np.ones((1, round(_WIDEST_PARTING * px_per_unit) | 1), np.uint8)
    on_top = ramp(top + np.arange(len(cover), dtype=np.float32)[:, None] / px_per_unit, -0.2, -0.3)
    closed, shadow = (cv2.morphologyEx(layer, cv2.MORPH_CLOSE, across) * on_top for layer in (cover, in_front))
    return np.maximum(cover, closed), in_front + _PARTING_SHADOW * (shadow - in_front).clip(min=0)


def _surface(keys: np.ndarray, cover: np.ndarray, px_per_unit: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The colour, white and depth of the nearest strands. What lies deeper than the hair round it is in shadow."""
    *sums, drawn = (
        cv2.resize(layer.astype(np.float32), cover.shape[::-1], interpolation=cv2.INTER_AREA)
        for layer in (keys & 255, keys >> 8 & 255, keys >> 16, keys > 0)
    )
    # A gap between strands shows hair in shadow.
    colour, white = (
        _averaged(layer + _GAP_WEIGHT * _GAP_SHADE * layer.sum() / drawn.sum(), drawn + _GAP_WEIGHT, 0.45)
        for layer in sums[:2]
    )
    depth = _FURTHEST - _averaged(sums[2], drawn, 0.45) / _DEPTH_LEVELS
    sunk = sum(
        gain * (depth - _averaged(depth * drawn, drawn, sigma * px_per_unit)).clip(-0.2 * deepest, deepest)
        for sigma, gain, deepest in _SHADOWS
    )
    light = np.exp(-sunk * cover)
    return colour * light, white * light, depth


def _lit(strands: Strands, turned: np.ndarray, gloss: float) -> tuple[np.ndarray, np.ndarray]:
    """How much of the hair's own colour each point shows, and how much white, after Kajiya and Kay (1989)."""
    guides = strands.guides
    to_light, facing = np.tensordot(np.array([_KEY_LIGHT, (0, 0, -1)], np.float32) @ turned, guides.normals, 1)
    slant = np.tensordot(_HALFWAY @ turned, guides.tangents, 1) + guides.sheen_shift
    lit = ramp(to_light, -0.4, 1.1)
    diffuse = guides.shade * (0.45 + 0.55 * lit) * (0.5 + 0.5 * ramp(facing, -0.6, 0))
    sheen = gloss * guides.shade * (0.2 + 0.8 * lit) * (facing > 0) / (1 + np.square(slant / 0.2)) ** 2
    diffuse, sheen = diffuse[strands.guide] * strands.shade, sheen[strands.guide] * strands.shade**2
    colour = diffuse * (1 + 0.2 * sheen) * (1 - strands.greyness)
    return colour, 0.12 * sheen + diffuse * (0.015 + 0.62 * strands.greyness)


def _averaged(weighted: np.ndarray, weights: np.ndarray, sigma_px: float) -> np.ndarray:
    """Also a little way beyond the hair, so that its edge is not read darker."""
    size = (2 * int(2 * sigma_px) + 3,) * 2
    return cv2.GaussianBlur(weighted, size, sigma_px) / (cv2.GaussianBlur(weights, size, sigma_px) + 1e-6)


def _smooth_depth(hair: np.ndarray, in_front: np.ndarray, skin: np.ndarray) -> np.ndarray:
    weighted, weights, skin = (
        cv2.resize(layer, (_COARSE_PX, _COARSE_PX), interpolation=cv2.INTER_AREA)
        for layer in (hair * in_front, in_front, skin)
    )
    return _averaged(weighted + 0.02 * skin, weights + 0.02, 1.0)


def _bytes(values: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(values)
