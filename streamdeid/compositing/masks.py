"""Hide a face or a zone without synthesis."""

import cv2
import numpy as np

from streamdeid.detection.detector import Detection
from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame
from streamdeid.settings import Zone

SOLID_RGB = (24, 24, 24)
CELLS = 4  # across the face: too few to hold eyes, nose and mouth apart
_COVER = 1.25  # the opaque part's radius, over the box's half side
_FEATHER = 1.2  # the faint edge's radius, over the opaque part's
_TO_HEAD = np.array([-0.35, -0.4, 0.35, 0.05])  # in face sizes, from its box to one round the hair and ears
_ROUNDNESS = 2.6  # between an ellipse (2) and a rectangle, to take in the jaw of a turned head


def box_to_mask(face: Detection, *, head: bool = False) -> np.ndarray:
    """A doubtful box round a profile often sits on the ear, so it is widened to reach the eyes and the nose.

    A small face's mask reaches that far anyway.
    """
    doubt = np.interp(face.score, (0.55, 0.75), (1, 0)) * np.interp(face.size_px, (24, 34), (0, 1))
    return face.box_px + (np.array([-1, -1, 1, 1]) * 0.2 * doubt + head * _TO_HEAD) * _face_size_px(face.box_px)


def _face_size_px(box_px: np.ndarray) -> float:
    """A box that is stretched along a face's way holds a face no larger for that."""
    size = box_px[2:] - box_px[:2]
    return float(min(size.max(), 1.6 * size.min()))


def mask_face(frame: Frame, box_px: np.ndarray, style: str, opacity: float = 1.0) -> None:
    """`style` is blur, mosaic or solid."""
    centre, size = (box_px[:2] + box_px[2:]) / 2, box_px[2:] - box_px[:2]
    radius = np.maximum(size, 0.8 * _face_size_px(box_px)) / 2 * _COVER + 1
    extent = frame.width, frame.height
    left, top = np.floor(centre - radius * _FEATHER).clip(0, extent).astype(int).tolist()
    right, bottom = np.ceil(centre + radius * _FEATHER).clip(0, extent).astype(int).tolist()
    if right <= left or bottom <= top:
        return
    across, down = (
        (np.abs((np.arange(low, high) + 0.5 - centre[axis]) / radius[axis]) ** _ROUNDNESS).astype(np.float32)
        for axis, (low, high) in enumerate([(left, right), (top, bottom)])
    )
    edge = _FEATHER**_ROUNDNESS
    alpha = ((edge - across - down[:, None]) / (edge - 1)).clip(0, 1) * opacity
    frame.paste(left, top, _filling(frame.read(left, top, right, bottom), size.max() / CELLS, style), alpha)


def _filling(rgb: np.ndarray, cell_px: float, style: str) -> np.ndarray:
    if style == "solid":
        return np.full_like(rgb, SOLID_RGB)
    size = rgb.shape[1::-1]
    cells = cv2.resize(rgb, [max(1, round(side / cell_px)) for side in size], interpolation=cv2.INTER_AREA)
    if style == "mosaic":
        return cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST_EXACT)
    smooth = cv2.GaussianBlur(cv2.resize(cells, None, fx=4, fy=4), (0, 0), 2.0)
    return cv2.resize(smooth, size)


def mask_zone(frame: Frame, zone: Zone) -> None:
    """Solid, since text can be read back from a blur."""
    left, width = (_pixels(length, frame.width) for length in (zone.x, zone.width))
    top, height = (_pixels(length, frame.height) for length in (zone.y, zone.height))
    if not mask_box(frame, np.array([left, top, left + width, top + height])):
        raise StreamdeidError(
            f"the zone at x={zone.x}, y={zone.y} covers nothing of the {frame.width}x{frame.height} picture"
        )


def mask_box(frame: Frame, box_px: np.ndarray) -> bool:
    """Paint over a rectangle, and say whether any of it was in the frame."""
    outward = np.r_[np.floor(box_px[:2]), np.ceil(box_px[2:])]
    left, top, right, bottom = outward.clip(0, [frame.width, frame.height] * 2).astype(int).tolist()
    if covers := min(shape := (bottom - top, right - left)) > 0:
        frame.paste(left, top, np.full((*shape, 3), SOLID_RGB, np.uint8), np.ones(shape, np.float32))
    return covers


def _pixels(length: str, whole_px: int) -> float:
    return float(length.rstrip("%")) / 100 * whole_px if length.endswith("%") else int(length)
