"""Pictures of heads with their meshes. docs/development.md says where the further data goes."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from PIL import Image

from pipelines.training import data
from streamdeid.core.regions import Region
from streamdeid.vision.mesh.fitting import Mesh, MeshFitter, Surroundings

FOLDER = data.WORK / "extra" / "heads"
BACKGROUND, SKIN, EARS, NECK_AND_CLOTHES = 0, 1, (8, 9), (16, 17, 18)  # CelebAMask-HQ's classes
ALIGNED_BOX = np.array([0.25, 0.22, 0.75, 0.88])  # where the face is in an aligned picture

_fitter = cache(MeshFitter)


def mesh_in(picture: np.ndarray, box_px: np.ndarray) -> Mesh | None:
    return _fitter().fit(Surroundings(picture, np.zeros(2), is_whole_frame=True), Region(box_px, 0.0, 1.0), None)


def parsed_portraits() -> Iterator[tuple[np.ndarray, np.ndarray, Mesh]]:
    """CelebAMask-HQ: a picture, each pixel's class, and the mesh."""
    for path in sorted((FOLDER / "celebamask" / "images").iterdir()):
        picture = data.decode(path.read_bytes())
        if mesh := mesh_in(picture, ALIGNED_BOX * len(picture)):
            yield picture, np.array(Image.open(path.parents[1] / "masks" / f"{path.stem}.png")), mesh
