"""Label the generator's own faces with the identity teacher: they are what the identity network has to judge."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
import torch

from pipelines.training import data, label_identities
from pipelines.training.train_mesh import teacher_meshes
from streamdeid.media import array_frame
from streamdeid.replacers.packs.compact.generator import Generator
from streamdeid.replacers.packs.compact.morphable import STYLE_SIZE, MorphableModel
from streamdeid.replacers.packs.compact.observer import Observer
from streamdeid.replacers.packs.compact.painter import paint
from streamdeid.vision.mesh.close_ups import CloseUpReader
from streamdeid.vision.mesh.fitting import Mesh, Surroundings

SHARDS = 13
SHARP_SHARDS = (1, 5, 9)  # drawn on the synthetic portraits, which are larger than the real faces
PER_FACE = 2  # the same surroundings with two strangers show what the latent alone does


def backdrops(shard: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    count = label_identities.SHARD // PER_FACE
    if shard in SHARP_SHARDS:
        pictures = (cv2.resize(p, (224, 224), interpolation=cv2.INTER_AREA) for p in data.synthetic_portraits())
        every = zip(pictures, *teacher_meshes("synthetic"), strict=True)
        return itertools.islice(every, SHARP_SHARDS.index(shard) % 2, 2 * count, 2)
    points, expressions = teacher_meshes("faces")
    rows = np.flatnonzero(np.isfinite(points[:, 0, 0]))[data.HELD_OUT_FACES + shard * count :][:count]
    return zip(data.faces()[rows], points[rows], expressions[rows], strict=True)


def renders(model: MorphableModel, shard: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    random, generator = np.random.default_rng(shard), Generator(model, real_share=0.0)
    observer = Observer(model, CloseUpReader())
    for picture, points, expression in backdrops(shard):
        mesh = Mesh(points.astype(float) * len(picture), expression, 0.0, np.zeros(2))
        seen = observer.observe(Surroundings(picture, np.zeros(2, int)), mesh)
        for _ in range(PER_FACE):
            maleness, own = float(random.integers(2)), model.codes_of_mesh(mesh.points_px, seen.motion)
            drawn = model.usual_codes(maleness, random.normal(0, 0.6)) + model.sample_offset(maleness, random) - own
            drawn = np.r_[drawn, random.random(STYLE_SIZE)]
            parts = random.normal(0, random.uniform(0, 1.5), len(drawn)), drawn, maleness  # as the optimiser steers
            codes = model.codes(*(torch.tensor(part, dtype=torch.float32) for part in parts))
            paint(generator, seen, codes.numpy()).paste_into(frame := array_frame(picture, 0, 0.0))
            yield frame.rgb(), generator.five_points_px(seen, codes)


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    with np.load(data.WEIGHTS / "generator.npz") as arrays:
        model = MorphableModel(arrays, torch.device("cpu"))
    for shard in range(SHARDS):
        label_identities.label_shard(f"rendered-{shard:02}", renders(model, shard))


if __name__ == "__main__":
    main()
