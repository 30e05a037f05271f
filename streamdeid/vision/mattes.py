"""Make a region's matte from maps of the whole picture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from streamdeid.core.regions import Region

_MOST_CELLS, _SMALLEST_CELL_PX = 64, 2.0  # along a box's longer side
_FEW_ISLANDS = 12  # with fewer, measuring each is quicker than OpenCV's statistics of all


def blank_matte(box_px: np.ndarray) -> np.ndarray:
    sides = box_px[2:] - box_px[:2]
    return np.zeros(
        np.ceil(sides / max(_SMALLEST_CELL_PX, sides.max() / _MOST_CELLS)).clip(min=1).astype(int)[::-1], np.uint8
    )


def sampled(values: np.ndarray, cell_px: float, box_px: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A map whose cells are `cell_px` wide, at the centres of a matte's cells."""
    left, top, right, bottom = box_px.tolist()
    across, down = (right - left) / shape[1] / cell_px, (bottom - top) / shape[0] / cell_px
    x, y = left / cell_px + across / 2 - 0.5, top / cell_px + down / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        values, np.array([[across, 0, x], [0, down, y]]), shape[::-1], None, flags, cv2.BORDER_REPLICATE
    )


def to_matte(points_px: np.ndarray, box_px: np.ndarray, matte: np.ndarray) -> np.ndarray:
    """N x 2 points of the picture, as indices into the box's matte."""
    return (points_px - box_px[:2]) / (box_px[2:] - box_px[:2]) * matte.shape[::-1] - 0.5


def cells_within(inner_px: np.ndarray, box_px: np.ndarray, matte: np.ndarray) -> tuple[slice, slice]:
    """The cells of the box's matte that lie wholly inside another box."""
    first, last = to_matte(inner_px.reshape(2, 2), box_px, matte) + 0.5
    (left, top), (right, bottom) = np.ceil(first).clip(min=0).astype(int), last.clip(min=0).astype(int)
    return slice(top, bottom), slice(left, right)


def blobs(flags: np.ndarray, cell_px: float, kind: str, smallest_cells: int = 1) -> Iterator[Region]:
    """A region for each island of a map."""
    labels, boxes = islands(flags, smallest_cells)
    for number, (left, top, width, height) in boxes.items():
        yield _with_rim(labels[top : top + height, left : left + width] == number, left, top, cell_px, kind)


def islands(flags: np.ndarray, smallest_cells: int) -> tuple[np.ndarray, dict[int, Sequence[int]]]:
    """Each cell's island, and by number the left, top, width and height of those that are large enough."""
    if np.count_nonzero(flags) < smallest_cells:
        return np.zeros(flags.shape, np.int32), {}
    count, labels = cv2.connectedComponents(flags)
    if count > _FEW_ISLANDS:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(flags)
        return labels, {n: box for n, (*box, cells) in enumerate(stats.tolist()) if n and cells >= smallest_cells}
    each = {number: (labels == number).view(np.uint8) for number in range(1, count)}
    return labels, {n: cv2.boundingRect(own) for n, own in each.items() if cv2.countNonZero(own) >= smallest_cells}


def as_one(flags: np.ndarray, cell_px: float, kind: str) -> Region | None:
    """All that is marked in a map, as one region."""
    left, top, width, height = cv2.boundingRect(flags)
    return _with_rim(flags[top : top + height, left : left + width] > 0, left, top, cell_px, kind) if width else None


def _with_rim(matte: np.ndarray, left: int, top: int, cell_px: float, kind: str) -> Region:
    """One empty cell all round leaves room for its outline."""
    box_px = np.array([left - 1, top - 1, left + matte.shape[1] + 1, top + matte.shape[0] + 1], float) * cell_px
    rimmed = np.zeros((matte.shape[0] + 2, matte.shape[1] + 2), bool)
    rimmed[1:-1, 1:-1] = matte
    return Region(box_px, 0.0, 1.0, kind=kind, matte=rimmed)


def without(region: Region, boxes_px: Sequence[np.ndarray]) -> Region:
    """With the cells that lie wholly inside those boxes taken out of its matte."""
    if not boxes_px:
        return region
    matte = blank_matte(region.box_px) == 0 if region.matte is None else region.matte.copy()
    for box_px in boxes_px:
        matte[cells_within(box_px, region.box_px, matte)] = False
    return replace(region, matte=matte)
