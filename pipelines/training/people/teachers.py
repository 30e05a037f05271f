"""The two detectors that label what the data sets leave out. Rows are left, top, right, bottom, score."""

import cv2
import numpy as np
import onnxruntime

from pipelines.training import data
from streamdeid.vision.people.detectors.yolox import YoloxDetector

PEOPLE_TEACHER = data.SHARED / "models" / "people-teacher.onnx"
_PADDING = 114
_COCO_PERSON, _COCO_VEHICLES = [0], [2, 3, 5, 7]
_HEADS_SIZE_PX, _HEAD_CLASS = (320, 256), 1


def one_thread_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def without_duplicates(rows: np.ndarray, least_score: float, most_overlap: float) -> np.ndarray:
    rows = rows[rows[:, 4] >= least_score]
    sized = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
    return rows[list(cv2.dnn.NMSBoxes(sized.tolist(), rows[:, 4].tolist(), 0, most_overlap))]


def _fitted(rgb: np.ndarray, width: int, height: int) -> tuple[np.ndarray, float]:
    scale = min(width / rgb.shape[1], height / rgb.shape[0])
    size = [max(1, int(side * scale)) for side in rgb.shape[1::-1]]
    bgr = np.full((height, width, 3), _PADDING, np.float32)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    bgr[: size[1], : size[0]] = cv2.resize(rgb, size, interpolation=method)[..., ::-1]
    return bgr, scale


class PeopleTeacher:
    def __init__(self) -> None:
        self._yolox = YoloxDetector(PEOPLE_TEACHER)

    def people_and_vehicles(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = self._yolox.boxes_and_scores(rgb)
        people, vehicles = (
            without_duplicates(np.c_[boxes, scores[:, classes].max(axis=1)], 0.1, 0.5)
            for classes in (_COCO_PERSON, _COCO_VEHICLES)
        )
        return people, vehicles


class HeadsTeacher:
    def __init__(self) -> None:
        from ai_edge_litert.interpreter import Interpreter  # only the labelling environment has it

        self._model = Interpreter(str(data.SHARED / "models" / "heads-teacher.tflite"), num_threads=1)
        self._model.allocate_tensors()

    def heads(self, rgb: np.ndarray, window: np.ndarray) -> np.ndarray:
        left, top, right, bottom = window.clip(0, rgb.shape[1::-1] * 2).astype(int).tolist()
        if min(right - left, bottom - top) < 4:
            return np.zeros((0, 5))
        bgr, scale = _fitted(rgb[top:bottom, left:right], *_HEADS_SIZE_PX)
        self._model.set_tensor(self._model.get_input_details()[0]["index"], bgr[None])
        self._model.invoke()
        rows = self._model.get_tensor(self._model.get_output_details()[0]["index"])
        rows = rows[rows[:, 1] == _HEAD_CLASS]
        return np.c_[rows[:, 3:7] / scale + [left, top, left, top], rows[:, 2]]
