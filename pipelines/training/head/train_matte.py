"""Train the network that finds the real head and the person, and write it into the package."""

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import data, loop
from pipelines.training.degrade import degrade, similarity_matrix
from pipelines.training.head import label
from pipelines.training.onnx_export import write_onnx
from streamdeid.replacers.packs.compact.head.stage import MATTE_PX, SPAN, places
from streamdeid.replacers.packs.compact.layers import Conv, stage, standardise

BATCH, HELD_OUT = 24, 60  # the first samples of each set are never trained on
SHARES = {"parsed": 0.42, "scenes": 0.38, "fairface": 0.2}


class MatteNetwork(nn.Module):
    """A small U-Net from N x side x side x 3 bytes to N x 2 x side x side logits: head, and person."""

    def __init__(self) -> None:
        super().__init__()
        self.to_48 = Conv(3, 16, stride=2, kernel=4)
        self.to_24, self.to_12, self.to_6 = stage(16, 24, 1), stage(24, 48, 1), stage(48, 64, 3)
        self.place = nn.Parameter(torch.zeros(24, 24, 24))  # what is usual depends on where round the face it is
        self.from_6, self.mix_12 = Conv(64, 48, kernel=1), Conv(48, 48)
        self.from_12, self.mix_24 = Conv(48, 24, kernel=1), Conv(24, 24)
        self.from_24, self.mix_48 = Conv(24, 16, kernel=1), Conv(16, 16)
        self.logits = nn.Conv2d(16, 2, 1)

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        # The root brings out dark hair against a dark ground.
        at_48 = self.to_48(standardise((rgb.permute(0, 3, 1, 2).float() / 255 + 0.01).sqrt()))
        at_24 = self.to_24(at_48)
        at_12 = self.to_12(at_24 + self.place)
        at_12 = self.mix_12(at_12 + _doubled(self.from_6(self.to_6(at_12))))
        at_24 = self.mix_24(at_24 + _doubled(self.from_12(at_12)))
        return _doubled(3 * self.logits(self.mix_48(at_48 + _doubled(self.from_24(at_24)))))


def _doubled(maps: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")


def example(sample: np.ndarray, backdrop: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A picture, and its head, person and weight as bytes."""
    scale = MATTE_PX / SPAN * label.SPAN / label.SIDE_PX * np.exp(random.normal(0, 0.06))
    centre, target = np.full(2, label.SIDE_PX / 2 - 0.5), random.normal(MATTE_PX / 2 - 0.5, 1.2, 2)
    matrix = similarity_matrix(centre, random.normal(0, 0.17), scale, target, flip=random.random() < 0.5)
    rgb, labels = (
        cv2.warpAffine(layer, matrix, (MATTE_PX, MATTE_PX), borderMode=cv2.BORDER_REPLICATE)
        for layer in (sample[..., :3], sample[..., 3:])
    )
    if random.random() < 0.45:
        top, left = (random.integers(side - MATTE_PX + 1) for side in backdrop.shape[:2])
        person = labels[..., 1] * np.float32(1 / 255)
        rgb = cv2.blendLinear(rgb, backdrop[top : top + MATTE_PX, left : left + MATTE_PX], person, 1 - person)
        labels[..., 2] = np.maximum(labels[..., 2], 255 - labels[..., 1])
    return degrade(rgb, random) if random.random() < 0.8 else rgb, labels


def main() -> None:
    job = loop.job_from_command_line("head-matte", minutes=10)
    with np.load(data.WORK / "heads.npz") as arrays:
        sets = [arrays[name][HELD_OUT:] for name in SHARES]
    backdrops = [cv2.resize(picture, (224, 224)) for picture, faces in data.scenes("train") if not faces]

    x, y = places(MATTE_PX)
    beside_neck = torch.tensor((np.abs(x) > 0.17) & (np.abs(x) < 0.7) & (y > 0.08) & (y < 0.7)).float()

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        chosen = [sets[index] for index in random.choice(len(sets), BATCH, p=list(SHARES.values()))]
        pairs = [
            example(samples[random.integers(len(samples))], backdrops[random.integers(len(backdrops))], random)
            for samples in chosen
        ]
        pictures, labels = zip(*pairs, strict=True)
        target, weight = loop.pictures_to_tensor(list(labels), device).split(2, dim=1)
        logits = network(torch.from_numpy(np.stack(pictures)).to(device))
        head, person = functional.binary_cross_entropy_with_logits(logits, target, weight, reduction="none").unbind(1)
        # The hair teacher misses much of what hangs beside the neck, so its "no" counts for less there.
        is_taught = weight.new_tensor([samples is not sets[0] for samples in chosen])[:, None, None]
        trust = 1 - 0.7 * is_taught * beside_neck.to(device) * target[:, 1] * (1 - target[:, 0])
        return {
            "head": 20 * (head * trust * (1 + target[:, 0] * beside_neck.to(device))).mean(),
            "person": 6 * person.mean(),
        }

    loop.train(job, MatteNetwork(), loss)
    loop.restore(job.name, network := MatteNetwork())
    write_onnx(network, MATTE_PX, data.WEIGHTS / "head" / "matte.onnx", {"rgb": {0: "faces"}, "logits": {0: "faces"}})


if __name__ == "__main__":
    main()
