"""Label faces and synthetic portraits with MediaPipe's mesh and expression scores.

Runs in an environment of its own, since mediapipe installs a second OpenCV over the project's.
"""

from collections.abc import Iterable

import cv2
import mediapipe as mp
import numpy as np

from pipelines.training import data


def label(pictures: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """Points are in units of the picture's width; a face that the teacher misses is NaN."""
    options = mp.tasks.vision.FaceLandmarkerOptions(
        base_options=mp.tasks.BaseOptions(model_asset_path=str(data.SHARED / "models" / "face-landmarker.task")),
        output_face_blendshapes=True,
        min_face_detection_confidence=0.3,
    )
    points, expressions = [], []
    with mp.tasks.vision.FaceLandmarker.create_from_options(options) as teacher:
        for picture in pictures:
            large = cv2.resize(picture, (384, 384), interpolation=cv2.INTER_CUBIC)
            found = teacher.detect(mp.Image(mp.ImageFormat.SRGB, large))
            if found.face_landmarks:
                points.append(np.array([(p.x, p.y, p.z) for p in found.face_landmarks[0]]))
                expressions.append(np.array([shape.score for shape in found.face_blendshapes[0]]))
            else:
                points.append(np.full((478, 3), np.nan))
                expressions.append(np.full(52, np.nan))
    return {"points": np.array(points, np.float32), "expressions": np.array(expressions, np.float32)}


if __name__ == "__main__":
    for name, source in (("synthetic", data.synthetic_portraits), ("faces", data.faces)):
        if not (path := data.WORK / f"meshes-{name}.npz").exists():
            data.save(path, label(source()))
