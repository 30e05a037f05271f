"""Which pixels a user's zones cover."""

from functools import lru_cache

import cv2
import numpy as np

from streamdeid.core.shapes import whole_pixels
from streamdeid.errors import StreamdeidError
from streamdeid.settings.zones import Zone, polygon_fault

Zones = tuple[Zone, ...]
Size = tuple[int, int]
_FRACTION_BITS = 4
_EDGE_PX = 2  # wide enough to take in every pixel that an edge touches
_FURTHEST_PX = 2**20  # OpenCV draws in 32 bits
_OUTLINE_TOLERANCE_PX = 0.7
_REMEMBERED = 64  # one for each camera of a relay


def zone_mask(zones: Zones, size: Size) -> np.ndarray:
    """A flag for each pixel that lies in a plain zone, or outside all of the inverted ones."""
    mask = np.zeros(size[::-1], bool)
    for left, top, hidden in zone_parts(zones, size):
        mask[top : top + hidden.shape[0], left : left + hidden.shape[1]] |= hidden
    return mask


def zone_outlines(zones: Zones, size: Size) -> list[list[list[float]]]:
    return outlines(zone_mask(zones, size))


def outlines(flags: np.ndarray, left: int = 0, top: int = 0) -> list[list[list[float]]]:
    """Rings of points, through the centres of the outermost pixels. A ring inside another is a hole."""
    if not flags.size:
        return []
    rings, _ = cv2.findContours(flags.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    origin = np.array([left, top]) + 0.5
    return [(cv2.approxPolyDP(ring, _OUTLINE_TOLERANCE_PX, closed=True)[:, 0] + origin).tolist() for ring in rings]


@lru_cache(maxsize=_REMEMBERED)
def zone_parts(zones: Zones, size: Size) -> list[tuple[int, int, np.ndarray]]:
    """Left, top and flags, each cut to its own box so that a small zone is quick to paint."""
    masks = [_inside(zone, size) for zone in zones if not zone.invert]
    if kept := [_inside(zone, size) for zone in zones if zone.invert]:
        masks.append(1 - np.max(kept, axis=0))
    boxes = zip(masks, map(cv2.boundingRect, masks), strict=True)
    return [(x, y, mask[y : y + height, x : x + width] > 0) for mask, (x, y, width, height) in boxes if width]


def _inside(zone: Zone, size: Size) -> np.ndarray:
    """A pixel on the edge is hidden: it is inside a plain zone, and outside an inverted one."""
    inside = np.zeros(size[::-1], np.uint8)
    if zone.points:
        corners_px = zone.corners_px(size)
        if fault := "reaches too far outside" if np.max(corners_px) > _FURTHEST_PX else polygon_fault(corners_px):
            raise StreamdeidError(f"{zone.name} {fault}")
        corners = np.rint((np.array(corners_px) - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
        cv2.fillPoly(inside, [corners], 1, shift=_FRACTION_BITS)
        cv2.polylines(inside, [corners], True, int(not zone.invert), _EDGE_PX, shift=_FRACTION_BITS)
    else:
        box_px = np.array(zone.box_px(size), float)
        if zone.invert:
            box_px = np.r_[np.ceil(box_px[:2].round(6)), np.floor(box_px[2:].round(6))]
        left, top, right, bottom = whole_pixels(box_px, size)
        inside[top:bottom, left:right] = 1
    if not inside.any():
        raise StreamdeidError(f"{zone.name} covers nothing of the {size[0]}x{size[1]} picture")
    return inside
