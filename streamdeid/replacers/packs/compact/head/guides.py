"""Comb, lift and curl the few strands that all the others follow. Paths are 3 x guides x points along each."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.replacers.packs.compact.head import scalp
from streamdeid.replacers.packs.compact.head.style import Cut, Style
from streamdeid.replacers.packs.compact.raster import ramp

GUIDES, _LOCKS = 800, 70  # the first guides each lead a lock
_STEPS = 14
_CROWN, _TIE = np.array([[0.03], [-0.48], [0.53]], np.float32), np.array([[0], [-0.14], [0.7]], np.float32)
_ABOVE_BROWS = -0.25
_DIPS_PER_UNIT = 9  # in radians


@dataclass(frozen=True)
class Guides:
    paths: np.ndarray
    tangents: np.ndarray
    normals: np.ndarray  # of the mass of hair
    arcs: np.ndarray  # guides x points: the way from the root
    shade: np.ndarray  # likewise, about 1
    sheen_shift: np.ndarray  # likewise


def leaders(style: Style, roots: np.ndarray, count: int) -> np.ndarray:
    """For each root, the nearest of the first `count` that is on its side of the parting and of the fringe."""

    apart = np.vstack([roots, 0.2 * min(style.cut.parted, 1) * _side(style, roots), _is_fringe(style.cut, roots)]).T
    apart = np.ascontiguousarray(apart, np.float32)
    return cv2.batchDistance(apart, apart[:count], cv2.CV_32F, K=1)[1][:, 0]


def groom(style: Style, roots: np.ndarray, inset: np.ndarray, random: np.random.Generator) -> Guides:
    cut, lock = style.cut, leaders(style, roots, _LOCKS)
    of_lock, own = random.standard_normal((2, 8, len(lock)), np.float32)
    of_lock = of_lock[:, lock]
    noise = 0.7 * of_lock + 0.6 * own
    on_scalp = _combed(style, roots, noise[:3], noise[3])
    normals = scalp.nearest(on_scalp, hangs=cut.hangs)[1]
    arcs = np.linalg.norm(np.diff(on_scalp, prepend=on_scalp[..., :1]), axis=0).cumsum(axis=1)
    heights = _long_heights if cut.hangs else _short_heights
    paths = on_scalp + normals * heights(cut, on_scalp, arcs, inset[:, None], noise[4, :, None])
    paths += (
        (0.7 if cut.fall else 0.3) * cut.clumping * ramp(arcs, 0.05, 0.8 * cut.length + 0.1) * (paths[:, lock] - paths)
    )

    samples = int(np.clip(6 * cut.length / cut.curl.length, 16 * min(3 * cut.length, 1.5), 72)) + 3
    paths, normals, arcs = (_resampled(values, samples) for values in (paths, normals, arcs))
    # Tight curls coil wisp by wisp, and waves together.
    phases = 1.1 * of_lock[5] + float(np.interp(cut.curl.length, (0.1, 0.35), (1.8, 0.3))) * own[5]
    phases = phases[:, None] + arcs * (2 * np.pi / cut.curl.length) * (1 + 0.12 * noise[6, :, None])
    across = np.cross(_tangents(paths), normals, axis=0)
    radius = cut.curl.radius * ramp(arcs, 0, min(cut.length / 2, 1.5 * cut.curl.length))
    paths += radius * (np.sin(phases) * across + 0.8 * np.cos(phases) * normals)
    # A lock dips under its neighbours and comes out again, which breaks up the sheen.
    dipping = np.sin(_DIPS_PER_UNIT * arcs + 3 * of_lock[3, :, None] + 0.4 * own[3, :, None])
    shade = np.exp(0.18 * noise[7, :, None] + 0.16 * cut.hangs * dipping) * _daylight(cut, paths, arcs)
    return Guides(paths, _tangents(paths), normals, arcs, shade, 0.08 * noise[0, :, None] + 0.14 * cut.hangs * dipping)


def _side(style: Style, roots: np.ndarray) -> np.ndarray:
    return np.sign(roots[0] - style.parting * ramp(roots[2], 0.7, 0.3))


def _is_fringe(cut: Cut, roots: np.ndarray) -> np.ndarray:
    """The part of a long cut that is cut short over the forehead."""
    return (cut.hangs and cut.fringe > 0.1) & (roots[2] < 0.12) & (np.abs(roots[0]) < 0.23)


def _combed(style: Style, roots: np.ndarray, mess: np.ndarray, longer: np.ndarray) -> np.ndarray:
    """Each guide's path over the scalp, and down from it."""
    cut, side = style.cut, _side(style, roots)
    on_top, in_front = ramp(roots[1], -0.27, -0.43), ramp(roots[2], 0.45, 0.1)
    if cut.hangs:
        is_short = _is_fringe(cut, roots)
        end_y = 0.15 + (cut.fall or 0.45) - 0.08 * np.abs(longer + 0.8) - 0.1 * cut.fall * in_front
        lengths = np.where(is_short, 0.35, end_y - roots[1] + 0.22 * on_top + cut.tied * (0.75 - roots[2]))
    else:
        is_short = np.ones(len(side), bool)
        lengths = (cut.sides + (cut.top - cut.sides) * on_top) * np.exp(0.12 * longer)
    sideways = cut.parted * side * ~_is_fringe(cut, roots) - cut.swept_aside * np.sign(style.parting) * on_top
    raised = in_front * (cut.swept_back > 0)

    point, path, steps = roots, [roots], np.zeros(len(side))
    for index in range(_STEPS):
        x, y, z = point
        high, below = ramp(y, -0.15, -0.45), scalp.below_hairline(style, point)
        push = 0.5 * scalp.unit(point - _CROWN) * (1 - raised) * high + cut.mess * mess * np.cos(index * 0.35)
        push[0] += high * sideways
        push[1] += 0.15 + 1.2 * (1 - high) - 0.6 * cut.swept_back * raised * high
        push[2] += cut.swept_back * high + 0.7 * (1 - high) * (not cut.hangs)
        # Long hair is kept off the face, and falls beside it.
        in_the_way = ramp(below - min(cut.fringe, 0.06), -0.05, 0.02) * ramp(z, 0.2, 0.1) * ~is_short
        push += 3 * in_the_way * np.array([side, 0 * side, 3 * np.abs(x)])
        push += 4 * cut.tied * scalp.unit(_TIE - point) * (z < _TIE[2] - 0.035)
        normals = scalp.nearest(point, hangs=cut.hangs)[1]
        moved = point + scalp.unit(push - normals * (push * normals).sum(axis=0)) * lengths / _STEPS
        is_too_low = below > 0.01 + cut.fringe * (1 + 0.25 * mess[1]) * ramp(z, 0.3, 0.05)
        is_too_low |= (y > _ABOVE_BROWS + 0.012 * mess[1]) & ((z < 0.1) | cut.hangs)
        steps += (steps == index) & ~(is_short & is_too_low)
        path.append(point := scalp.nearest(moved, hangs=cut.hangs)[0])
    # What lies past the scissors is dropped, and the rest spread over all the points.
    at = np.maximum(steps, 0.5)[:, None] * np.linspace(0, 1 - 1e-6, _STEPS + 1)
    before, after = (np.take_along_axis(np.stack(path, -1), at.astype(int)[None] + ahead, 2) for ahead in (0, 1))
    return before + (after - before) * (at % 1)


