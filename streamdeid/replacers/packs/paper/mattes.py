"""Which part of the FFHQ square is pasted."""

from functools import cache

import cv2
import numpy as np

SQUARE_CELLS, MARGIN_CELLS = 64, 12  # the mattes reach past the square, as the chin under an open mouth does
MARGIN = MARGIN_CELLS / SQUARE_CELLS
_CELLS = SQUARE_CELLS + 2 * MARGIN_CELLS


def draw_mattes(points: np.ndarray) -> np.ndarray:
    """The head's and the face's, 2 x cells x cells. Both are opaque over all of the mesh, given in the unit square."""
    hull = cv2.convexHull(((points + MARGIN) * SQUARE_CELLS - 0.5).astype(np.float32))
    # Distance from the hull, and not a drawn polygon, whose edge would jump by whole cells.
    corners = hull[:, 0] @ np.array([1, 1j], np.complex64)
    edges = np.roll(corners, -1) - corners
    cells = np.arange(_CELLS, dtype=np.float32)
    offsets = (cells + 1j * cells[:, None])[..., None] - corners
    outside = -(offsets * (edges / np.abs(edges)).conj()).imag.min(axis=2)
    face = _smooth_step((5.5 - outside) / 4)
    return np.stack([np.maximum(face, _usual_head()), face]).astype(np.float32)


@cache
def _usual_head() -> np.ndarray:
    """Hair and ears lie in much the same place in every aligned photo. It narrows to the neck, to spare shoulders."""
    x = (np.arange(_CELLS) + 0.5) / SQUARE_CELLS - MARGIN - 0.5
    y = x[:, None]
    half_width = np.interp(y, (0.2, 0.5), (0.5, 0.36))
    radius = (np.abs(x / half_width) ** 3 + np.abs(y / 0.5) ** 3) ** (1 / 3)
    return _smooth_step((1 - radius) / 0.14)


def _smooth_step(x: np.ndarray) -> np.ndarray:
    x = x.clip(0, 1)
    return x * x * (3 - 2 * x)
