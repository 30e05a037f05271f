"""Train the gate: a tiny network that says, from half-size brightness, in which cells a face might be centred."""

from functools import cache

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import data, loop
from pipelines.training.degrade import as_video
from pipelines.training.detector_samples import SIDE_PX, Sampler
from pipelines.training.face_scenes import DOUBTFUL, Scene, corners, load_scenes
from streamdeid.core.boxes import overlaps
from streamdeid.replacers.packs.compact.layers import Conv, stage
from streamdeid.vision.faces.detectors.embedded import LEAST_PROPOSAL, Proposer
from streamdeid.vision.faces.gate import GATE_SIZES_PX
from streamdeid.vision.faces.windows import CELL_PX
from streamdeid.vision.pyramid import halved

SAMPLES = {"mosaics": 16_000, "video": 3_000, "enlarged": 5_000}
IN_A_BATCH = {"mosaics": 16, "video": 6, "enlarged": 12}
ENLARGED_WEIGHT = 3.0  # of a cell that is let through in vain. In a mosaic's crowd, its neighbours are searched anyway
MOST_FACES = 24
FACE_WEIGHT = 12.0  # a missed face against a cell that is let through in vain


class GateNetwork(nn.Module):
    """From grey levels, for each cell, one logit for each of the gate's sizes."""

    def __init__(self) -> None:
        super().__init__()
        self.edges = nn.Conv2d(1, 24, 6, 4, bias=False)
        self.over_filters = nn.Buffer(torch.full((1, 24, 1, 1), 1 / 24))
        self.over_neighbours = nn.Buffer(torch.full((1, 1, 3, 3), 1 / 9))
        self.trunk = nn.Sequential(Conv(24, 16), stage(16, 32, 2))
        self.head = nn.Conv2d(32, len(GATE_SIZES_PX), 1)
        self.head.bias = nn.Parameter(torch.full((len(GATE_SIZES_PX),), -3.0))

    def forward(self, grey: torch.Tensor) -> torch.Tensor:
        # Filters that sum to zero, over the contrast nearby: a face in darkness or haze then looks like any other.
        filters = self.edges.weight - self.edges.weight.mean(dim=(2, 3), keepdim=True)
        filters = filters / filters.square().sum(dim=(2, 3), keepdim=True).sqrt()
        edges = functional.conv2d(functional.pad(grey, (1, 1, 1, 1), mode="replicate"), filters, stride=4).relu()
        # Means as convolutions, which ONNX Runtime runs several times faster.
        contrast = functional.conv2d(edges, self.over_filters)
        contrast = functional.conv2d(functional.pad(contrast, (1, 1, 1, 1), mode="replicate"), self.over_neighbours)
        return self.head(self.trunk(edges * (contrast + 1.0).reciprocal()))


def _weighed_faces(mosaic: Scene, proposer: Proposer) -> np.ndarray:
    """MOST_FACES x 4: centre, size, weight. A face that the detector would not find anyway counts for little."""
    faces, rows = mosaic.faces, proposer.candidates(mosaic.picture, LEAST_PROPOSAL)
    boxes = corners(faces)
    scores = [rows[overlaps(box, rows[:, :4]) > 0.4, 5].max(initial=0) for box in boxes]
    size_px = faces[:, 2:4].max(axis=1)
    weight = np.interp(scores, (0.2, 0.5), (0.15, 1)) * np.interp(size_px, (10, 16), (0.1, 1))
    weighed = np.c_[faces[:, :2], size_px, weight * (faces[:, DOUBTFUL] == 0)]
    return np.r_[weighed[np.argsort(-weighed[:, 3])], np.zeros((MOST_FACES, 4))][:MOST_FACES].astype(np.float32)


