"""Grow a style's strands on the skull, in three dimensions."""

from dataclasses import dataclass

import numpy as np

from streamdeid.replacers.packs.compact.head import scalp
from streamdeid.replacers.packs.compact.head.guides import GUIDES, Guides, groom, leaders
from streamdeid.replacers.packs.compact.head.style import Style
from streamdeid.replacers.packs.compact.raster import ramp

_MOST_STRANDS = 14_000


@dataclass(frozen=True)
class Strands:
    guides: Guides
    guide: np.ndarray  # the number of each strand's
    points: np.ndarray  # 3 x strands x points along each
    thickness: np.ndarray  # strands x points, up to 1
    shade: np.ndarray  # strands x 1, about 1
    greyness: np.ndarray  # likewise, from 0 to 1


def grow(style: Style, px_per_unit: int) -> Strands:
    """Enough strands of one pixel's width to cover the scalp. More pixels add strands to the same locks."""
    cut, (for_roots, for_guides, random) = style.cut, np.random.default_rng(style.seed).spawn(3)
    count = int(np.clip(px_per_unit * (5 / cut.length + 6), GUIDES, _MOST_STRANDS))
    roots, inset = scalp.sample_roots(style, for_roots, count)
    guides, guide = groom(style, roots[:, :GUIDES], inset[:GUIDES], for_guides), leaders(style, roots, GUIDES)
    *wander, turn, straying, shortening, shade, grey = random.standard_normal((8, len(guide), 1), np.float32)

    # Each strand follows its guide from its own root, drawing nearer to it and thinning out. A few stray.
    arcs, along = guides.arcs[guide], np.linspace(0, 1, guides.arcs.shape[1], dtype=np.float32)
    points, is_stray = guides.paths.take(guide, axis=1), (straying > 1.5).astype(np.float32)
    points += (roots - roots[:, guide])[..., None] * (1 - cut.clumping * ramp(arcs, 0.03, 0.7 * cut.length + 0.05))
    reach = 0.005 + (0.08 * cut.volume + 0.006 * cut.length) * (0.4 + 1.1 * is_stray)
    points += np.array(wander) * reach * np.sin(along * (2.2 + 1.2 * turn))
    if not cut.hangs:  # an undercoat, for the gaps that open between short wisps
        under = straying[:, 0] < -0.5
        points[:, under] += 0.65 * (roots[:, under, None] - points[:, under])
    thickness = (1 - 0.55 * is_stray) * ((1.05 - 0.1 * np.abs(shortening) - along) * 3.5).clip(0, 1)
    thickness *= 0.15 + 0.85 * ramp(inset[:, None] + 0.2 * arcs, -0.01, 0.055)

    first_at_temples = 0.9 * grey + 3 * np.abs(roots[0, :, None]) - 0.6
    greyness = (style.grey_share * (1 + first_at_temples * (1 - style.grey_share))).clip(0, 1)
    return Strands(guides, guide, points, thickness, np.exp(0.2 * shade), greyness)
