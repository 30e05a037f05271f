"""Cover the cells that need a search with a few rectangles of little area."""

import re

import cv2
import numpy as np

from streamdeid.vision.network import GRID_PX

CELL_PX = GRID_PX // 2
_CALL_COST = 8  # what starting a network costs, in squares of the grid
_TALLEST_BAND = 40  # squares; it bounds the planning


def cells_in(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of cells that fill whole squares of the grid."""
    return 2 * -(-shape[0] // GRID_PX), 2 * -(-shape[1] // GRID_PX)


def under(cells: np.ndarray, box_px: np.ndarray) -> np.ndarray:
    """A view of the cells that a box touches."""
    left, top, right, bottom = (max(0, int(side // CELL_PX)) for side in box_px.tolist())
    return cells[top : bottom + 1, left : right + 1]


def grown(cells: np.ndarray, by: int) -> np.ndarray:
    return cv2.dilate(cells.view(np.uint8), np.ones((2 * by + 1, 2 * by + 1), np.uint8)).view(bool)


def windows_over(cells: np.ndarray) -> np.ndarray:
    """N x 4 boxes on the grid. Each marked cell is in one with its neighbours; two that meet overlap by 64 px."""
    if not cells.any():
        return np.zeros((0, 4), int)
    whole = np.array([[0, 0, cells.shape[1] // 2, cells.shape[0] // 2]])
    if cells.all() or cells.size <= 16 * _CALL_COST:  # too small for a plan to pay
        return whole * GRID_PX
    widened = cv2.dilate(cells.view(np.uint8), np.ones((1, 3), np.uint8)).view(bool)
    by_column = widened[:, ::2] | widened[:, 1::2]
    windows = []
    for top, bottom in _bands(by_column[::2] | by_column[1::2]):
        band = by_column[2 * top : 2 * bottom]
        for run in re.finditer(b"\1+", band.any(axis=0).tobytes()):  # NumPy's overhead would outweigh the work
            (left, right), rows = run.span(), band[:, slice(*run.span())].any(axis=1).tobytes()
            first, last = 2 * top + rows.find(1), 2 * top + rows.rfind(1)
            windows.append((left, max(first - 1, 0) // 2, right, min((last + 3) // 2, len(cells) // 2)))
    return min(whole, np.array(windows), key=_cost) * GRID_PX


def _cost(windows: np.ndarray) -> int:
    return int(((windows[:, 2:] - windows[:, :2]).prod(axis=1) + _CALL_COST).sum())


def _bands(squares: np.ndarray) -> list[tuple[int, int]]:
    """The cheapest split into bands of rows, where a band needs one window for each run of its marked columns."""
    count, tallest = len(squares), min(len(squares), _TALLEST_BAND)
    rows = np.arange(1, count + 1, dtype=np.int16)[:, None]
    since_marked = np.where(marked := np.maximum.accumulate(squares * rows), rows - marked, tallest)
    heights = np.arange(1, tallest + 1)
    used = since_marked[:, None] < heights[:, None]  # last row x height x column
    runs = used[..., 0] + (used[..., 1:] > used[..., :-1]).sum(axis=2)
    costs = used.sum(axis=2) * (heights + 2) + runs * _CALL_COST
    best, best_height = np.zeros(count + 1, int), [0]
    for bottom in range(1, count + 1):
        totals = best[:bottom][::-1][:tallest] + costs[bottom - 1, :bottom]
        best_height.append(int(totals.argmin()) + 1)
        best[bottom] = totals[best_height[-1] - 1]
    bands = []
    while count:
        bands.append((count - best_height[count], count))
        count = bands[-1][0]
    return bands
