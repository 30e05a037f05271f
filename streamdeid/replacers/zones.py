"""Paint over the rectangles that a user has named."""

import numpy as np

from streamdeid.core.shapes import Shape
from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame
from streamdeid.replacers.masks import Mask, solid
from streamdeid.settings import Zone


def mask_zone(frame: Frame, zone: Zone) -> None:
    """Solid, since text can be read back from a blur."""
    if not mask_box(frame, np.array(zone.box_px((frame.width, frame.height)))):
        raise StreamdeidError(
            f"the zone at x={zone.x}, y={zone.y} covers nothing of the {frame.width}x{frame.height} picture"
        )


def mask_box(frame: Frame, box_px: np.ndarray) -> bool:
    """Paint over a rectangle, and say whether any of it was in the frame."""
    Mask(shape := Shape.rectangle(box_px, (frame.width, frame.height)), solid).paste_into(frame)
    return shape.alpha.size > 0
