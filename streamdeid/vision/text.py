"""PP-OCR's text detector, through its makers' `rapidocr` package. Nothing is read, only found."""

import threading
from collections.abc import Callable
from functools import partial
from importlib import import_module, resources
from pathlib import Path

import cv2
import numpy as np

from streamdeid.core.terms import Terms
from streamdeid.downloads.hub import hashes_of
from streamdeid.errors import StreamdeidError, missing_extra

_MODEL = "models/PP-OCRv6_det_small.onnx"  # named, since the package would otherwise go online if it were missing
_SHORT_SIDE_PX, _LONG_SIDE_PX = 480, 4096  # a smaller picture is enlarged, and a larger one shrunk


class TextDetector:
    name = "rapidocr"
    terms = Terms("Apache-2.0", allows_commercial_use=True)
    sure_score = 0.5

    def __init__(self, least_score: float) -> None:
        try:
            package = import_module("rapidocr")
        except ImportError as error:
            raise missing_extra("--hide text", "text", error) from None
        self.files = hashes_of(path := Path(str(resources.files(package) / _MODEL)))
        options = {
            "Global.use_cls": False,
            "Global.use_rec": False,
            "Global.log_level": "error",
            "Global.max_side_len": _LONG_SIDE_PX,
            "Det.model_path": str(path),
            "Det.limit_side_len": _SHORT_SIDE_PX,
            "Det.box_thresh": least_score,
            "Det.max_candidates": _LONG_SIDE_PX**2,  # by default, lines after the thousandth are dropped
            "EngineConfig.onnxruntime.intra_op_num_threads": min(4, cv2.getNumberOfCPUs()),
        }
        self._engine, self._lock = package.RapidOCR(params=options), threading.Lock()
        self.detect(np.zeros((32, 32, 3), np.uint8))  # it loads its model on first use
        self._engine.text_det.session = partial(_checked, self._engine.text_det.session)
        self._engine.text_det.sorted_boxes = np.asarray  # it would put the boxes in reading order, but not their scores

    def detect(self, rgb: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """Each line's four corners, and its score."""
        with self._lock:  # the engine keeps each call's options in itself
            found = self._engine(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        return [] if found.boxes is None else list(zip(np.array(found.boxes, float), found.scores, strict=True))


def _checked(network: Callable[[np.ndarray], np.ndarray], pictures: np.ndarray) -> np.ndarray:
    """The package takes NaN for too low a score, which would pass for a picture without text."""
    if not np.isfinite(chances := network(pictures)).all():
        raise StreamdeidError("the text detector gave values that are not numbers")
    return chances
