"""Label the aligned faces and any extra scenes with the large YuNet, for the detector."""

import json

import cv2
import numpy as np

from pipelines.training import data


def teacher() -> cv2.FaceDetectorYN:
    return cv2.FaceDetectorYN.create(str(data.SHARED / "models" / "yunet.onnx"), "", (128, 128), 0.3)


def find(detector: cv2.FaceDetectorYN, picture: np.ndarray) -> np.ndarray:
    """N x 15, best first: x, y, width, height, five points, score."""
    detector.setInputSize((picture.shape[1], picture.shape[0]))
    rows = detector.detect(np.ascontiguousarray(picture[..., ::-1]))[1]
    return np.zeros((0, 15), np.float32) if rows is None else rows


def central(rows: np.ndarray, centre: tuple[float, float]) -> np.ndarray:
    """The face that covers `centre`, or NaN."""
    covers = ((rows[:, :2] < centre) & (rows[:, :2] + rows[:, 2:4] > centre)).all(axis=1)
    return rows[covers][0] if covers.any() else np.full(15, np.nan, np.float32)


def shrunk(picture: np.ndarray, long_side: int = 416) -> np.ndarray:
    scale = min(1.0, long_side / max(picture.shape))
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def main() -> None:
    cv2.setNumThreads(1)
    detector = teacher()
    if not (path := data.WORK / "boxes-faces.npy").exists():
        data.save(path, np.array([central(find(detector, face), (64, 70)) for face in data.faces()]))
    if not (path := data.WORK / "boxes-extra.json").exists():
        rows = {
            str(file.relative_to(data.WORK)): find(detector, shrunk(data.decode(file.read_bytes()))).tolist()
            for file in data.extra_pictures("scenes")
        }
        path.write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
