"""Make new faces from parts of real ones, and label them: the identity network has too few people to learn from."""

from collections.abc import Iterator

import cv2
import numpy as np

from pipelines.training import data, label_identities
from pipelines.training.label_identities import MARGIN, STORED_PX
from streamdeid.replacers.packs.compact import raster
from streamdeid.vision.mesh.geometry import ARCFACE_POINTS

SHARDS = 36
FIVE_PX = (ARCFACE_POINTS + MARGIN) / (1 + 2 * MARGIN) * STORED_PX
LIKE_POSED = 40  # a donor is the best posed of this many
WARP_PX = 1.0


def part_matte(random: np.random.Generator) -> np.ndarray:
    """A band across the face: the brows and eyes, the nose, the mouth, or more."""
    x, y = raster.pixel_centres(STORED_PX)
    band = raster.ramp(np.abs(y - random.uniform(0.3, 0.85)) - random.uniform(0.08, 0.2), 0.05, -0.05)
    return (band * raster.ramp(np.abs(x - 0.5), 0.36, 0.24))[..., None]


def blends(crops: np.ndarray, poses: np.ndarray, shard: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    random, grid = np.random.default_rng(shard), raster.pixel_centres(STORED_PX) * STORED_PX - 0.5
    for row in random.integers(data.HELD_OUT_FACES, len(crops), label_identities.SHARD):
        face = crops[row].astype(np.float32)
        for _ in range(2):
            others = random.integers(data.HELD_OUT_FACES, len(crops), LIKE_POSED)
            donor = crops[others[np.abs(poses[others] - poses[row]).sum(axis=1).argmin()]].astype(np.float32)
            light, donors_light = (cv2.GaussianBlur(picture, (0, 0), 8) + 8 for picture in (face, donor))
            face += part_matte(random) * (donor * light / donors_light - face)
        x, y = raster.blur(random.normal(0, 1.5 * WARP_PX, (2, 8, 8)).astype(np.float32), 0.08, STORED_PX)
        face = cv2.remap(
            face, grid[0] + x - x[:, ::-1], grid[1] + y + y[:, ::-1], cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
        )
        yield np.ascontiguousarray(face[:, :: random.choice([-1, 1])].clip(0, 255), np.uint8), FIVE_PX


def main() -> None:
    cv2.setNumThreads(1)
    crops = np.concatenate([label_identities.load(kind, "crops") for kind in ("faces", "extra")])
    inner = np.array([cv2.resize(crop[20:72, 14:66, 1], (10, 10), interpolation=cv2.INTER_AREA) for crop in crops])
    inner = inner / (inner.mean(axis=(1, 2), keepdims=True) + 8)
    poses = (inner - inner[..., ::-1]).reshape(len(crops), -1)  # a turn shows in what differs between the sides
    for shard in range(SHARDS):
        label_identities.label_shard(f"blended-{shard:02}", blends(crops, poses, shard))


if __name__ == "__main__":
    main()
