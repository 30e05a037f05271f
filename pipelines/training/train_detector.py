"""Train the embedded detector: one anchor-free head at stride 8 and one at stride 16.

It goes on from the shipped weights, if there are any.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import loop
from pipelines.training.continuing import continue_from
from pipelines.training.detector_samples import SIDE_PX, Sampler
from pipelines.training.face_scenes import DOUBTFUL, ROLL, load_scenes
from pipelines.training.proposals import proposals
from streamdeid.replacers.packs.compact.layers import Conv, stage
from streamdeid.vision.faces.detectors.embedded import EMBEDDED_FILE

BATCH = 10
SIZES_PX = {8: (0, 48), 16: (36, 999)}  # the faces that each stride answers for


class DetectorNetwork(nn.Module):
    """Per cell: score logit, centre offset in cells, log size in units of four cells, cosine and sine of roll."""

    def __init__(self) -> None:
        super().__init__()
        self.to_8 = nn.Sequential(Conv(3, 24, stride=4, kernel=6), Conv(24, 24), stage(24, 48, 2))
        self.to_16, self.to_32 = stage(48, 80, 2), stage(80, 96, 2)
        self.from_32, self.from_16 = Conv(96, 80, kernel=1), Conv(80, 48, kernel=1)
        self.mix_16, self.mix_8 = Conv(80, 80), Conv(48, 48)
        self.head_8, self.head_16 = nn.Conv2d(48, 7, 1), nn.Conv2d(80, 7, 1)
        for head in (self.head_8, self.head_16):
            nn.init.normal_(head.weight, std=0.01)
            head.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0, 0, 0, 0]))

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        at_8 = self.to_8(pictures - 0.45)
        at_16 = self.to_16(at_8)
        at_16 = self.mix_16(at_16 + functional.interpolate(self.from_32(self.to_32(at_16)), scale_factor=2.0))
        at_8 = self.mix_8(at_8 + functional.interpolate(self.from_16(at_16), scale_factor=2.0))
        return self.head_8(at_8), self.head_16(at_16)


def cell_targets(faces: np.ndarray, stride: int) -> np.ndarray:
    """Cells x 7: offset (2), size in cells (2), roll, weight as a positive, weight in the score's loss."""
    cells = np.mgrid[: SIDE_PX // stride, : SIDE_PX // stride][::-1].reshape(2, -1).T + 0.5
    targets = np.tile(np.array([0, 0, 1, 1, np.nan, 0, 1], np.float32), (len(cells), 1))
    if not len(faces):
        return targets
    offsets = faces[None, :, :2] / stride - cells[:, None]
    extents = faces[:, 2:4] / stride
    distance = np.linalg.norm(offsets / np.maximum(extents * 0.3, 0.85), axis=2)
    nearest, near = distance.argmin(axis=1), distance.min(axis=1) < 1
    size_px, (smallest, largest) = faces[:, 2:4].max(axis=1), SIZES_PX[stride]
    wanted = (faces[:, DOUBTFUL] == 0) & (size_px >= smallest) & (size_px <= largest)
    tolerated = (faces[:, DOUBTFUL] > 0) | ((size_px > smallest * 0.7) & (size_px < largest * 1.4))
    positive = near & wanted[nearest]
    owner = nearest[positive]
    targets[positive, :2] = offsets[positive, owner]
    targets[positive, 2:4] = extents[owner]
    targets[positive, 4] = faces[owner, ROLL]
    targets[positive, 5] = np.minimum(1, 4 / np.bincount(owner, minlength=len(faces))[owner])
    targets[near & ~positive & tolerated[nearest], 6] = 0
    return targets


def box_errors(centre: torch.Tensor, size: torch.Tensor, truth: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each box's overlap with its truth, and the square of how far off its centre is, in sizes of the truth."""
    low = torch.maximum(centre - size / 2, truth[:, :2] - truth[:, 2:4] / 2)
    high = torch.minimum(centre + size / 2, truth[:, :2] + truth[:, 2:4] / 2)
    shared = (high - low).clamp(min=0).prod(1)
    overlap = shared / (size.prod(1) + truth[:, 2:4].prod(1) - shared)
    return overlap, ((centre - truth[:, :2]) / truth[:, 2:4]).square().sum(1)


def losses(outputs: torch.Tensor, targets: torch.Tensor) -> dict[str, torch.Tensor]:
    """The score learns its box's overlap with the truth (quality focal loss), so the best box ranks first."""
    positive = targets[:, 5] > 0
    found, truth, weight = outputs[positive], targets[positive], targets[positive, 5]
    overlap, miss = box_errors(found[:, 1:3], 4 * found[:, 3:5].clamp(max=3).exp(), truth)
    quality = torch.zeros_like(outputs[:, 0]).masked_scatter(positive, (overlap.detach() * 1.15).clamp(0.2, 1))
    score = functional.binary_cross_entropy_with_logits(outputs[:, 0], quality, reduction="none")
    score = score * (outputs[:, 0].sigmoid() - quality).square() * torch.where(positive, targets[:, 5], targets[:, 6])
    known = truth[:, 4].isfinite()
    roll = (found[known, 5:] - torch.stack([truth[known, 4].cos(), truth[known, 4].sin()], 1)).square().sum(1)
    total = weight.sum().clamp(min=1)
    return {
        "score": 2 * score.sum() / total,
        "box": ((1 - overlap + miss) * weight).sum() / total,
        "roll": 0.25 * (roll * weight[known]).sum() / total,
    }


def main() -> None:
    job = loop.job_from_command_line("detector", minutes=80)
    scenes, detector, goes_on = load_scenes(), DetectorNetwork(), EMBEDDED_FILE.exists()
    sampler = Sampler(scenes, proposals(scenes) if goes_on else None)
    if goes_on:
        typical = [sampler.mosaic(np.random.default_rng(seed)).picture for seed in range(4 * BATCH)]
        continue_from(EMBEDDED_FILE, detector, loop.pictures_to_tensor(typical, torch.device("cpu")))

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        mosaics = [sampler.mosaic(random) for _ in range(BATCH)]
        maps = network(loop.pictures_to_tensor([mosaic.picture for mosaic in mosaics], device))
        targets = np.concatenate([cell_targets(mosaic.faces, stride) for stride in SIZES_PX for mosaic in mosaics])
        outputs = torch.cat([level.permute(0, 2, 3, 1).reshape(-1, 7) for level in maps])
        return losses(outputs, torch.from_numpy(targets).to(device))

    loop.train(job, detector, loss, rate=0.002 if goes_on else 0.006)


if __name__ == "__main__":
    main()
