"""Lay a frame's patches and masks in an order that uncovers nothing."""

from collections.abc import Sequence

import numpy as np

from streamdeid.core.boxes import areas, shared_areas
from streamdeid.core.patches import AnyPatch
from streamdeid.media import Frame
from streamdeid.replacers.masks import Mask, solid


def composite(frame: Frame, patches: Sequence[AnyPatch], masks: Sequence[Mask]) -> None:
    """A patch's rim holds real pixels, which may be a neighbour's face.

    So the rims go first, the masks over them, and then the new faces alone, the nearest on top. Last come the
    masks that are not opaque, which fade a new face in or out.
    """
    far_to_near = sorted(patches, key=lambda patch: float(areas(patch.box_px)))
    opaque = sorted((mask for mask in masks if mask.opacity == 1), key=lambda mask: mask.fill is solid)
    for patch in far_to_near:
        patch.paste_into(frame)
    for mask in opaque:
        mask.paste_into(frame)
    boxes = np.reshape([*(patch.box_px for patch in patches), *(mask.shape.subject_box_px for mask in opaque)], (-1, 4))
    for patch in far_to_near:
        if np.count_nonzero(shared_areas(patch.box_px, boxes)) > 1:
            patch.paste_into(frame, rim=False)
    for mask in masks:
        if mask.opacity < 1:
            mask.paste_into(frame)
