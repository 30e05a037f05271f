"""YuNet (Wu, Peng and Yu 2023), on OpenCV's own runner."""

import threading
from pathlib import Path

import cv2
import numpy as np

from streamdeid.detection.detector import Detector
from streamdeid.hub import HubFile

YUNET_FILE = HubFile(
    repository="opencv/face_detection_yunet",
    revision="3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    name="face_detection_yunet_2023mar.onnx",
    sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)


class YuNetDetector(Detector):
    name = "yunet"
    sure_score = 0.6
    smallest_when_shrunk_px = 40

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()  # the runner keeps its input size and its buffers between calls
        level = cv2.utils.logging.getLogLevel()
        # OpenCV 5 warns about a back-end option that its own wrapper sets.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        try:
            self._runner = cv2.FaceDetectorYN.create(str(path), "", (320, 320), nms_threshold=0.7, top_k=50_000)
        finally:
            cv2.utils.logging.setLogLevel(level)

    def candidates(self, rgb: np.ndarray, least_score: float) -> np.ndarray:
        below, beside = (max(0, 64 - side) for side in rgb.shape[:2])
        bgr = cv2.copyMakeBorder(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), 0, below, 0, beside, cv2.BORDER_CONSTANT)
        with self._lock:
            self._runner.setInputSize((bgr.shape[1], bgr.shape[0]))
            self._runner.setScoreThreshold(least_score)
            rows = self._runner.detect(bgr)[1]
        if rows is None:
            return np.zeros((0, 6))
        across = rows[:, 6:8] - rows[:, 4:6]
        return np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4], np.arctan2(across[:, 1], across[:, 0]), rows[:, 14]]
