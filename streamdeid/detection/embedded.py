"""The detector that ships in the wheel, on ONNX Runtime."""

import os
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from streamdeid.detection.detector import Detector

EMBEDDED_FILE = Path(__file__).parents[1] / "weights" / "detector.onnx"
OUTPUT_STRIDES = {"faces_8": 8, "faces_16": 16}


class EmbeddedDetector(Detector):
    name = "embedded"
    sure_score = 0.42
    smallest_when_shrunk_px = 26

    def __init__(self, path: Path = EMBEDDED_FILE, cuda_index: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(8, os.cpu_count() or 1)
        # Spinning would take cores from the other stages.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it keeps a plan for every picture size
        providers: list[str | tuple[str, dict[str, int]]] = ["CPUExecutionProvider"]
        if cuda_index is not None and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
            providers.insert(0, ("CUDAExecutionProvider", {"device_id": cuda_index}))
        self._session = onnxruntime.InferenceSession(path, options, providers=providers)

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
