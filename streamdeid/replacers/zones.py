"""Paint over the parts of the picture that a user has named."""

import cv2
import numpy as np

from streamdeid.core.shapes import Shape
from streamdeid.media import Frame
from streamdeid.replacers.masks import SOLID_RGB, Mask, solid
from streamdeid.vision.zones import Zones, zone_parts


def mask_zones(frame: Frame, zones: Zones) -> None:
    """Solid, since text can be read back from a blur."""
    for left, top, hidden in zone_parts(zones, (frame.width, frame.height)):
        paint = cv2.merge([np.full(hidden.shape, level, np.uint8) for level in SOLID_RGB])
        frame.paste(left, top, paint, hidden)


def mask_box(frame: Frame, box_px: np.ndarray) -> None:
    Mask(Shape.rectangle(box_px, (frame.width, frame.height)), solid).paste_into(frame)
