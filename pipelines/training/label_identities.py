"""Cut faces on the ArcFace template and label them with the identity teacher, in resumable shards."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np
import openvino

from pipelines.training import data, label_boxes
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.geometry import recognition_window

STORED_PX = 80
MARGIN = 0.06  # kept round the template, so that training can shift and turn it
WITH_MARGIN = np.array([[1 + 2 * MARGIN, 0, -MARGIN], [0, 1 + 2 * MARGIN, -MARGIN], [0, 0, 1]])
SHARD = 2000
HINT_LAYERS, HINT_CELLS = ("_plus9", "_plus11"), 8


@cache
def _teacher() -> openvino.InferRequest:
    """OpenVINO runs this network's PReLUs nearly twice as fast as ONNX Runtime."""
    core = openvino.Core()
    model = core.read_model(data.SHARED / "models" / "identity-teacher.onnx")
    model.add_outputs(list(HINT_LAYERS))
    model.reshape([1, 3, 112, 112])
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    return core.compile_model(model, "CPU", options).create_infer_request()


def ask_teacher(picture: np.ndarray, five: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unit embedding, and the hints: two inner layers, which teach far more per face than 128 numbers do."""
    face = cut(picture, recognition_window(five), 112).transpose(2, 0, 1)[None].astype(np.float32)
    vector, *layers = (output[0] for output in _teacher().infer([face / 127.5 - 1]).values())
    hints = np.concatenate([(cells := _to_cells(layer.shape[-1])) @ layer @ cells.T for layer in layers])
    return vector / np.linalg.norm(vector), hints.astype(np.float16)


@cache
def _to_cells(side: int) -> np.ndarray:
    return cv2.resize(np.eye(side, dtype=np.float32), (side, HINT_CELLS), interpolation=cv2.INTER_AREA)


def embed(picture: np.ndarray, five: np.ndarray) -> np.ndarray:
    return ask_teacher(picture, five)[0]


def label_shard(name: str, faces: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
    """`faces` gives pictures with their five points, and is only read when the shard is missing."""
    if not (path := data.WORK / "identities" / f"{name}.npz").exists():
        rows = [(cut(p, recognition_window(f) @ WITH_MARGIN, STORED_PX), *ask_teacher(p, f)) for p, f in faces]
        columns = map(np.array, zip(*rows, strict=True))
        data.save(path, dict(zip(("crops", "embeddings", "hints"), columns, strict=True)))


def load(kind: str, field: str) -> np.ndarray:
    return np.concatenate([np.load(path)[field] for path in sorted((data.WORK / "identities").glob(f"{kind}-*.npz"))])


def indexed_points() -> np.ndarray:
    names = [f"{point}_{axis}" for point in ("eye_l", "eye_r", "nose", "mouth_l", "mouth_r") for axis in "xy"]
    return np.array([[float(row[name]) for name in names] for row in data.face_index()]).reshape(-1, 5, 2)


def _located(pictures: Iterable[np.ndarray]) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    detector = label_boxes.teacher()
    for picture in pictures:
        scale = 128 / max(picture.shape)
        small = label_boxes.shrunk(picture, 128)
        row = label_boxes.central(label_boxes.find(detector, small), (small.shape[1] / 2, small.shape[0] * 0.55))
        if row[14] > 0.6:
            yield picture, row[4:14].reshape(5, 2) / scale


def main() -> None:
    cv2.setNumThreads(1)
    faces, points, extra = data.faces(), indexed_points(), data.extra_faces()[0]
    for first in range(0, len(faces), SHARD):
        rows = slice(first, first + SHARD)
        label_shard(f"faces-{first:06}", zip(faces[rows], points[rows], strict=True))
    for first in range(0, len(extra), SHARD):
        files = extra[first : first + SHARD]
        label_shard(f"extra-{first:06}", _located(data.decode(f.read_bytes()) for f in files))


if __name__ == "__main__":
    main()
