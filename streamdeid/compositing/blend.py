"""Lay a frame's replacements and masks in an order that uncovers nothing."""

from collections.abc import Sequence

import numpy as np

from streamdeid.compositing.masks import mask_face
from streamdeid.detection.detector import areas, shared_areas
from streamdeid.media import Frame
from streamdeid.packs.pack import AnyPatch


def blend(
    frame: Frame,
    patches: Sequence[AnyPatch],
    masked_boxes_px: Sequence[np.ndarray],
    mask_style: str,
    fading: Sequence[tuple[np.ndarray, float]] = (),
) -> None:
    """A patch's rim holds real pixels, which may be a neighbour's face.

    So the rims go first, the masks over them, and last the new faces alone, the nearest on top.
    `fading` has the boxes and opacities of masks that lie over new faces.
    """
    far_to_near = sorted(patches, key=lambda patch: float(areas(patch.box_px)))
    for patch in far_to_near:
        patch.paste_into(frame)
    for box_px in masked_boxes_px:
        mask_face(frame, box_px, mask_style)
    boxes = np.reshape([*(patch.box_px for patch in patches), *masked_boxes_px], (-1, 4))
    for patch in far_to_near:
        if np.count_nonzero(shared_areas(patch.box_px, boxes)) > 1:
            patch.paste_into(frame, rim=False)
    for box_px, opacity in fading:
        mask_face(frame, box_px, mask_style, opacity)
