"""Read pictures of one face each with MediaPipe: `teacher.py MODEL PICTURES.npy READINGS.npz`.

It runs in MediaPipe's own environment, so it imports nothing of the project.
"""

import sys

import mediapipe as mp
import numpy as np


def read(model: str, pictures: np.ndarray) -> dict[str, np.ndarray]:
    """A row for each picture, which is NaN where no face is found."""
    options = mp.tasks.vision.FaceLandmarkerOptions(
        base_options=mp.tasks.BaseOptions(model_asset_path=model),
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    points, rotations, scores = (np.full((len(pictures), *shape), np.nan) for shape in ((478, 2), (3, 3), (52,)))
    with mp.tasks.vision.FaceLandmarker.create_from_options(options) as teacher:
        for row, picture in enumerate(pictures):
            if (found := teacher.detect(mp.Image(mp.ImageFormat.SRGB, picture))).face_landmarks:
                points[row] = [(point.x, point.y) for point in found.face_landmarks[0]]
                rotations[row] = found.facial_transformation_matrixes[0][:3, :3]
                scores[row] = [shape.score for shape in found.face_blendshapes[0]]
    return {"points": points, "rotations": rotations, "scores": scores}


if __name__ == "__main__":
    model, pictures, readings = sys.argv[1:]
    np.savez(readings, allow_pickle=False, **read(model, np.load(pictures)))
