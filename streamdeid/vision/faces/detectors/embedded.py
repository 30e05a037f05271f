"""The detector that ships in the wheel, on ONNX Runtime: one network proposes faces, and a second looks closer."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from streamdeid.core.regions import Region
from streamdeid.core.terms import OWN_WEIGHTS
from streamdeid.downloads.hub import hashes_of
from streamdeid.errors import StreamdeidError
from streamdeid.vision.batch import Batch
from streamdeid.vision.crops import cut
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.gate import GATE_FILE
from streamdeid.vision.loading import Loading
from streamdeid.vision.network import Network, on_gpu, padded_to_grid
from streamdeid.vision.weights import WEIGHTS

EMBEDDED_FILE = WEIGHTS / "detector.onnx"
INT8_FILE = EMBEDDED_FILE.with_name("detector-int8.onnx")
VERIFIER_FILE = EMBEDDED_FILE.with_name("verifier.onnx")
OUTPUT_STRIDES = {"faces_8": 8, "faces_16": 16}
VERIFIER_PX, VERIFIER_SIDE_PER_BOX = 48, 1.92
VERIFIER_OUTPUTS = ["chance", "box"]  # the box is from the proposal's centre, in sizes of the proposal
LEAST_PROPOSAL = 0.19
LEAST_GATE_LOGIT = -4.0  # see pipelines/training/measure_gate.py
_PADDING = 110
_VERIFIER_BOX_SHARE = 0.6  # a blend of the two networks' boxes fits better than either
# Set on the held-out scenes, so that the tracker's thresholds keep their rates of false faces.
_MEANS, _SCORES = (0, 0.27, 0.385, 0.55, 1), (0, 0.27, 0.42, 0.6, 1)


def square_round(centre_px: np.ndarray, side_px: float) -> np.ndarray:
    left, top = centre_px - side_px / 2
    return np.array([[side_px, 0, left], [0, side_px, top]])


class Proposer(Detector):
    name = "embedded"
    terms = OWN_WEIGHTS
    sure_score = 0.6
    smallest_when_shrunk_px = 26
    searches_windows = True
    context_px = 192

    def __init__(self, path: Path | None = None, cuda_index: int | None = None) -> None:
        """Without a path, the shipped network: in int8 on a CPU, and in float32 on a GPU, which has no use for int8."""
        self._network, self.on_gpu = Network(path or INT8_FILE, None), on_gpu(path or EMBEDDED_FILE, cuda_index)

    def candidates(self, rgb: np.ndarray, least_score: float) -> np.ndarray:
        outputs = self._network.run(padded_to_grid(rgb, _PADDING)[None], list(OUTPUT_STRIDES))
        return self._decoded(outputs, 0, least_score)

    def candidates_on_gpu(self, batch: Batch, least_score: float) -> list[list[np.ndarray]]:
        assert self.on_gpu
        levels = (self.on_gpu.run(level, list(OUTPUT_STRIDES)) for level in batch.levels(self.on_gpu.device, _PADDING))
        return [[self._decoded(outputs, at, least_score) for at in range(len(batch.rgbs))] for outputs in levels]

    def _decoded(self, outputs: list[np.ndarray], at: int, least_score: float) -> np.ndarray:
        found = [np.zeros((0, 6))]
        for stride, level in zip(OUTPUT_STRIDES.values(), (output[at] for output in outputs), strict=True):
            rows, columns = np.nonzero(~(level[0] < least_score))  # keeps NaN, so that it is noticed
            if len(rows):
                score, x, y, *log_size, cos, sin = level[:, rows, columns]
                centre, half = (np.array([columns + x, rows + y]) + 0.5) * stride, np.exp(log_size) * 2 * stride
                found.append(np.array([*(centre - half), *(centre + half), np.arctan2(sin, cos), score]).T)
        return np.concatenate(found)


class EmbeddedDetector(Proposer):
    def __init__(self, path: Path | None = None, cuda_index: int | None = None) -> None:
        super().__init__(path, cuda_index)
        self.files = hashes_of(*([path] if path else [INT8_FILE, EMBEDDED_FILE]), VERIFIER_FILE, GATE_FILE)
        self._verifier = Network(VERIFIER_FILE, cuda_index)
        self.least_gate_logit = LEAST_GATE_LOGIT

    def least_candidate_score(self, least_score: float) -> float:
        return LEAST_PROPOSAL

    def faces_from(self, rgb: np.ndarray, rows: np.ndarray, least_score: float) -> list[Region]:
        proposals = super().faces_from(rgb, rows, LEAST_PROPOSAL)
        if not (proposals := [face for face in proposals if _score(face, chance=1.0) >= least_score]):
            return []
        windows = (square_round(face.centre_px, face.size_px * VERIFIER_SIDE_PER_BOX) for face in proposals)
        crops = np.stack([cut(rgb, window, VERIFIER_PX) for window in windows])
        chances, boxes = self._verifier.run(crops, VERIFIER_OUTPUTS)
        if not (np.isfinite(chances).all() and np.isfinite(boxes).all()):
            raise StreamdeidError(f"the {self.name} detector gave values that are not numbers")
        rows = np.array([_verified(*answer) for answer in zip(proposals, chances.tolist(), boxes, strict=True)])
        faces = super().faces_from(rgb, rows[rows[:, 5] >= least_score], least_score)  # two may now be on one face
        return [replace(face, lenient_score=face.score ** (1 / _strictness(face.size_px))) for face in faces]


def _verified(proposal: Region, chance: float, box: np.ndarray) -> list[float]:
    """A row like a candidate's."""
    box_px = np.tile(proposal.centre_px, 2) + box * proposal.size_px
    box_px = proposal.box_px + _VERIFIER_BOX_SHARE * (box_px - proposal.box_px)
    return [*box_px, proposal.roll, _score(proposal, chance)]


def _score(proposal: Region, chance: float) -> float:
    """From a geometric mean in which the first network counts threefold, so that the second cannot veto it."""
    mean = (proposal.score**3 * chance) ** (1 / 4)
    return float(np.interp(mean, _MEANS, _SCORES) ** _strictness(proposal.size_px))


def _strictness(size_px: float) -> float:
    """A small face is doubtful for want of pixels. A large one has no such excuse, so its doubt counts for more."""
    return min(max(1 + (size_px - 56) / 80, 1.0), 1.5)


def open_detector(loading: Loading) -> Detector:
    loading.allow("the embedded face detector", OWN_WEIGHTS, "use --detector yunet")
    return EmbeddedDetector(cuda_index=loading.cuda_index)
