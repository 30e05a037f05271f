"""Train the network that finds what is in front of a face, and write it into the package."""

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import data, loop
from pipelines.training.continuing import continue_from
from pipelines.training.degrade import degrade
from pipelines.training.occluder_rows import MISLEADING, OCCLUDED
from pipelines.training.occluder_samples import Sampler, as_bytes
from pipelines.training.onnx_export import write_onnx
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.layers import Conv, stage, standardise
from streamdeid.replacers.packs.compact.occluders import OCCLUDERS_FILE, OCCLUDERS_PX
from streamdeid.vision.mesh.topology import PARTS

BATCH = 48
OUTLINED_SHARE = 0.09  # faces with a real hand, for each other face


class OccluderNetwork(nn.Module):
    """A small U-Net. It gives N x 56 x 56 logits."""

    def __init__(self) -> None:
        super().__init__()
        self.to_28 = Conv(3, 16, stride=2, kernel=4)
        self.to_14, self.to_7, self.to_4 = stage(16, 32, 1), stage(32, 48, 1), stage(48, 80, 2)
        self.place = nn.Parameter(torch.zeros(32, 14, 14))  # what is usual depends on where in the face it is
        self.from_4, self.mix_7 = Conv(80, 48, kernel=1), Conv(48, 48)
        self.from_7, self.mix_14 = Conv(48, 32, kernel=1), Conv(32, 32)
        self.from_14, self.mix_28 = Conv(32, 16, kernel=1), Conv(16, 8)
        self.edges = Conv(16, 8)
        self.logit = nn.Conv2d(16, 4, 1)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        at_28 = self.to_28(standardise(pictures))
        at_14 = self.to_14(at_28)
        at_7 = self.to_7(at_14 + self.place)
        at_7 = self.mix_7(at_7 + doubled(self.from_4(self.to_4(at_7)))[..., :7, :7])
        at_14 = self.mix_14(at_14 + doubled(self.from_7(at_7)))
        at_28 = at_28 + doubled(self.from_14(at_14))
        logits = self.logit(torch.cat([self.mix_28(at_28), self.edges(at_28)], dim=1))
        return 3 * functional.pixel_shuffle(logits, 2)[:, 0] - 2


def doubled(maps: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(maps, scale_factor=2.0)


class ShippedOccluders(nn.Module):
    """Takes N x side x side x 3 bytes."""

    def __init__(self, network: OccluderNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        return self.network(rgb.permute(0, 3, 1, 2).float() / 255)


def example(sampler: Sampler, row: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A picture, its target, and each cell's weight."""
    face = sampler.face(row, random, spread=1.5 if row in sampler.outlined else 1)
    if random.random() < 0.25:
        sampler.mark(face, random)
    if row not in sampler.outlined and random.random() < 0.6:
        pastes = sampler.paste_lifted_hand, sampler.paste_fingers, sampler.paste_hand
        pastes[random.choice(3, p=(0.45, 0.35, 0.2))](face, random)
    if random.random() < 0.16:
        sampler.paste_thing(face, random)
    if random.random() < 0.06:
        sampler.paste_hand(face, random)
    target = (2 * face.cover - 0.5).clip(0, 1)
    # Round the face lie most of the real hands, which have no label. A fingertip is small, and carries the sign.
    weight = np.maximum(raster.polygons([face.points[PARTS["outline"]]], OCCLUDERS_PX), 0.1 + 0.5 * target)
    weight *= 1 + 3 * target * (1 - cv2.blur(target, (11, 11)))
    picture = as_bytes(face)
    return degrade(picture, random, softest=2.2) if random.random() < 0.8 else picture, target, weight


def main() -> None:
    job = loop.job_from_command_line("occluders", minutes=28)
    sampler, network = Sampler(OCCLUDERS_PX, held_out=False), OccluderNetwork()
    rows = np.r_[np.setdiff1d(sampler.rows, OCCLUDED), np.tile(np.intersect1d(sampler.rows, MISLEADING), 3)]
    rows = np.r_[rows, np.resize(list(sampler.outlined), round(OUTLINED_SHARE * len(rows)))]

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        pictures, *labels = zip(*(example(sampler, row, random) for row in random.choice(rows, BATCH)), strict=True)
        target, weight = (torch.from_numpy(np.stack(label)).to(device) for label in labels)
        logits = network(loop.pictures_to_tensor(list(pictures), device))
        return {"cover": 10 * functional.binary_cross_entropy_with_logits(logits, target, weight)}

    if (start := data.WORK / f"start-{OCCLUDERS_FILE}").exists():
        random = np.random.default_rng(0)
        pictures = [example(sampler, row, random)[0] for row in random.choice(rows, 256)]
        continue_from(start, network, loop.pictures_to_tensor(pictures, torch.device("cpu")))
    loop.train(job, network, loss, rate=0.006 if start.exists() else 0.012)
    loop.restore(job.name, network := OccluderNetwork())
    axes = {"rgb": {0: "faces"}, "logits": {0: "faces"}}
    write_onnx(ShippedOccluders(network), OCCLUDERS_PX, data.WEIGHTS / OCCLUDERS_FILE, axes)


if __name__ == "__main__":
    main()
