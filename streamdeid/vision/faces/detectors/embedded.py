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
VERIFIER_PX, VERIFIER_SIDE_PER_BOX = 40, 1.6
LEAST_PROPOSAL = 0.17
LEAST_GATE_LOGIT = -4.0  # see pipelines/training/measure_gate.py
_PADDING = 110


def square_round(centre_px: np.ndarray, side_px: float) -> np.ndarray:
    left, top = centre_px - side_px / 2
    return np.array([[side_px, 0, left], [0, side_px, top]])


class Proposer(Detector):
    name = "embedded"
    terms = OWN_WEIGHTS
    sure_score = 0.6
    smallest_when_shrunk_px = 26
    searches_windows = True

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
        (chances,) = self._verifier.run(np.stack([cut(rgb, window, VERIFIER_PX) for window in windows]), ["chance"])
        if not np.isfinite(chances).all():
            raise StreamdeidError(f"the {self.name} detector gave values that are not numbers")
        faces = [
            replace(face, score=_score(face, chance), lenient_score=_lenient_score(face, chance))
            for face, chance in zip(proposals, chances.tolist(), strict=True)
        ]
        return sorted((face for face in faces if face.score >= least_score), key=lambda face: -face.score)


def _lenient_score(proposal: Region, chance: float) -> float:
    """A geometric mean in which the first network counts double."""
    return float((proposal.score**2 * chance) ** (1 / 3))


def _score(proposal: Region, chance: float) -> float:
    """A small face is doubtful for want of pixels. A large one has no such excuse, so its doubt counts for more."""
    strictness = min(max(1 + (proposal.size_px - 56) / 80, 1.0), 1.5)
    return float(_lenient_score(proposal, chance) ** strictness)


def open_detector(loading: Loading) -> Detector:
    loading.allow("the embedded face detector", OWN_WEIGHTS, "use --detector yunet")
    return EmbeddedDetector(cuda_index=loading.cuda_index)
