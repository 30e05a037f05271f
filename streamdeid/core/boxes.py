"""Boxes as arrays of left, top, right and bottom.

What is asked of a single box is worked out in plain floats: on four numbers, NumPy takes ten times as long.
"""

import numpy as np

OUTWARD = np.array([-1, -1, 1, 1])  # add a multiple of it to grow a box


def areas(boxes: np.ndarray) -> np.ndarray:
    sides = np.maximum(boxes[..., 2:] - boxes[..., :2], 0)
    return sides[..., 0] * sides[..., 1]


def sizes(rows: np.ndarray) -> np.ndarray:
    """The longer side of the box that each row starts with."""
    return (rows[:, 2:4] - rows[:, :2]).max(axis=1)


def shared_areas(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    return areas(np.concatenate([np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:])], axis=1))


def overlaps(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    shared = shared_areas(box, others)
    return shared / (areas(box) + areas(others) - shared)


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def centre_of(box: np.ndarray) -> tuple[float, float]:
    left, top, right, bottom = box.tolist()
    return (left + right) / 2, (top + bottom) / 2


def sides_of(box: np.ndarray) -> tuple[float, float]:
    left, top, right, bottom = box.tolist()
    return right - left, bottom - top


def padded(box: np.ndarray, across_px: float, down_px: float) -> np.ndarray:
    """By so much on each side."""
    left, top, right, bottom = box.tolist()
    return np.array([left - across_px, top - down_px, right + across_px, bottom + down_px])


def grown(box: np.ndarray, across: float, down: float) -> np.ndarray:
    """By these shares of its width and height, on each side."""
    width, height = sides_of(box)
    return padded(box, width * across, height * down)


def shared_table(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Rows x others: the area that the boxes which they start with have in common."""
    across, down = (
        np.minimum.outer(rows[:, axis + 2], others[:, axis + 2]) - np.maximum.outer(rows[:, axis], others[:, axis])
        for axis in (0, 1)
    )
    return np.maximum(across, 0) * np.maximum(down, 0)


def overlap_table(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Likewise, intersection over union."""
    shared = shared_table(rows, others)
    return shared / (np.add.outer(areas(rows[:, :4]), areas(others[:, :4])) - shared + 1e-9)
