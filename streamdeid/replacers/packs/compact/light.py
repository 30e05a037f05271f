"""Tell the light on a face from the face, in the atlas."""

import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import Atlas

LIGHT_PX = 64
_FINE_SIGMA, _WIDE_SIGMA = 0.07, 0.2
_USUAL_GLOSS, _MOST_GLOSS = 1.3, 1.3  # any one portrait has stronger highlights than their mean


def estimate_light(atlas: Atlas, log: np.ndarray, visibility: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The light to draw a stranger in, and a closer fit to the real skin that must not be drawn.

    A face is symmetric, so what differs between its sides is light and is kept in some detail. What they share
    may be cheekbones or a beard, and is kept only broadly, except at the rim, where the skins must meet.
    """
    weights = atlas.skin * visibility
    # Hair, frames and hands would darken the light, so look again without whatever is unlike the skin.
    skin = _smoothed(log, weights * colour_match(log - _smoothed(log, weights), 0.3))
    shared = (skin + skin[..., ::-1]) / 2
    return skin + atlas.inward * (raster.weighted_blur(shared, atlas.drawn, _WIDE_SIGMA) - shared), skin


def highlights_of(atlas: Atlas, luma: np.ndarray) -> np.ndarray:
    """Where a texture is brighter than the skin round it."""
    return (luma - raster.weighted_blur(luma, atlas.skin, _FINE_SIGMA)).clip(min=0) * atlas.inward


def gloss(atlas: Atlas, detail: np.ndarray, weights: np.ndarray, highlights: np.ndarray) -> np.ndarray:
    """Shine to add to the light. Dark or oily skin, or a flash, gives stronger highlights than the portraits have.

    Only their strength and colour are the real face's. `highlights` are the mean face's.
    """
    weights = weights * atlas.skin * atlas.inward + 1e-6
    real, usual = (
        np.sqrt((np.square(maps.clip(0, 0.5)) * weights).sum(axis=(-2, -1))) for maps in (detail, highlights)
    )
    return ((real / usual - _USUAL_GLOSS).clip(0, _MOST_GLOSS)[:, None, None] * highlights).astype(np.float32)


def _smoothed(log: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A side that is turned away borrows from the other."""
    weighted = raster.blur(np.concatenate([log * (weights + 1e-4), weights[None] + 1e-4]), _FINE_SIGMA)
    weighted = weighted + 0.02 * weighted[..., ::-1]
    return weighted[:3] / weighted[3]


def colour_match(difference: np.ndarray, tolerance: float) -> np.ndarray:
    """1 where a log colour difference is well inside the tolerance, 0 well outside."""
    return 1 / (1 + np.square(np.einsum("chw,chw->hw", difference, difference) / (len(difference) * tolerance**2)))
