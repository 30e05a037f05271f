"""The detector of people, heads and plates that ships in the wheel. pipelines/training/people trains it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from streamdeid.core.boxes import sizes
from streamdeid.core.terms import OWN_WEIGHTS
from streamdeid.downloads.hub import hashes_of
from streamdeid.vision.batch import Batch
from streamdeid.vision.loading import Loading
from streamdeid.vision.network import Network, on_gpu, padded_to_grid
from streamdeid.vision.people.changed_parts import ChangedParts
from streamdeid.vision.people.detector import (
    HEADS,
    PEOPLE,
    PLATES,
    SCORE,
    Found,
    PeopleDetector,
    SilhouetteMap,
    merged,
    without_nested,
    without_parts,
)
from streamdeid.vision.pyramid import PYRAMID_STEP, pyramid
from streamdeid.vision.weights import WEIGHTS

FLOAT_FILE, INT8_FILE = WEIGHTS / "people" / "people.onnx", WEIGHTS / "people" / "people-int8.onnx"
OUTPUT_STRIDES = {"boxes_8": 8, "boxes_16": 16, "silhouettes": 4}
# A box's channels are its score's logit, its centre's offset in cells, and its log size in four cells.
BOX_CHANNELS = {PEOPLE: slice(0, 5), HEADS: slice(5, 10), PLATES: slice(10, 15)}
PERSONS_HEAD = slice(15, 19)  # the offset in four cells, and the log size in cells
_SCORE_CHANNELS = [box.start for box in BOX_CHANNELS.values()]
_COLUMN, _ROW, _STRIDE, _SCALE = range(PERSONS_HEAD.stop, PERSONS_HEAD.stop + 4)  # after the channels of a cell
_SMALLEST_WHEN_SHRUNK_PX = {PEOPLE: 64, HEADS: 20, PLATES: 32}  # the level below sees anything smaller better
_MOST_OVERLAP = {PEOPLE: 0.55, HEADS: 0.3, PLATES: 0.25}
_OWN_HEAD_SHARE = 0.85  # of the sure score: such a head makes a person of a box that lies within another
# A small plate is doubtful for want of pixels. A tall one has no such excuse, so its doubt counts up to twice.
_PLATE_HEIGHTS_PX = (30, 70)
_PADDING = 114


class EmbeddedPeopleDetector(PeopleDetector):
    name = "embedded"
    terms = OWN_WEIGHTS

    def __init__(self, path: Path | None = None, cuda_index: int | None = None) -> None:
        """Without a path, the shipped network: in int8 on a CPU, and in float32 on a GPU."""
        self.sure_scores = {PEOPLE: 0.6, HEADS: 0.6, PLATES: 0.58}
        self.files = hashes_of(*([path] if path else [INT8_FILE, FLOAT_FILE]))
        self._network, self.on_gpu = Network(path or INT8_FILE, None), on_gpu(path or FLOAT_FILE, cuda_index)

    def detect(self, rgb: np.ndarray, least_share: float) -> Found:
        if self.on_gpu:
            return self.detect_together(Batch.of_one(rgb), least_share)[0]
        return self._decoded([self._maps(level) for level in _levels(rgb)], least_share)

    def detect_together(self, batch: Batch, least_share: float, *, halved: bool = False) -> list[Found]:
        assert self.on_gpu
        pictures = batch.levels(self.on_gpu.device, _PADDING, halved=halved)
        levels = [self.on_gpu.run(level, list(OUTPUT_STRIDES)) for level in pictures]
        return [
            self._decoded([self._checked(outputs, at) for outputs in levels], least_share)
            for at in range(len(batch.rgbs))
        ]

    def for_video(self) -> Callable[[np.ndarray, float], Found]:
        if self.on_gpu:
            return self.detect
        parts: dict[int, ChangedParts] = defaultdict(lambda: ChangedParts(self._maps))

        def detect(rgb: np.ndarray, least_share: float) -> Found:
            return self._decoded([parts[depth].maps(level) for depth, level in enumerate(_levels(rgb))], least_share)

        return detect

    def _maps(self, rgb: np.ndarray) -> list[np.ndarray]:
        return self._checked(self._network.run(np.ascontiguousarray(rgb)[None], list(OUTPUT_STRIDES)), 0)

    def _checked(self, outputs: list[np.ndarray], at: int) -> list[np.ndarray]:
        """One picture's channels x rows x columns, for each of OUTPUT_STRIDES."""
        maps = [output[at] for output in outputs]
        self.check_numbers(np.array([values.sum() for values in maps]))
        return maps

    def _decoded(self, levels: Sequence[Sequence[np.ndarray]], least_share: float) -> Found:
        least_scores = {kind: sure_score * least_share for kind, sure_score in self.sure_scores.items()}
        cells = _cells_over(levels, min(least_scores.values()))
        rows = {
            kind: merged(_candidates(cells, kind, least_score), _MOST_OVERLAP[kind])
            for kind, least_score in least_scores.items()
        }
        rows[HEADS] = without_nested(rows[HEADS])
        rows[PEOPLE] = without_parts(
            rows[PEOPLE], rows[HEADS][rows[HEADS][:, SCORE] >= _OWN_HEAD_SHARE * self.sure_scores[HEADS]]
        )
        silhouettes = [
            SilhouetteMap(_chances(level[2][0]), OUTPUT_STRIDES["silhouettes"] * PYRAMID_STEP**depth)
            for depth, level in enumerate(levels)
        ]
        return Found(rows, silhouettes)


