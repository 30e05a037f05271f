"""What the masks of one frame cover, as outlines."""

from typing import Any

import cv2
import numpy as np

from streamdeid.core.choices import TARGETS
from streamdeid.core.shapes import Shape
from streamdeid.review.draft import Draft
from streamdeid.settings import Settings
from streamdeid.vision.mattes import without

_OPAQUE = 0.99  # a mask's faint edge hides nothing, and is left out
_TOLERANCE_PX = 0.7


def regions_at(frame: int, draft: Draft, frame_size: tuple[int, int], settings: Settings) -> list[dict[str, Any]]:
    rows = [(shown, kind, row) for shown in draft.tracks.values() for kind, row in shown.rows_at(frame).items()]
    kept_px = [np.array(row.corners) for shown, _, row in rows if shown.fate(row) == "keep"]
    regions = []
    for shown, kind, row in rows:
        target, region, fate = TARGETS[kind], row.region(kind), shown.fate(row)
        if target.spares_kept_people and fate != "keep":
            region = without(region, kept_px)
        about = {"track": shown.track.id, "kind": kind, "fate": fate, "outcome": row.outcome, "box_px": row.corners}
        regions.append(about | {"outlines": _outlines(target.shape(region, frame_size, settings))})
    return regions


def _outlines(shape: Shape) -> list[list[list[float]]]:
    """Rings of points, through the centres of the outermost pixels. A ring inside another is a hole."""
    if not shape.alpha.size:
        return []
    rings, _ = cv2.findContours((shape.alpha >= _OPAQUE).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    origin = np.array([shape.left, shape.top]) + 0.5
    return [(cv2.approxPolyDP(ring, _TOLERANCE_PX, closed=True)[:, 0] + origin).tolist() for ring in rings]
