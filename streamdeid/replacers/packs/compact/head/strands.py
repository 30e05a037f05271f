"""Grow a style's strands on the skull, in three dimensions."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from streamdeid.replacers.packs.compact.head.skull import CENTRE, RADII
from streamdeid.replacers.packs.compact.head.style import Style
from streamdeid.replacers.packs.compact.raster import ramp

MOST_STRANDS = 16_000
_GUIDES, _LOCKS = 800, 70  # the first strands lead the others: each guide a wisp, and the first of those a lock too
_STEPS = 14
_CROWN, _TIE = np.array([0.03, -0.48, 0.53], np.float32), np.array([0, -0.14, 0.7], np.float32)
# The hairline's y at each angle from the nose: forehead, temple, sideburn, over the ear and nape.
_HAIRLINE_DEGREES = (0, 20, 42, 54, 64, 72, 77, 85, 90, 106, 122, 150)
_BELOW_FOREHEAD = np.array([0, 0.005, 0.04, 0.12, 0.19, 0.26, 0.37, 0.37, 0.26, 0.27, 0.46, 0.55])
_RECEDES_BY = np.array([0.06, 0.08, 0.15, 0.12, 0.04, 0.02, 0, 0, 0, 0, 0, 0])
_CENTRE, _RADII = CENTRE[:, None], RADII[:, None]


@dataclass(frozen=True)
class Strands:
    points: np.ndarray  # 3 x strands x points along each
    thickness: np.ndarray  # strands x points, up to 1
    guide: np.ndarray  # the number of each strand's
    # Along the guides:
    tangents: np.ndarray
    normals: np.ndarray  # of the mass of hair
    shade: np.ndarray  # about 1
    sheen_shift: np.ndarray
    # For each strand:
    own_shade: np.ndarray
    greyness: np.ndarray
    length: float  # of the longer ones


def grow(style: Style, px_per_unit: int) -> Strands:
    """Enough strands of one pixel's width to cover the scalp. More pixels add strands to the same locks."""
    cut, random = style.cut, np.random.default_rng(style.seed)
    hangs = bool(cut.fall or cut.tied)
    length = 0.7 + cut.fall * 0.8 if hangs else max(cut.top, cut.volume)
    count = int(np.clip(px_per_unit * (4 / length + 8), _GUIDES, MOST_STRANDS))
    lock_noise, wisp_noise = (random.standard_normal((8, size), np.float32) for size in (_LOCKS, _GUIDES))
    roots, inset = _roots(style, random, count)
    own = random.standard_normal((8, count), np.float32)
    side = np.sign(roots[0] - style.parting * ramp(roots[2], 0.7, 0.3))
    apart = np.vstack([roots, 0.2 * min(cut.parted, 1) * side]).T
    wisp = cKDTree(apart[:_GUIDES]).query(apart)[1]
    lock = cKDTree(apart[:_LOCKS]).query(apart[:_GUIDES])[1]
    noise = 0.7 * lock_noise[:, lock] + 0.6 * wisp_noise

    on_scalp = _combed(style, roots[:, :_GUIDES], side[:_GUIDES], noise)
    normals = _outward(on_scalp.reshape(3, -1), hangs=hangs)[0].reshape(on_scalp.shape)
    arc = np.cumsum(_norm(np.diff(on_scalp, prepend=on_scalp[..., :1])), axis=1)
    guides = on_scalp + normals * _heights(style, on_scalp, arc, inset[:_GUIDES], noise[3])
    guides += (
        (0.8 if cut.fall else 0.25)
        * cut.clumping
        * ramp(np.linspace(0, 1, _STEPS + 1), 0, 0.8)
        * (guides[:, lock] - guides)
    )

    samples = int(np.clip(6 * length / cut.curl.length, 16 * min(3 * length, 1.5), 72)) + 3
    guides, normals, arc = (_resampled(values, samples) for values in (guides, normals, arc))
    tight = float(np.interp(cut.curl.length, (0.1, 0.35), (1, 0)))  # tight curls coil wisp by wisp, and waves together
    phase = arc * (2 * np.pi / cut.curl.length * (1 + 0.12 * noise[5, :, None]))
    phase += (1.1 * lock_noise[6, lock] + (0.3 + 1.5 * tight) * wisp_noise[6])[:, None]
    radius = cut.curl.radius * ramp(arc, 0, min(length / 2, 1.5 * cut.curl.length))
    across = np.cross(_unit(np.gradient(guides, axis=2)), normals, axis=0)
    guides += radius * (np.sin(phase) * across + np.cos(phase) * normals * 0.8)

    # Each strand follows its guide from its own root, drawing nearer to it and thinning out. A few stray.
    along, is_stray = np.linspace(0, 1, samples, dtype=np.float32), own[4, :, None] > 1.5
    points = guides.take(wisp, axis=1)
    points += (roots - roots[:, wisp])[..., None] * (1 - cut.clumping * ramp(along, 0, 0.7))
    wander = own[:3, :, None] * (0.003 + (0.08 * cut.volume + 0.006 * length) * (0.45 + 1.1 * is_stray))
    points += wander * np.sin(along * (2.2 + 1.2 * own[3, :, None]))
    thickness = (1 - 0.55 * is_stray) * ((1.05 - 0.1 * np.abs(own[6, :, None]) - along) * 3.5).clip(0, 1)
    thickness *= 0.35 + 0.65 * ramp(inset[:, None] + 0.25 * arc[wisp], -0.005, 0.035)

    shade = np.exp(0.1 * lock_noise[7, lock] + 0.12 * wisp_noise[7])[:, None] * (
        0.62 + 0.5 * ramp(arc, 0, min(0.7 * length, 0.3))
    )
    beside_neck = ramp(np.abs(guides[0]), 0.43, 0.27) * ramp(guides[1], -0.25, 0.1) * ramp(guides[2], 0.55, 0.4)
    shade *= 1 - 0.55 * beside_neck * ramp(guides[2], 0.1, 0.3)
    greyness = own[5] * 0.9 + 0.3 * wisp_noise[5, wisp] + 3 * np.abs(roots[0]) - 0.6
    return Strands(
        points,
        thickness.astype(np.float32),
        wisp,
        _unit(np.gradient(guides, axis=2)),
        normals,
        shade,
        0.08 * noise[4, :, None],
        np.exp(0.2 * own[7, :, None]),
        (style.grey_share + greyness * style.grey_share * (1 - style.grey_share)).clip(0, 1)[:, None],
        length,
    )


