"""What the masks of one frame cover, as outlines."""

from typing import Any

import numpy as np

from streamdeid.core.choices import TARGETS
from streamdeid.review.draft import Draft
from streamdeid.settings import Settings
from streamdeid.vision.mattes import without
from streamdeid.vision.zones import outlines

_OPAQUE = 0.99  # a mask's faint edge hides nothing, and is left out


def regions_at(frame: int, draft: Draft, frame_size: tuple[int, int], settings: Settings) -> list[dict[str, Any]]:
    rows = [(shown, kind, row) for shown in draft.tracks.values() for kind, row in shown.rows_at(frame).items()]
    kept_px = [np.array(row.corners) for shown, _, row in rows if shown.fate(row) == "keep"]
    regions = []
    for shown, kind, row in rows:
        target, region, fate = TARGETS[kind], row.region(kind), shown.fate(row)
        if target.spares_kept_people and fate != "keep":
            region = without(region, kept_px)
        about = {"track": shown.track.id, "kind": kind, "fate": fate, "outcome": row.outcome, "box_px": row.corners}
        shape = target.shape(region, frame_size, settings)
        regions.append(about | {"outlines": outlines(shape.alpha >= _OPAQUE, shape.left, shape.top)})
    return regions
