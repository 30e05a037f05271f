"""YuNet (Wu, Peng and Yu 2023), on ONNX Runtime."""

from pathlib import Path

import cv2
import numpy as np

from streamdeid.core.terms import OWN_WEIGHTS, Terms
from streamdeid.downloads.hub import HubFile, hashes_of
from streamdeid.vision.any_size import for_any_size
from streamdeid.vision.batch import Batch
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.faces.gate import GATE_FILE
from streamdeid.vision.loading import Loading
from streamdeid.vision.network import Network, on_gpu, padded_to_grid

YUNET_FILE = HubFile(
    repository="opencv/face_detection_yunet",
    revision="3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    name="face_detection_yunet_2023mar.onnx",
    sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
_MIT = Terms("MIT", allows_commercial_use=True)
_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]
_SAME_BOX_OVERLAP = 0.7
_LEAST_GATE_LOGIT = -4.5  # it finds harder faces than the embedded detector, which the gate learnt from


class YuNetDetector(Detector):
    name = "yunet"
    sure_score, clear_score = 0.6, 0.8
    smallest_when_shrunk_px = 40
    searches_windows = True

    def __init__(self, path: Path, cuda_index: int | None = None, *, gated: bool = True, terms: Terms = _MIT) -> None:
        """The gate makes it faster on a CPU, but is among the project's own weights, and brings their terms."""
        model = for_any_size(path.read_bytes())
        self._network, self.on_gpu = Network(model, None), on_gpu(model, cuda_index)
        self.files = hashes_of(path, GATE_FILE) if gated else hashes_of(path)
        self.least_gate_logit = _LEAST_GATE_LOGIT if gated and cuda_index is None else None
        with_gate = Terms(f"{terms.text}; its gate, which --permissive-only leaves out: {OWN_WEIGHTS.text}", False)
        self.terms = terms if self.least_gate_logit is None else with_gate

    def candidates(self, rgb: np.ndarray, least_score: float) -> np.ndarray:
        padded = padded_to_grid(rgb, 0)
        outputs = self._network.run(np.array(cv2.split(padded)[::-1], np.float32)[None], _OUTPUTS)
        return self._decoded([output[0] for output in outputs], padded.shape[1], least_score)

    def candidates_on_gpu(self, batch: Batch, least_score: float) -> list[list[np.ndarray]]:
        assert self.on_gpu
        found = []
        for level in batch.levels(self.on_gpu.device, 0):
            outputs = self.on_gpu.run(level.flip(3).permute(0, 3, 1, 2).float(), _OUTPUTS)
            # A file that was exported for one picture lists the cells of the whole batch as that picture's.
            by_picture = zip(*(output.reshape(len(level), -1, output.shape[-1]) for output in outputs), strict=True)
            found.append([self._decoded(list(one), level.shape[2], least_score) for one in by_picture])
        return found

    def _decoded(self, outputs: list[np.ndarray], width_px: int, least_score: float) -> np.ndarray:
        found = [np.zeros((0, 6))]
        for level, stride in enumerate(_STRIDES):
            is_face, is_object, boxes, points = outputs[4 * level : 4 * level + 4]
            scores = np.sqrt(np.maximum(is_face * is_object, 0))[:, 0]  # some builds' sigmoid rounds to below zero
            cells = np.flatnonzero(~(scores < least_score))  # keeps NaN, so that it is noticed
            if not len(cells):
                continue
            centre = (np.column_stack(np.divmod(cells, width_px // stride)[::-1]) + boxes[cells, :2]) * stride
            half = np.exp(boxes[cells, 2:]) * stride / 2
            across, down = (points[cells, 2:4] - points[cells, :2]).T  # from eye to eye
            found.append(np.column_stack([centre - half, centre + half, np.arctan2(down, across), scores[cells]]))
        rows = np.concatenate(found)
        if len(rows) < 2 or not np.isfinite(rows).all():
            return rows
        sized = np.column_stack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
        return rows[list(cv2.dnn.NMSBoxes(sized.tolist(), rows[:, 5].tolist(), 0, _SAME_BOX_OVERLAP))]


def open_detector(loading: Loading) -> Detector:
    return YuNetDetector(loading.fetch(YUNET_FILE), loading.cuda_index, gated=not loading.permissive_only)