def _below_hairline(style: Style, points: np.ndarray) -> np.ndarray:
    x, y, z = points - _CENTRE
    degrees = np.degrees(np.abs(np.arctan2(x / RADII[0], -z / RADII[2])))
    line = style.hairline + _BELOW_FOREHEAD - style.receding * _RECEDES_BY
    return (y + CENTRE[1] - np.interp(degrees, _HAIRLINE_DEGREES, line)).astype(np.float32)


def _roots(style: Style, random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Places on the scalp, thinning towards the hairline, and how far inside that each is."""
    draws = random.spawn(1)[0].standard_normal((3 * count, 4), np.float32).T
    places = _CENTRE + _RADII * _unit(draws[:3] - np.array([[0], [0.3], [0.35]], np.float32))  # most where they show
    ragged = 0.005 * np.sin(45 * places[0] + style.seed) + 0.004 * np.sin(110 * (places[0] + places[1]))
    inset = ragged - _below_hairline(style, places)
    kept = np.flatnonzero(inset > 0.009 * draws[3])[:count]
    return places[:, kept], inset[kept]


def _combed(style: Style, roots: np.ndarray, side: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Each strand's path over the scalp, and down from it."""
    cut, hangs = style.cut, bool(style.cut.fall or style.cut.tied)
    on_top, in_front = ramp(roots[1], -0.27, -0.43), ramp(roots[2], 0.45, 0.1)
    is_fringe = (cut.fringe > 0.1) & (roots[2] < 0.13) & (np.abs(roots[0]) < 0.19) if hangs else np.True_
    lengths = cut.sides + (cut.top - cut.sides) * on_top
    end_y = (cut.fall or 0.45) - 0.08 * np.abs(noise[2] + 0.8) - 0.1 * cut.fall * in_front + 0.15
    if hangs:
        lengths = np.where(is_fringe, 0.35, end_y - roots[1] + 0.22 * on_top + cut.tied * (0.75 - roots[2]))
    step = (lengths * np.exp(0.12 * noise[2] * (not hangs)) / _STEPS).astype(np.float32)
    away = -np.sign(style.parting)
    point, path = roots, [roots]
    for index in range(_STEPS):
        x, y, z = point
        high = ramp(y, -0.15, -0.45)
        push = 0.5 * _unit(point - _CROWN[:, None]) * (1 - in_front * (cut.swept_back > 0)) * high
        push += cut.mess * noise[:3] * np.float32(np.cos(index * 0.35))
        push[0] += high * (cut.parted * side * ~(is_fringe & hangs) + cut.swept_aside * away * on_top)
        push[1] += 0.15 + 1.2 * (1 - high) - cut.swept_back * in_front * high * (cut.swept_back > 0) * 0.6
        push[2] += cut.swept_back * high + (0 if hangs else 0.7 * (1 - high))
        below = _below_hairline(style, point)
        if hangs:
            # Long hair is kept off the face, and falls beside it.
            in_the_way = ramp(below - cut.fringe, -0.05, 0.02) * ramp(z, 0.2, 0.1) * ~is_fringe
            push += 3 * in_the_way * np.array([side, 0 * side, np.abs(x) * 3])
            push += 4 * cut.tied * _unit(_TIE[:, None] - point) * (z < _TIE[2] - 0.035)
        outward, _ = _outward(point, hangs=hangs)
        is_cut = is_fringe & (
            (below > cut.fringe * (1 + 0.25 * noise[1]) * ramp(z, 0.3, 0.05)) | (y > -0.25) & (z < 0.1)
        )
        point = point + _unit(push - outward * (push * outward).sum(axis=0)) * (step * ~is_cut)
        path.append(point := _outward(point, hangs=hangs)[1])
    return np.stack(path, axis=-1).astype(np.float32)


def _outward(point: np.ndarray, *, hangs: bool) -> tuple[np.ndarray, np.ndarray]:
    """The scalp's normal, and the nearest place on it. For hair that hangs, it goes straight down from its widest."""
    scaled = (point - _CENTRE) / _RADII
    drop = np.zeros_like(scaled)
    drop[1] = scaled[1].clip(min=0) * hangs
    on_sphere = _unit(scaled - drop)
    return _unit(on_sphere / _RADII), _CENTRE + _RADII * (on_sphere + drop)


def _heights(style: Style, path: np.ndarray, arc: np.ndarray, inset: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """How far each point stands off the scalp. A strand lies over those that are rooted further along its way."""
    cut, y = style.cut, path[1]
    volume = cut.volume * (1 + 0.13 * noise[:, None])
    if cut.fall or cut.tied:
        spread = 1 + 0.6 * ramp(y, -0.3, 0.2) * bool(cut.fall)
        tucked = 0.075 * ramp(y, -0.05, 0.4) * (1 - 0.5 * noise[:, None])  # in, under the jaw
        return (
            0.004
            + volume
            * spread
            * (1 - np.exp(-arc / (0.06 + 1.5 * cut.volume)))
            * (0.65 + 0.35 * ramp(inset, 0, 0.15))[:, None]
            - tucked
        )
    full = (cut.sides + (cut.top - cut.sides) * ramp(y, -0.25, -0.48)) / cut.top * (0.5 + 0.5 * ramp(y, -0.1, -0.3))
    risen = np.sin(1.7 * (arc / (arc[:, -1:] + 1e-3)) ** 0.75) * (arc[:, -1:] / cut.sides).clip(max=1)
    return 0.003 + volume * full * risen * (0.6 + 0.4 * ramp(inset, 0, 0.06))[:, None]


def _resampled(values: np.ndarray, samples: int) -> np.ndarray:
    """Smoothly, along the last axis."""
    places = np.linspace(0, _STEPS, samples)[None] - np.arange(_STEPS + 1)[:, None]
    weights = np.exp(-np.square(places / 0.75))
    weights[[0, -1]] *= 2
    return values.astype(np.float32) @ (weights / weights.sum(axis=0)).round(6).astype(np.float32)


def _norm(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("i...,i...->...", vectors, vectors))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (_norm(vectors) + 1e-7)
