"""The detector of people, heads and plates that ships in the wheel. pipelines/training/people trains it."""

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
    HEAD_BOX,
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
        rows = {}
        for kind, sure_score in self.sure_scores.items():
            found = [
                _candidates(maps, kind, sure_score * least_share, stride, depth)
                for depth, level in enumerate(levels)
                for maps, stride in zip(level[:2], OUTPUT_STRIDES.values(), strict=False)
            ]
            rows[kind] = merged(np.concatenate(found), _MOST_OVERLAP[kind])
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


def _candidates(maps: np.ndarray, kind: str, least_score: float, stride: int, depth: int) -> np.ndarray:
    """In the pixels of the full picture."""
    rows, columns = np.nonzero(maps[BOX_CHANNELS[kind].start] > np.log(least_score / (1 - least_score)))
    if not len(rows):
        return np.zeros((0, HEAD_BOX.stop if kind == PEOPLE else SCORE + 1))
    values, cells = maps[:, rows, columns].T.astype(float), np.column_stack([columns, rows]) + 0.5
    box, cell_px = values[:, BOX_CHANNELS[kind]], stride * PYRAMID_STEP**depth
    parts = [_corners(cells + box[:, 1:3], 4 * np.exp(box[:, 3:])) * cell_px, 1 / (1 + np.exp(-box[:, :1]))]
    if kind == PEOPLE:
        head = values[:, PERSONS_HEAD]
        parts.append(_corners(cells + 4 * head[:, :2], np.exp(head[:, 2:])) * cell_px)
    found = np.hstack(parts)
    if kind == PLATES:
        found[:, SCORE] **= np.interp(found[:, 3] - found[:, 1], _PLATE_HEIGHTS_PX, (1, 2))
        found = found[found[:, SCORE] > least_score]
    return found[sizes(found) >= _SMALLEST_WHEN_SHRUNK_PX[kind] * PYRAMID_STEP**depth] if depth else found


def _corners(centres: np.ndarray, extents: np.ndarray) -> np.ndarray:
    return np.hstack([centres - extents / 2, centres + extents / 2])


def open_detector(loading: Loading) -> PeopleDetector:
    loading.allow("the embedded people detector", OWN_WEIGHTS, "use --people-detector yolox, which finds no plates")
    return EmbeddedPeopleDetector(cuda_index=loading.cuda_index)
