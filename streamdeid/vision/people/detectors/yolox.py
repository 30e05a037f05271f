"""YOLOX (Ge et al. 2021), trained on COCO. It finds whole people, so a head is taken to be the top of one."""

import itertools
import math
from pathlib import Path

import cv2
import numpy as np

from streamdeid.core.boxes import areas, shared_areas
from streamdeid.core.terms import Terms
from streamdeid.downloads.hub import hashes_of
from streamdeid.downloads.model_files import YOLOX_FILE
from streamdeid.vision.loading import Loading
from streamdeid.vision.network import Network
from streamdeid.vision.people.detector import HEADS, PEOPLE, SCORE, Found, PeopleDetector, merged

STRIDES = (8, 16, 32)
_OBJECTNESS = 4  # the column after a box, and before the classes
_PERSON = 0  # among COCO's classes
_PADDING = 114
_TILE_SIDES, _TILE_OVERLAP = 2.0, 0.2  # a picture of more input sides than this is also searched in tiles
_CUT_PX = 4  # a box this near a tile's edge may be part of a person


class YoloxDetector(PeopleDetector):
    name = "yolox"
    terms = Terms("Apache-2.0", allows_commercial_use=True)

    def __init__(self, path: Path, cuda_index: int | None = None, *, takes_rgb: bool = False) -> None:
        """Megvii's own exports take BGR. OpenCV Zoo's demo gives its file RGB. Both take values from 0 to 255."""
        self.sure_scores = {PEOPLE: 0.35, HEADS: 0.35}
        self.files, self._takes_rgb = hashes_of(path), takes_rgb
        self._network = Network(path, cuda_index)
        _, _, self._height, self._width = self._network.input_shape
        grids = [np.mgrid[: self._height // s, : self._width // s][::-1].reshape(2, -1).T for s in STRIDES]
        self._cells, self._strides = np.vstack(grids), np.repeat(STRIDES, [len(grid) for grid in grids])[:, None]

    def detect(self, rgb: np.ndarray, least_share: float) -> Found:
        least_score = least_share * self.sure_scores[PEOPLE]
        people = merged(self._candidates(rgb, least_score), 0.55)
        for left, top, right, bottom in self._tiles(rgb):
            found = merged(self._candidates(rgb[top:bottom, left:right], least_score), 0.55)
            found[:, :4] += [left, top] * 2
            is_cut = (np.abs(found[:, :4] - [left, top, right, bottom]) < _CUT_PX).any(axis=1)
            known = people[people[:, SCORE] >= self.sure_scores[PEOPLE], :4]
            is_known = [(shared_areas(box, known) > 0.7 * areas(box)).any() for box in found[:, :4]]
            people = merged(np.vstack([people, found[~(is_cut & np.array(is_known, bool))]]), 0.55)
        return Found({PEOPLE: np.hstack([people, _tops(people[:, :4])]), HEADS: people[:0]})

    def _tiles(self, rgb: np.ndarray) -> list[tuple[int, int, int, int]]:
        """Shrunk whole to the network's size, a large picture would lose its small people."""
        spans = []
        for length, side in zip(rgb.shape[1::-1], (self._width, self._height), strict=True):
            tile = min(length, round(_TILE_SIDES * side))
            count = math.ceil((length - tile) / (tile * (1 - _TILE_OVERLAP))) + 1
            spans.append([(start, start + tile) for start in np.linspace(0, length - tile, count).astype(int).tolist()])
        tiles = [(left, top, right, bottom) for (left, right), (top, bottom) in itertools.product(*spans)]
        return tiles if len(tiles) > 1 else []

    def _candidates(self, rgb: np.ndarray, least_score: float) -> np.ndarray:
        boxes_px, scores = self.boxes_and_scores(rgb)
        return np.column_stack([boxes_px, scores[:, _PERSON]])[scores[:, _PERSON] >= least_score]

    def boxes_and_scores(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For every cell of the network: a box, and a score for each of COCO's classes."""
        scale = min(self._width / rgb.shape[1], self._height / rgb.shape[0])
        width, height = (max(1, int(side * scale)) for side in rgb.shape[1::-1])
        fitted = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        planes = np.full((1, 3, self._height, self._width), _PADDING, np.float32)
        planes[0, :, :height, :width] = fitted.transpose(2, 0, 1)[:: 1 if self._takes_rgb else -1]
        (rows,) = self._network.run(planes, self._network.output_names)[0]
        self.check_numbers(rows)
        scores = rows[:, _OBJECTNESS, None] * rows[:, _OBJECTNESS + 1 :]
        centres, halves = (rows[:, :2] + self._cells) * self._strides, np.exp(rows[:, 2:4]) * self._strides / 2
        return np.hstack([centres - halves, centres + halves]) / scale, scores


def _tops(boxes: np.ndarray) -> np.ndarray:
    """Wider than a head, which may be anywhere along the top. Half a person has a larger head for the box's height."""
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    depth = np.maximum(0.17 * height, np.minimum(0.55 * width, 0.7 * height))
    return np.column_stack([boxes[:, 0] + 0.12 * width, boxes[:, 1], boxes[:, 2] - 0.12 * width, boxes[:, 1] + depth])


def open_detector(loading: Loading) -> PeopleDetector:
    assert YOLOX_FILE.hub
    return YoloxDetector(loading.fetch(YOLOX_FILE.hub), loading.cuda_index, takes_rgb=True)
