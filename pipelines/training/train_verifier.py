"""Train the detector's second network, which scores each proposal again and corrects its box.

It goes on from the shipped weights, if there are any.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import loop
from pipelines.training.continuing import continue_from
from pipelines.training.train_detector import box_errors
from pipelines.training.verifier_samples import Sampler
from streamdeid.replacers.packs.compact.layers import Conv, stage, standardise
from streamdeid.vision.faces.detectors.embedded import VERIFIER_FILE

BATCH, FACES_IN_A_BATCH = 128, 64


class VerifierNetwork(nn.Module):
    """Score logit, then the face's centre and its log width and height, all in sizes of the proposal."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            Conv(3, 16, stride=2, kernel=4), stage(16, 32, 1), stage(32, 64, 2), stage(64, 96, 1)
        )
        self.answer = nn.Conv2d(96, 5, 3)
        nn.init.zeros_(self.answer.weight)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        answers = self.answer(self.trunk(standardise(pictures))).flatten(1)
        return answers * answers.new_tensor([0.5, 0.05, 0.05, 0.05, 0.05])  # so that one rate suits every layer


def losses(outputs: torch.Tensor, truth: torch.Tensor) -> dict[str, torch.Tensor]:
    """The first rows are faces. One counts as found only as far as its corrected box fits."""
    found = outputs[: len(truth)]
    overlap, miss = box_errors(found[:, 1:3], found[:, 3:].exp(), truth)
    wanted = functional.pad(((overlap.detach() - 0.15) / 0.4).clamp(0, 1), (0, len(outputs) - len(truth)))
    return {
        "face": functional.binary_cross_entropy_with_logits(outputs[:, 0], wanted),
        "box": (1 - overlap + miss.clamp(max=1)).mean(),
    }


def main() -> None:
    job = loop.job_from_command_line("verifier", minutes=20)
    sampler, verifier = Sampler(), VerifierNetwork()

    def batch(random: np.random.Generator, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        crops, truth = zip(*(sampler.crop(row < FACES_IN_A_BATCH, random) for row in range(BATCH)), strict=True)
        boxes = np.array(truth[:FACES_IN_A_BATCH], np.float32)
        return loop.pictures_to_tensor(list(crops), device), torch.from_numpy(boxes).to(device)

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        pictures, truth = batch(random, device)
        return losses(network(pictures), truth)

    if VERIFIER_FILE.exists():
        continue_from(VERIFIER_FILE, verifier, batch(np.random.default_rng(0), torch.device("cpu"))[0])
    loop.train(job, verifier, loss, rate=0.005)


if __name__ == "__main__":
    main()
