"""Where a face is in a head, and a head on a person."""

import numpy as np

from streamdeid.core.boxes import centres

_HEAD_HEIGHTS = (1 / 14, 1.1)  # of the person's box, from a far walker to a close-up


def on_top_of(heads_px: np.ndarray, people_px: np.ndarray) -> np.ndarray:
    """Heads x people: 1 for a head at the middle of the box's top, and 0 for one that cannot be that person's."""
    head, person = (heads_px[:, 2:] - heads_px[:, :2])[:, None], people_px[:, 2:] - people_px[:, :2]
    aside = np.abs(centres(heads_px)[:, None, 0] - centres(people_px)[:, 0]) / (0.5 * person[:, 0] + 0.2 * head[..., 0])
    lower = np.abs(heads_px[:, None, 1] - people_px[:, 1]) / (head[..., 1] + 0.05 * person[:, 1])
    share = head[..., 1] / person[:, 1]
    return (
        (1 - aside**2).clip(min=0)
        * (1 - lower**2).clip(min=0)
        * (share > _HEAD_HEIGHTS[0])
        * (share < _HEAD_HEIGHTS[1])
    )


def inside_of(faces_px: np.ndarray, heads_px: np.ndarray) -> np.ndarray:
    """Faces x heads, likewise."""
    face, head = (faces_px[:, 2:] - faces_px[:, :2])[:, None], heads_px[:, 2:] - heads_px[:, :2]
    offsets = (centres(faces_px)[:, None] - centres(heads_px)) / (0.65 * np.maximum(head, face))
    ratio = face.max(axis=2) / head.max(axis=1)
    return (1 - np.square(offsets).sum(axis=2)).clip(min=0) * (ratio > 0.35) * (ratio < 1.9)
