"""How close the shipped mesh, identity, gender and expression networks are to their labels, on held-out faces."""

import json

import numpy as np
import torch

from pipelines.training import attributes, data, label_identities, loop
from pipelines.training.train_mesh import teacher_meshes
from streamdeid.replacers.packs.compact.traits import TraitNetwork, load_traits
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.fitting import MESH_PX, MeshFitter, Surroundings
from streamdeid.vision.mesh.geometry import Window, recognition_window, transform

CPU = torch.device("cpu")
SMILE = 44


def main() -> None:
    held_out = slice(data.HELD_OUT_FACES)
    pictures, fives = data.faces()[held_out], label_identities.indexed_points()[held_out]
    points, expressions = (labels[held_out] for labels in teacher_meshes("faces"))
    meshed, points = np.isfinite(points[:, 0, 0]), points * pictures.shape[1]

    windows = [Window.around(mesh) for mesh in points[meshed]]
    fitter, around = MeshFitter(), (Surroundings(picture, np.zeros(2)) for picture in pictures[meshed])
    found = [fitter.read([picture.cut(window, MESH_PX)])[0][0] for picture, window in zip(around, windows, strict=True)]
    misses = [
        np.linalg.norm(transform(mesh, window.to_picture)[:, :2] - truth[:, :2], axis=1).mean() / np.ptp(truth[:, 1])
        for mesh, window, truth in zip(found, windows, points[meshed], strict=True)
    ]

    crops = [cut(p, recognition_window(five), TraitNetwork.side_px) for p, five in zip(pictures, fives, strict=True)]
    traits = load_traits(data.WEIGHTS, CPU)(loop.pictures_to_tensor(crops, CPU))
    male, age = attributes.fairface()[held_out].T
    stated = np.isfinite(male)  # FairFace alone: the extra pictures may hold the same people as the rest
    cosines = (traits.identity.numpy() * label_identities.load("faces", "embeddings")[held_out]).sum(axis=1)
    figures = {
        "mesh_miss_over_face_height": np.mean(misses),
        "identity_cosine_to_teacher": cosines[stated].mean(),
        "gender_accuracy": np.mean((traits.male_logit.numpy() > 0)[stated] == male[stated]),
        "age_correlation": np.corrcoef(traits.age.numpy()[stated], age[stated])[0, 1],
        "smile_correlation": np.corrcoef(traits.expression.numpy()[meshed, SMILE], expressions[meshed, SMILE])[0, 1],
    }
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
