"""SCRFD (Guo et al. 2021), through the insightface package."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

from streamdeid.core.terms import Terms
from streamdeid.downloads.hub import hashes_of, models_folder
from streamdeid.downloads.insightface_extra import model_zoo
from streamdeid.downloads.model_files import SCRFD_FILE
from streamdeid.errors import StreamdeidError
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.loading import Loading


class _CheckedSession(onnxruntime.InferenceSession):
    """The package drops a score of NaN as too low, which would pass for a frame without faces."""

    def run(self, *arguments: Any) -> list[np.ndarray]:
        outputs = super().run(*arguments)
        if not all(np.isfinite(output).all() for output in outputs):
            raise StreamdeidError("the scrfd detector gave values that are not numbers")
        return outputs


class ScrfdDetector(Detector):
    name = "scrfd"
    terms = Terms(SCRFD_FILE.terms, allows_commercial_use=False)
    sure_score = 0.5
    smallest_when_shrunk_px = 40

    def __init__(self, path: Path, cuda_index: int | None = None) -> None:
        self.files = hashes_of(path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(8, cv2.getNumberOfCPUs())
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3  # the file declares its outputs for 640 px, and any other size draws warnings
        cuda = [] if cuda_index is None else [("CUDAExecutionProvider", {"device_id": cuda_index})]
        session = _CheckedSession(path, options, providers=[*cuda, "CPUExecutionProvider"])
        # By default it would build and keep a session for every size of picture.
        self._model = model_zoo("--detector scrfd").SCRFD(str(path), session, static_shape_sessions=False)

    def candidates(self, rgb: np.ndarray, least_score: float) -> np.ndarray:
        """At the picture's own size: the package's `detect` would shrink it to 640 px, and lose small faces."""
        below, beside = (-side % 32 for side in rgb.shape[:2])
        bgr = cv2.copyMakeBorder(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), 0, below, 0, beside, cv2.BORDER_CONSTANT)
        scores, boxes, points = map(np.concatenate, self._model.forward(bgr, least_score))
        across = points[:, 1] - points[:, 0]
        return np.c_[boxes, np.arctan2(across[:, 1], across[:, 0]), scores]


def open_detector(loading: Loading) -> Detector:
    loading.allow("the scrfd face detector", ScrfdDetector.terms, "use --detector yunet")
    model_zoo("--detector scrfd")  # said first, or the file would be downloaded for nothing
    return ScrfdDetector(SCRFD_FILE.checked(models_folder(loading.models_dir)), loading.cuda_index)
