"""Where on the skull hair grows. Points are 3 x any shape."""

import numpy as np

from streamdeid.replacers.packs.compact.head.skull import CENTRE, RADII
from streamdeid.replacers.packs.compact.head.style import Style

# The hairline at each angle from the nose: forehead, temple, sideburn, over the ear and nape.
_DEGREES = (0, 20, 42, 54, 64, 72, 77, 85, 90, 106, 122, 150)
_BELOW_FOREHEAD = np.array([0, 0.005, 0.04, 0.12, 0.19, 0.26, 0.37, 0.37, 0.26, 0.27, 0.46, 0.55])
_RECEDES_BY = np.array([0.06, 0.08, 0.15, 0.12, 0.04, 0.02, 0, 0, 0, 0, 0, 0])
_CENTRE, _RADII = CENTRE[:, None], RADII[:, None]
_TOWARDS_CAMERA = np.array([[0], [-0.3], [-0.35]], np.float32)  # most strands are put where they show


def below_hairline(style: Style, points: np.ndarray) -> np.ndarray:
    x, y, z = points
    degrees = np.degrees(np.abs(np.arctan2(x / RADII[0], (CENTRE[2] - z) / RADII[2])))
    line = style.hairline + _BELOW_FOREHEAD - style.receding * _RECEDES_BY
    return (y - np.interp(degrees, _DEGREES, line)).astype(np.float32)


def sample_roots(style: Style, random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Places on the scalp, and how far inside the hairline each is. A larger count begins with the same ones."""
    draws = random.standard_normal((3 * count, 4), np.float32).T
    places = _CENTRE + _RADII * unit(draws[:3] + _TOWARDS_CAMERA)
    ragged = 0.005 * np.sin(45 * places[0] + style.seed % 7) + 0.004 * np.sin(110 * (places[0] + places[1]))
    inset = ragged - below_hairline(style, places)
    kept = np.flatnonzero(inset > 0.009 * draws[3])[:count]
    return places[:, kept], inset[kept]


def nearest(points: np.ndarray, *, hangs: bool) -> tuple[np.ndarray, np.ndarray]:
    """The nearest places on the scalp, and its normals. For hair that hangs, it goes straight down from its widest."""
    scaled = (points.reshape(3, -1) - _CENTRE) / _RADII
    drop = np.zeros_like(scaled)
    drop[1] = scaled[1].clip(min=0) * hangs
    on_sphere = unit(scaled - drop)
    return (_CENTRE + _RADII * (on_sphere + drop)).reshape(points.shape), unit(on_sphere / _RADII).reshape(points.shape)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=0) + 1e-7)