def _long_heights(cut: Cut, path: np.ndarray, arcs: np.ndarray, inset: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """How far each point stands off the scalp. A strand lies over those that are rooted further along its way."""
    volume = cut.volume * (1 + 0.13 * noise) * (1 + 0.6 * ramp(path[1], -0.3, 0.2) * bool(cut.fall))
    volume *= (0.65 + 0.35 * ramp(inset, 0, 0.15)) * (1 - 0.4 * _is_fringe(cut, path[..., :1]))
    risen = 1 - 0.85 * np.exp(-arcs / (0.06 + 1.5 * cut.volume))
    under_jaw = 0.075 * ramp(path[1], -0.05, 0.4) * (1 - 0.5 * noise)
    return volume * risen - under_jaw


def _short_heights(cut: Cut, path: np.ndarray, arcs: np.ndarray, inset: np.ndarray, noise: np.ndarray) -> np.ndarray:
    fullness = (cut.sides + (cut.top - cut.sides) * ramp(path[1], -0.25, -0.48)) / cut.top
    fullness *= (0.5 + 0.5 * ramp(path[1], -0.1, -0.3)) * (0.5 + 0.5 * ramp(inset, 0, 0.06))
    risen = np.sin(1.7 * np.sqrt(arcs / (arcs[:, -1:] + 1e-3))) * (arcs[:, -1:] / cut.sides).clip(max=1)
    risen += 0.5 * (1 - risen) * ramp(inset, 0.02, 0.12)  # or a parting would be a ditch
    return 0.003 + cut.volume * (1 + 0.13 * noise) * fullness * risen


def _daylight(cut: Cut, paths: np.ndarray, arcs: np.ndarray) -> np.ndarray:
    """Less reaches the roots, and the hollow between the face and the hair beside it."""
    x, y, z = paths
    in_hollow = ramp(np.abs(x), 0.43, 0.27) * ramp(y, -0.25, 0.1) * ramp(z, 0.1, 0.3) * ramp(z, 0.55, 0.4) * cut.hangs
    return (0.62 + 0.5 * ramp(arcs, 0, min(0.7 * cut.length, 0.3))) * (1 - 0.5 * in_hollow)


def _tangents(paths: np.ndarray) -> np.ndarray:
    return scalp.unit(np.gradient(paths, axis=2))


def _resampled(values: np.ndarray, samples: int) -> np.ndarray:
    """Smoothly, along the last axis."""
    places = np.linspace(0, _STEPS, samples) - np.arange(_STEPS + 1)[:, None]
    weights = np.exp(-np.square(places / 0.75))
    weights[[0, -1]] *= 2
    return (values @ (weights / weights.sum(axis=0))).astype(np.float32)
