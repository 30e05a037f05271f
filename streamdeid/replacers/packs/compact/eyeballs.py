"""The stranger's own eyes. The real ones give only where the irises point and how brightly the whites are lit."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LUMA, TEXTURE_SPAN, Atlas
from streamdeid.replacers.packs.compact.morphable import EYE_STYLE_SIZE
from streamdeid.vision.mesh.fitting import Surroundings
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.mesh.topology import PARTS

_ATLAS_PX = 256
_IRIS_RADIUS = 0.0345 * TEXTURE_SPAN  # in window sides
# Over the white, from dark brown through hazel and green to blue.
_IRISES = np.array([[0.2, 0.15, 0.13], [0.33, 0.23, 0.17], [0.46, 0.37, 0.26], [0.46, 0.48, 0.41], [0.49, 0.54, 0.59]])
_SHUT_BETWEEN = 0.56, 0.72  # blink scores. An eye that looks down scores about 0.5
_RINGS, _OUTER_RADIUS = 64, 1.25
_GLINT = -0.22 - 0.25j  # from the iris's centre
_PINK = np.array([1.0, 0.74, 0.72], np.float32)


def band(side_px: int) -> tuple[slice, slice]:
    """The rows and columns of a texture that hold both eyes. Its side is a multiple of 16."""
    return slice(side_px // 4, side_px * 3 // 8), slice(side_px * 3 // 16, side_px * 13 // 16)


def sample_style(maleness: float, skin_level: float, random: np.random.Generator) -> np.ndarray:
    """The iris's lightness and size, and the lashes' weight, each from 0 to 1. Pale eyes go only with pale skin."""
    lightness, size, lashes = random.random(EYE_STYLE_SIZE)
    palest = np.interp(skin_level, (0.38, 0.52), (0.3, 1))
    return np.array([palest * lightness, size, 0.35 * lashes + 0.6 * (1 - maleness)])


def in_step(blinks: np.ndarray) -> np.ndarray:
    """Two eyes shut together, unless it is plainly a wink."""
    left, right = blinks.tolist()
    mean = (left + right) / 2
    return mean + (blinks - mean) * raster.ramp_of_one(abs(left - right), 0.25, 0.4)


def with_lids_shut(points_px: np.ndarray, blinks: np.ndarray) -> np.ndarray:
    """The teacher, and so the mesh, leaves a slit in a shut eye."""
    if max(blinks) <= _SHUT_BETWEEN[0]:
        return points_px
    loops, shut = np.array([PARTS["left_eye"], PARTS["right_eye"]]), points_px.copy()
    upper, lower = loops[:, :4:-1], loops[:, 1:4]
    shut[upper] += 0.6 * raster.ramp(blinks, *_SHUT_BETWEEN)[:, None, None] * (points_px[lower] - points_px[upper])
    return shut


@dataclass(frozen=True)
class Gaze:
    """For the picture's left eye and then its right."""

    places: np.ndarray  # 2 x texels, complex: each texel's place from the iris's centre, in usual iris radii
    whites: np.ndarray  # 2 x RGB, in [0, 1]
    blinks: np.ndarray


