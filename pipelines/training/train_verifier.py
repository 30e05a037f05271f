"""Train the detector's second network on what the exported first one proposes in the training scenes."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import data, loop
from pipelines.training.degrade import degrade, occlude
from pipelines.training.detector_samples import DOUBTFUL, HEIGHT, Scene, load_scenes, random_roll
from pipelines.training.train_mesh import MIRROR
from streamdeid.core.boxes import overlaps
from streamdeid.replacers.packs.compact.layers import Conv, stage, standardise
from streamdeid.vision.crops import cut
from streamdeid.vision.faces.detectors.embedded import (
    EMBEDDED_FILE,
    LEAST_PROPOSAL,
    VERIFIER_PX,
    VERIFIER_SIDE_PER_BOX,
    Proposer,
    square_round,
)
from streamdeid.vision.mesh.geometry import Window

BATCH = 128
STORED_PX = 56  # the verifier's view, with room to turn it
STORED_SIDE_PER_BOX = VERIFIER_SIDE_PER_BOX * STORED_PX / VERIFIER_PX


class VerifierNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            Conv(3, 16, stride=2, kernel=4), stage(16, 32, 1), stage(32, 64, 1), stage(64, 96, 1)
        )
        self.head = nn.Linear(96, 1)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.head(self.trunk(standardise(pictures)).mean(dim=(2, 3)))[:, 0]


def _stored(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    window = square_round((box[:2] + box[2:]) / 2, (box[2:] - box[:2]).max() * STORED_SIDE_PER_BOX)
    return cut(picture, window, STORED_PX)


def _proposals(proposer: Proposer, scene: Scene) -> list[tuple[np.ndarray, float, bool]]:
    """Crop, first score, and whether it is a face. A near miss is neither, and is left out."""
    truth = np.c_[scene.faces[:, :2] - scene.faces[:, 2:4] / 2, scene.faces[:, :2] + scene.faces[:, 2:4] / 2]
    certain = (scene.faces[:, DOUBTFUL] == 0) & (scene.faces[:, HEIGHT] >= 12)
    rows = []
    for face in proposer.detect(scene.picture, LEAST_PROPOSAL):
        overlap = overlaps(face.box_px, truth)
        if (is_face := bool((overlap[certain] >= 0.45).any())) or not (overlap >= 0.25).any():
            rows.append((_stored(scene.picture, face.box_px), face.score, is_face))
    return rows


def proposals() -> dict[str, np.ndarray]:
    if not (path := data.WORK / "proposals.npz").exists():
        proposer = Proposer(EMBEDDED_FILE)
        crops, scores, is_face = zip(
            *(row for scene in load_scenes() for row in _proposals(proposer, scene)), strict=True
        )
        data.save(path, {"crops": np.array(crops), "scores": np.array(scores), "is_face": np.array(is_face)})
    return dict(np.load(path))


class Sampler:
    def __init__(self) -> None:
        found = proposals()
        self.faces, self.others = found["crops"][found["is_face"]], found["crops"][~found["is_face"]]
        self.hardness = np.cumsum(found["scores"][~found["is_face"]] ** 2)
        self.portraits, self.portrait_boxes = data.faces(), np.load(data.WORK / "boxes-faces.npy")

    def crop(self, is_face: bool, random: np.random.Generator) -> np.ndarray:
        if not is_face:
            stored = self.others[np.searchsorted(self.hardness, random.uniform(0, self.hardness[-1]))]
        elif random.random() < 0.8:
            stored = self.faces[random.integers(len(self.faces))]
        else:
            row = random.integers(data.HELD_OUT_FACES, len(self.portraits))
            box = self.portrait_boxes[row]
            stored = _stored(self.portraits[row], np.r_[box[:2], box[:2] + box[2:4]])
        roll = random_roll(random) if random.random() < 0.6 else 0.0
        window = Window(random.normal(STORED_PX / 2, 1.3, 2), VERIFIER_PX * np.exp(random.normal(0, 0.1)), roll)
        picture = cut(stored, window.to_picture @ (MIRROR if random.random() < 0.5 else np.eye(3)), VERIFIER_PX)
        if random.random() < 0.1:
            occlude(picture, np.full(2, VERIFIER_PX / 2), VERIFIER_PX / VERIFIER_SIDE_PER_BOX, random)
        if random.random() < 0.15:  # the frame's edge, past which a crop repeats its last pixels
            edge, turned = random.integers(4, 19), np.rot90(picture, int(random.integers(4)))
            turned[:edge] = turned[edge]
        return degrade(picture, random) if random.random() < 0.5 else picture


def main() -> None:
    job = loop.job_from_command_line("verifier", minutes=10)
    sampler, is_face = Sampler(), np.arange(BATCH) < BATCH * 0.4

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        logits = network(loop.pictures_to_tensor([sampler.crop(wanted, random) for wanted in is_face], device))
        return {"face": functional.binary_cross_entropy_with_logits(logits, logits.new_tensor(is_face))}

    loop.train(job, VerifierNetwork(), loss, rate=0.01)


if __name__ == "__main__":
    main()
