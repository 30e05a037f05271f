"""The shipped mesh network's points on the aligned faces, so that later networks learn in the windows they will get."""

import numpy as np

from pipelines.training import data
from streamdeid.core.regions import Region
from streamdeid.vision.mesh.fitting import MeshFitter, Surroundings
from streamdeid.vision.mesh.topology import POINT_COUNT

_FACE = Region(np.array([29.0, 30, 99, 114]), roll=0.0, score=1.0)  # where alignment puts it


def fitted_points_px() -> np.ndarray:
    """N x POINT_COUNT x 3, in the order of the index. NaN where no mesh fits."""
    path = data.WORK / "meshes-fitted.npy"
    if not path.exists():
        fitter, pictures = MeshFitter(), data.faces()
        points = np.full((len(pictures), POINT_COUNT, 3), np.nan, np.float32)
        for row, picture in enumerate(pictures):
            if mesh := fitter.fit(Surroundings(picture, np.zeros(2)), _FACE, None):
                points[row] = mesh.points_px
        data.save(path, points)
    return np.load(path)