class Eyeballs:
    """They are drawn in the atlas, whose openings the lids squeeze. Each texel knows where that puts it."""

    def __init__(self, atlas: Atlas) -> None:
        x, y = (axis[band(_ATLAS_PX)] for axis in raster.pixel_centres(_ATLAS_PX))
        from_corner, below_lid, above_lid = atlas.eye_depths(x, y)
        self._opening = raster.ramp(np.minimum(below_lid, above_lid), -0.003, 0.003) * (from_corner > 0)
        outward = raster.ramp(np.abs(x - 0.5), 0.09, 0.2) * raster.ramp(from_corner, -0.014, 0.006)
        self._lashes = raster.ramp(below_lid, -0.005 - 0.009 * outward, -0.001) * raster.ramp(below_lid, 0.006, 0)
        self._lashes *= outward**0.5
        left = np.flatnonzero((self._opening > 0) & (x < 0.5))
        rows, columns = np.unravel_index(left, x.shape)
        self._texels = np.array([left, np.ravel_multi_index((rows, x.shape[1] - 1 - columns), x.shape)])

        corners, shares = (
            maps.reshape(3, -1)[:, self._texels]
            for maps in raster.barycentric(atlas.points, atlas.triangles, _ATLAS_PX, band(_ATLAS_PX))
        )
        self._corners, self._shares = corners, shares
        self._rgb_texels = np.add.outer(np.arange(3) * x.size, self._texels).ravel()
        self._looks, self._mattes = lru_cache(64)(self._new_looks), lru_cache(64)(self._new_mattes)
        from_corner, below_lid, inward = (maps.ravel()[left] for maps in (from_corner, below_lid, x))
        self._shade = (0.58 + 0.42 * raster.ramp(below_lid, -0.002, 0.026)) * (
            0.66 + 0.34 * raster.ramp(from_corner, 0, 0.04)
        )
        pinkness = raster.ramp(inward, inward.max() - 0.03, inward.max() - 0.008)
        self._tint = (1 + pinkness[:, None] * (_PINK - 1)).astype(np.float32)
        self._clear = raster.ramp(np.minimum(below_lid, above_lid.ravel()[left]), 0, 0.006) * (1 - pinkness) + 1e-3

    def gaze(
        self,
        surroundings: Surroundings,
        window: Window,
        points_px: np.ndarray,
        irises_px: np.ndarray,
        blinks: np.ndarray,
        facing: np.ndarray,
    ) -> Gaze:
        points = (points_px[:, :2] - surroundings.corner_px) @ (1, 1j)
        in_picture = (points.astype(np.complex64).take(self._corners) * self._shares).sum(axis=0)
        irises = (irises_px - surroundings.corner_px) @ (1, 1j)
        places = (in_picture - irises[:, None]) / (_IRIS_RADIUS * window.side_px * np.exp(1j * window.roll))
        places = (places.real / max(facing[2], 0.6) ** 0.7 + 1j * places.imag).astype(np.complex64)
        x, y = (np.ascontiguousarray(axis - 0.5) for axis in (in_picture.real, in_picture.imag))
        real = cv2.remap(surroundings.rgb, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) / np.float32(255)
        # The brighter texels count for more, since a mesh that is a little off takes in lashes.
        weights = self._clear * (raster.ramp(np.abs(places), 1, 1.25) + 1e-3) * (np.square(real @ LUMA) + 1e-4)
        whites = (weights[:, None] @ real)[:, 0] / (weights @ self._shade)[:, None]
        return Gaze(places, whites, blinks)

    def draw(self, gaze: Gaze, style: np.ndarray, colourfulness: float, softness: float, side_px: int) -> np.ndarray:
        """4 x rows x columns, over `band(side_px)`: RGB times alpha, and alpha."""
        by_radius, tint, showing, _ = self._looks(key := tuple(style.tolist()), round(colourfulness, 1))
        rings = (np.abs(gaze.places) * (_RINGS / _OUTER_RADIUS)).clip(max=_RINGS - 1).astype(np.intp)
        glint = 0.9 * np.exp(np.square(np.abs(gaze.places - _GLINT)) / -(0.17**2))
        layers, sigma = by_radius.take(rings, axis=1), max(softness, 0.42 / side_px)
        # The real whites were measured through the footage's blur, and these are blurred again.
        gains = [
            (1 + min(14 * sigma, 0.3)) * (1 - 0.45 * raster.ramp_of_one(blink, *_SHUT_BETWEEN)) for blink in gaze.blinks
        ]
        rgb = (
            (layers[:3] + layers[3] * tint + glint)
            * self._shade
            * (gaze.whites.T * gains).astype(np.float32)[..., None]
        )

        eyes = np.zeros(3 * self._opening.size, np.float32)
        eyes[self._rgb_texels] = (rgb.clip(max=1) * showing).ravel()
        lashes, alpha = self._mattes(key, sigma, side_px)
        lash_colour = (0.06 * (gaze.whites[0] + gaze.whites[1])).astype(np.float32)[:, None, None]
        return np.concatenate([self._softened(eyes, sigma, side_px) + lash_colour * lashes, alpha])

    def _softened(self, planes: np.ndarray, sigma: float, side_px: int) -> np.ndarray:
        shape = self._opening.shape
        down, across = (
            raster.gaussian(count, count * side_px // _ATLAS_PX, sigma * _ATLAS_PX / count) for count in shape
        )
        return down @ planes.reshape(-1, *shape) @ across.T

    def _new_mattes(self, style: tuple[float, ...], sigma: float, side_px: int) -> tuple[np.ndarray, np.ndarray]:
        """The lashes', and that of lashes and eyes together."""
        *_, showing, lashes = self._looks(style, 1.0)
        both = lashes.copy()
        both[self._texels] += showing
        return self._softened(lashes, sigma, side_px), self._softened(both, sigma, side_px)

    def _new_looks(self, style: tuple[float, ...], colourfulness: float) -> tuple[np.ndarray, ...]:
        """By radius, the iris's RGB and the white's share. By texel, the white's tint, its alpha and the lashes."""
        lightness, size, weight = style
        iris = np.array([np.interp(lightness, np.linspace(0, 1, len(_IRISES)), channel) for channel in _IRISES.T])
        iris, tint = (rgb + (1 - colourfulness) * ((rgb @ LUMA)[..., None] - rgb) for rgb in (iris, self._tint))
        radius = (np.arange(_RINGS) + 0.5) / _RINGS * _OUTER_RADIUS / (0.95 + 0.12 * size)
        rings = np.interp(radius, (0.28, 0.42, 0.7, 0.92), (0.3 - 0.15 * lightness, 0.85, 1.1, 0.72))
        covered, lashes = raster.ramp(radius, 1.1, 0.9), self._lashes.ravel() * (0.15 + 0.6 * weight)
        looks = (
            np.vstack([iris[:, None] * rings * covered, 1 - covered]),
            tint.T[:, None],
            (self._opening.ravel() * (1 - lashes))[self._texels],
            lashes,
        )
        return tuple(array.astype(np.float32) for array in looks)


@lru_cache(maxsize=1)
def eyeballs_of(atlas: Atlas) -> Eyeballs:
    """The observer and the skin share them, since they are slow to make."""
    return Eyeballs(atlas)