def _levels(rgb: np.ndarray) -> Iterator[np.ndarray]:
    return (padded_to_grid(level, _PADDING) for level in pyramid(rgb))


def _chances(logits: np.ndarray) -> np.ndarray:
    return (255 / (1 + cv2.exp(-logits.clip(-20, 20)))).astype(np.uint8)


def _cells_over(levels: Sequence[Sequence[np.ndarray]], least_score: float) -> np.ndarray:
    """A row for each cell in which any kind has that score: its channels, column, row, stride and level's scale."""
    found = []
    for depth, level in enumerate(levels):
        for maps, stride in zip(level[:2], OUTPUT_STRIDES.values(), strict=False):
            rows, columns = np.nonzero(maps[_SCORE_CHANNELS].max(axis=0) > _logit(least_score))
            found.append(cells := np.empty((len(rows), _SCALE + 1)))
            cells[:, :_COLUMN], cells[:, _COLUMN], cells[:, _ROW] = maps[:, rows, columns].T, columns, rows
            cells[:, _STRIDE:] = stride, PYRAMID_STEP**depth
    return np.concatenate(found)


def _candidates(cells: np.ndarray, kind: str, least_score: float) -> np.ndarray:
    """In the pixels of the full picture."""
    cells = cells[cells[:, BOX_CHANNELS[kind].start] > _logit(least_score)]
    box, centres, scale = cells[:, BOX_CHANNELS[kind]], cells[:, _COLUMN:_STRIDE] + 0.5, cells[:, _SCALE]
    cell_px = (cells[:, _STRIDE] * scale)[:, None]
    parts = [_corners(centres + box[:, 1:3], 4 * np.exp(box[:, 3:])) * cell_px, 1 / (1 + np.exp(-box[:, :1]))]
    if kind == PEOPLE:
        head = cells[:, PERSONS_HEAD]
        parts.append(_corners(centres + 4 * head[:, :2], np.exp(head[:, 2:])) * cell_px)
    found = np.hstack(parts)
    is_kept = (scale == 1) | (sizes(found) >= _SMALLEST_WHEN_SHRUNK_PX[kind] * scale)
    if kind == PLATES:
        found[:, SCORE] **= np.interp(found[:, 3] - found[:, 1], _PLATE_HEIGHTS_PX, (1, 2))
        is_kept &= found[:, SCORE] > least_score
    return found[is_kept]


def _logit(score: float) -> float:
    return math.log(score / (1 - score))


def _corners(centres: np.ndarray, extents: np.ndarray) -> np.ndarray:
    return np.hstack([centres - extents / 2, centres + extents / 2])


def open_detector(loading: Loading) -> PeopleDetector:
    loading.allow("the embedded people detector", OWN_WEIGHTS, "use --people-detector yolox, which finds no plates")
    return EmbeddedPeopleDetector(cuda_index=loading.cuda_index)
