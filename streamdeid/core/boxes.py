"""Boxes as arrays of left, top, right and bottom."""

import numpy as np

OUTWARD = np.array([-1, -1, 1, 1])  # add a multiple of it to grow a box


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(min=0).prod(axis=-1)


def sizes(rows: np.ndarray) -> np.ndarray:
    """The longer side of the box that each row starts with."""
    return (rows[:, 2:4] - rows[:, :2]).max(axis=1)


def shared_areas(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    return areas(np.concatenate([np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:])], axis=1))


def overlaps(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    shared = shared_areas(box, others)
    return shared / (areas(box) + areas(others) - shared)
