"""Paint over the parts of the picture that a user has named."""

import numpy as np

from streamdeid.core.shapes import Shape
from streamdeid.media import Frame
from streamdeid.replacers.masks import Mask, solid, solid_patch
from streamdeid.vision.zones import Zones, zone_parts


def mask_zones(frame: Frame, zones: Zones) -> None:
    """Solid, since text can be read back from a blur."""
    for left, top, hidden in zone_parts(zones, (frame.width, frame.height)):
        frame.paste(left, top, solid_patch(*hidden.shape), hidden)


def mask_box(frame: Frame, box_px: np.ndarray) -> None:
    Mask(Shape.rectangle(box_px, (frame.width, frame.height)), solid).paste_into(frame)
