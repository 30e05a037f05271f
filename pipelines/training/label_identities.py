"""Cut faces on the ArcFace template and label them with the identity teacher, in resumable shards."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np
import onnxruntime

from pipelines.training import data, label_boxes
from streamdeid.crops import cut
from streamdeid.packs.compact.geometry import recognition_window

STORED_PX = 80
MARGIN = 0.06  # kept round the template, so that training can shift and turn it
WITH_MARGIN = np.array([[1 + 2 * MARGIN, 0, -MARGIN], [0, 1 + 2 * MARGIN, -MARGIN], [0, 0, 1]])
SHARD = 2000
EXTRA_FACES = 16_000


@cache
def _teacher() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(data.SHARED / "models" / "identity-teacher.onnx", options)


def embed(picture: np.ndarray, five: np.ndarray) -> np.ndarray:
    face = cut(picture, recognition_window(five), 112).transpose(2, 0, 1)[None].astype(np.float32)
    vector = _teacher().run(None, {"face": face / 127.5 - 1})[0][0]
    return vector / np.linalg.norm(vector)


def label_shard(name: str, faces: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
    """`faces` gives pictures with their five points, and is only read when the shard is missing."""
    if not (path := data.WORK / "identities" / f"{name}.npz").exists():
        rows = [(cut(p, recognition_window(five) @ WITH_MARGIN, STORED_PX), embed(p, five)) for p, five in faces]
        crops, embeddings = zip(*rows, strict=True)
        data.save(path, {"crops": np.array(crops), "embeddings": np.array(embeddings)})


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
    faces, points, extra = data.faces(), indexed_points(), data.extra_pictures("faces")
    extra = [extra[i] for i in np.random.default_rng(0).permutation(len(extra))[:EXTRA_FACES]]
    for first in range(0, len(faces), SHARD):
        rows = slice(first, first + SHARD)
        label_shard(f"faces-{first:06}", zip(faces[rows], points[rows], strict=True))
    for first in range(0, len(extra), SHARD):
        files = extra[first : first + SHARD]
        label_shard(f"extra-{first:06}", _located(data.decode(f.read_bytes()) for f in files))


if __name__ == "__main__":
    main()