def samples(kind: str) -> dict[str, np.ndarray]:
    """Made once, since making one takes far longer than learning from it."""
    if not (path := data.WORK / f"gate-{kind}.npz").exists():
        sampler, proposer, random = _sampler(), Proposer(), np.random.default_rng(list(SAMPLES).index(kind))
        greys, faces = [], []
        for _ in range(SAMPLES[kind]):
            scene = sampler.enlarged(random) if kind == "enlarged" else sampler.mosaic(random)
            if kind != "mosaics":
                scene.picture = as_video(scene.picture, random)
            greys.append(halved(cv2.cvtColor(scene.picture, cv2.COLOR_RGB2GRAY)))
            faces.append(_weighed_faces(scene, proposer))
        data.save(path, {"greys": np.array(greys), "faces": np.array(faces)})
    return dict(np.load(path))


@cache
def _sampler() -> Sampler:
    return Sampler(load_scenes())


def varied(greys: torch.Tensor, faces: torch.Tensor, random: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """Moved against the grid, mirrored and dimmed, so that the stored mosaics are not learnt by heart."""
    across, down = random.integers(0, CELL_PX // 2, 2).tolist()
    greys, faces = greys.roll((down, across), (2, 3)), faces + faces.new_tensor([2 * across, 2 * down, 0, 0])
    if random.random() < 0.5:
        greys, faces[..., 0] = greys.flip(3), SIDE_PX - faces[..., 0]
    gain = np.exp(random.uniform(-1.6, 0.2, len(greys)) * (random.random(len(greys)) < 0.4))
    return (greys * greys.new_tensor(gain)[:, None, None, None]).round(), faces


def losses(logits: torch.Tensor, faces: torch.Tensor, vain_weight: torch.Tensor) -> dict[str, torch.Tensor]:
    """One cell near a face's centre is enough, in the face's own size or the next larger."""
    centres = (torch.arange(logits.shape[-1], device=logits.device) + 0.5) * CELL_PX
    across, down = ((centres - faces[..., axis, None]).abs() for axis in (0, 1))
    distance = torch.maximum(across[..., None, :], down[..., None])[:, :, None]  # picture, face, size, row, column
    size_px, weight = faces[..., 2, None, None, None], faces[..., 3]
    largest = logits.new_tensor(GATE_SIZES_PX)[:, None, None]
    smallest = torch.where(largest > GATE_SIZES_PX[0], largest / 2, 0)
    fits = (size_px > 0.8 * smallest) & ((size_px <= 1.15 * largest) | (largest == GATE_SIZES_PX[-1]))
    answers = fits & (distance <= (0.2 * size_px).clamp(min=0.65 * CELL_PX))
    is_clear = ~((fits & (size_px > 0)) & (distance <= (0.3 * size_px).clamp(min=0.8 * CELL_PX))).any(dim=1)
    weight = weight * answers.flatten(2).any(dim=2)
    best = logits[:, None].masked_fill(~answers, -30).flatten(2).amax(dim=2)
    return {
        "missed": FACE_WEIGHT * (functional.softplus(-best) * weight).sum() / (10 * len(logits)),
        "in_vain": (functional.softplus(logits) * is_clear * vain_weight[:, None, None, None]).sum()
        / (10 * len(logits)),
    }


def main() -> None:
    job = loop.job_from_command_line("gate", minutes=24)
    stored = {kind: samples(kind) for kind in SAMPLES}
    weights = [
        ENLARGED_WEIGHT if kind == "enlarged" else 1.0 for kind, count in IN_A_BATCH.items() for _ in range(count)
    ]

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        chosen = {kind: random.integers(SAMPLES[kind], size=count) for kind, count in IN_A_BATCH.items()}
        greys, faces = (
            torch.from_numpy(np.concatenate([stored[kind][name][rows] for kind, rows in chosen.items()]))
            .to(device)
            .float()
            for name in ("greys", "faces")
        )
        greys, faces = varied(greys[:, None], faces, random)
        return losses(network(greys), faces[:, : int((faces[..., 2] > 0).sum(dim=1).max())], greys.new_tensor(weights))

    loop.train(job, GateNetwork(), loss, rate=0.008)


if __name__ == "__main__":
    main()
