"""Real hands on real faces, from their outlines in outlined_hands.txt."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pipelines.training.occluder_cutouts import WINDOW_PX
from streamdeid.replacers.packs.compact import raster
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.mesh.topology import PARTS

_HELD_OUT_ROWS = 2500  # the usual 1,000 hold too few hands
_SIDE_PX, _LEFT_PX, _RIGHT_PX = 128, 24, 104


class LiftedHand(NamedTuple):
    cutout: np.ndarray
    lips_px: np.ndarray  # where its owner's were, in the cut-out


def hand_mattes(*, held_out: bool) -> dict[int, np.ndarray]:
    """Over the aligned faces, by their rows."""
    loops: dict[int, list[np.ndarray]] = {}
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines()[1:]:
        row, *outline = map(int, line.split())
        if (row < _HELD_OUT_ROWS) == held_out:
            loops.setdefault(row, []).append(np.reshape(outline, (-1, 2)) / _SIDE_PX)
    return {row: raster.polygons(outlines, _SIDE_PX) for row, outlines in loops.items()}


def lifted(picture: np.ndarray, matte: np.ndarray, points_px: np.ndarray) -> LiftedHand:
    """With a mean colour of 1, to be laid on other faces."""
    rgb = picture.astype(np.float32) + 4
    matte = cv2.erode(matte, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))  # or some of the face comes along
    cutout = np.dstack([rgb / rgb[matte > 0.5].mean(axis=0), np.ones_like(matte)]) * matte[..., None]
    left, scale = _LEFT_PX + 2, 0.9 * WINDOW_PX / Window.around(points_px).side_px
    cutout = cv2.resize(cutout[:-2, left : _RIGHT_PX - 2], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return LiftedHand(cutout, (points_px[PARTS["lips"], :2].mean(axis=0) - (left, 0)) * scale)
