"""Label the generator's own faces with the identity teacher: they are what the identity network has to judge."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch

from pipelines.training import data, label_identities
from pipelines.training.train_mesh import teacher_meshes
from streamdeid.media import array_frame
from streamdeid.packs.compact.generator import Generator
from streamdeid.packs.compact.mesh import Mesh, Surroundings
from streamdeid.packs.compact.morphable import MorphableModel
from streamdeid.packs.compact.observation import observe

RENDERS = 18_000
PER_FACE = 2  # the same surroundings with two strangers show what the latent alone does


def renders(model: MorphableModel, first: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    random, generator = np.random.default_rng(first), Generator(model, real_share=0.0)
    pictures, (points, expressions) = data.faces(), teacher_meshes("faces")
    rows = np.flatnonzero(np.isfinite(points[:, 0, 0]))[data.HELD_OUT_FACES :]
    for row in rows[first // PER_FACE :][: label_identities.SHARD // PER_FACE]:
        mesh = Mesh(points[row].astype(float) * pictures.shape[1], expressions[row], 0.0, np.zeros(2))
        seen = observe(model, Surroundings(np.array(pictures[row]), np.zeros(2, int)), mesh)
        for _ in range(PER_FACE):
            drawn = model.stranger(float(random.integers(2)), random)
            drawn[model.texture_size :] -= model.proportions(mesh.points_px, seen.motion)
            # The optimiser takes latents further out than a draw does.
            latent = torch.tensor(drawn + random.normal(0, random.uniform(0, 0.8), len(drawn)), dtype=torch.float32)
            frame, patch = array_frame(pictures[row], 0, 0.0), generator.patch(seen, latent)
            frame.paste(patch.left, patch.top, patch.rgb, patch.alpha)
            yield frame.rgb(), generator.five_points_px(seen, latent)


def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with np.load(data.WEIGHTS / "generator.npz") as arrays:
        model = MorphableModel(arrays, torch.device("cpu"))
    for first in range(0, RENDERS, label_identities.SHARD):
        label_identities.label_shard(f"rendered-{first:06}", renders(model, first))


if __name__ == "__main__":
    main()
