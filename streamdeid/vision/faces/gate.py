"""A tiny network that rules out most of a changed picture, at a tenth of what a detector's own network costs."""

from functools import cache

import cv2
import numpy as np

from streamdeid.vision.faces.windows import CELL_PX, grown
from streamdeid.vision.network import Network
from streamdeid.vision.weights import WEIGHTS

GATE_FILE = WEIGHTS / "gate.onnx"
GATE_SIZES_PX = (32, 64, 128)  # for each, it scores a face of about that size or half, centred in the cell
_CONTEXT_CELLS = 3
_CELL = CELL_PX // 2  # in the half-size copy


def worth_searching(grey: np.ndarray, changed: np.ndarray, least_logit: float) -> np.ndarray:
    """The changed cells that a face might lie in. `grey` is half-size, in whole cells."""
    wanted, beside_change = np.zeros_like(changed), grown(changed, 1)
    for size_px, logits in zip(GATE_SIZES_PX, logits_round(grey, changed), strict=True):
        centres = ~(logits < least_logit)  # NaN rules nothing out
        radius = size_px // 2 // CELL_PX - 1  # a window adds one cell
        wanted |= (centres & beside_change) | (grown(centres, radius) & changed)
    return wanted


def logits_round(grey: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Sizes x rows x columns. Far from the marked cells they are minus infinity."""
    logits = np.full((len(GATE_SIZES_PX), *cells.shape), -np.inf, np.float32)
    for left, top, width, height in _patches(grown(cells, _CONTEXT_CELLS)):
        view = grey[top * _CELL : (top + height) * _CELL, left * _CELL : (left + width) * _CELL]
        known = logits[:, top : top + height, left : left + width]
        np.maximum(known, _network().run(view.astype(np.float32)[None, None], ["logits"])[0][0], out=known)
    return logits


def _patches(cells: np.ndarray) -> list[list[int]]:
    """Left, top, width and height round each island of cells, or round them all if that is no more work."""
    marks = cells.view(np.uint8)
    islands, whole = cv2.connectedComponentsWithStats(marks)[2][1:, :4], list(cv2.boundingRect(marks))
    return islands.tolist() if (islands[:, 2] * islands[:, 3] + 100).sum() < whole[2] * whole[3] else [whole]


@cache
def _network() -> Network:
    return Network(GATE_FILE, cuda_index=None)
