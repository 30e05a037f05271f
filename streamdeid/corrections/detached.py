"""A silhouette holds whatever looks like a person near its box, so a kept one may hold a part of someone else."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from streamdeid.core.regions import Region
from streamdeid.core.shapes import Shape
from streamdeid.vision.motion.search import MOTION
from streamdeid.vision.people.detector import PEOPLE

_TRUNK = 0.4, 0.5  # down and across a person's matte: always part of them
_REACH_CELLS = 2  # a neighbour's matte may stop so far short of this one


def others_parts(kept: Region, hidden: Sequence[Region]) -> Region | None:
    """The islands of a kept person's matte that are detached from them, and touch the matte of something hidden."""
    if kept.kind != PEOPLE or kept.matte is None:
        return None
    count, labels = cv2.connectedComponents(kept.matte.astype(np.uint8))
    if count <= 2:  # the background and the person
        return None
    padded = np.pad(labels, _REACH_CELLS)
    covered = np.zeros(padded.shape, np.uint8)
    cells_per_px = np.tile(labels.shape[::-1] / (kept.box_px[2:] - kept.box_px[:2]), 2)
    for other in (region for region in hidden if region.matte is not None):
        box = (other.box_px - np.tile(kept.box_px[:2], 2)) * cells_per_px + _REACH_CELLS
        shape = Shape.of_matte(box, other.matte, (padded.shape[1], padded.shape[0]))
        if shape.alpha.size:
            left, top, right, bottom = shape.box_px
            covered[top:bottom, left:right] |= shape.alpha > 0
    own = labels[tuple(np.multiply(_TRUNK, labels.shape).astype(int))]
    theirs = np.setdiff1d(padded[cv2.dilate(covered, np.ones((3, 3), np.uint8), iterations=_REACH_CELLS) > 0], [0, own])
    return replace(kept, kind=MOTION, matte=np.isin(labels, theirs)) if len(theirs) else None
