"""The detector that ships in the wheel, on ONNX Runtime: one network proposes faces, and a second looks closer."""

import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from streamdeid.crops import cut
from streamdeid.detection.detector import Detection, Detector
from streamdeid.errors import StreamdeidError

EMBEDDED_FILE = Path(__file__).parents[1] / "weights" / "detector.onnx"
VERIFIER_FILE = EMBEDDED_FILE.with_name("verifier.onnx")
OUTPUT_STRIDES = {"faces_8": 8, "faces_16": 16}
VERIFIER_PX, VERIFIER_SIDE_PER_BOX = 40, 1.6
LEAST_PROPOSAL = 0.17


def _session(path: Path, cuda_index: int | None, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning would take cores from the other stages.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it keeps a plan for every picture size
    providers: list[str | tuple[str, dict[str, int]]] = ["CPUExecutionProvider"]
    if cuda_index is not None and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": cuda_index}))
    return onnxruntime.InferenceSession(path, options, providers=providers)


def square_round(centre_px: np.ndarray, side_px: float) -> np.ndarray:
    return np.c_[np.eye(2) * side_px, centre_px - side_px / 2]


class Proposer(Detector):
    name = "embedded"
    sure_score = 0.6
    smallest_when_shrunk_px = 26

    def __init__(self, path: Path = EMBEDDED_FILE, cuda_index: int | None = None) -> None:
        self._session = _session(path, cuda_index, threads=min(8, os.cpu_count() or 1))

    def candidates(self, rgb: np.ndarray, least_score: float) -> np.ndarray:
        below, beside = (-side % 32 for side in rgb.shape[:2])
        padded = cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(110, 110, 110))
        levels = self._session.run(list(OUTPUT_STRIDES), {"rgb": padded[None]})
        found = []
        for stride, (level,) in zip(OUTPUT_STRIDES.values(), levels, strict=True):
            rows, columns = np.nonzero(~(level[0] < least_score))  # keeps NaN, so that it is noticed
            score, x, y, log_width, log_height, cos, sin = level[:, rows, columns]
            centre = (np.c_[columns + x, rows + y] + 0.5) * stride
            half = np.exp(np.c_[log_width, log_height]) * 2 * stride
            found.append(np.c_[centre - half, centre + half, np.arctan2(sin, cos), score])
        return np.concatenate(found)


class EmbeddedDetector(Proposer):
    def __init__(self, path: Path = EMBEDDED_FILE, cuda_index: int | None = None) -> None:
        super().__init__(path, cuda_index)
        self._verifier = _session(VERIFIER_FILE, cuda_index, threads=1)

    def detect(self, rgb: np.ndarray, least_score: float) -> list[Detection]:
        if not (proposals := super().detect(rgb, LEAST_PROPOSAL)):
            return []
        windows = (square_round(face.centre_px, face.size_px * VERIFIER_SIDE_PER_BOX) for face in proposals)
        (chances,) = self._verifier.run(None, {"rgb": np.stack([cut(rgb, window, VERIFIER_PX) for window in windows])})
        if not np.isfinite(chances).all():
            raise StreamdeidError(f"the {self.name} detector gave values that are not numbers")
        faces = [replace(face, score=_score(face, chance)) for face, chance in zip(proposals, chances, strict=True)]
        return sorted((face for face in faces if face.score >= least_score), key=lambda face: -face.score)


def _score(proposal: Detection, chance: float) -> float:
    """A geometric mean in which the first network counts double.

    A small face is doubtful for want of pixels. A large one has no such excuse, so its doubt counts for more.
    """
    strictness = np.interp(proposal.size_px, (56, 96), (1.0, 1.5))
    return float((proposal.score**2 * chance) ** (strictness / 3))
