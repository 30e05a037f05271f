"""Train the identity, gender and expression networks, on real faces and on the generator's."""

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import data, gender, label_identities, loop
from pipelines.training.degrade import degrade
from pipelines.training.train_mesh import MIRROR, MIRRORED_EXPRESSIONS, teacher_meshes
from streamdeid.crops import cut
from streamdeid.packs.compact.geometry import Window
from streamdeid.packs.compact.networks import TraitNetwork
from streamdeid.packs.compact.topology import EXPRESSION_COUNT

BATCH = 96


class Sampler:
    def __init__(self) -> None:
        folder = data.WORK / "identities"
        kinds = [kind for kind in ("faces", "extra", "rendered") if any(folder.glob(f"{kind}-*.npz"))]
        self.crops, self.embeddings = (
            np.concatenate([label_identities.load(kind, field) for kind in kinds]) for field in ("crops", "embeddings")
        )
        self.male = gender.fit_probe()(self.embeddings)
        stated = gender.fairface_male()
        np.copyto(self.male[: len(stated)], stated, where=np.isfinite(stated))
        self.expressions = np.full((len(self.crops), EXPRESSION_COUNT), np.nan, np.float32)
        self.expressions[: len(stated)] = teacher_meshes("faces")[1]

    def face(self, row: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        stored_px = label_identities.STORED_PX
        side_px = stored_px / (1 + 2 * label_identities.MARGIN) * np.exp(random.normal(0, 0.025))
        window = Window(stored_px * random.normal(0.5, 0.012, 2), side_px, random.normal(0, 0.035))
        to_picture, expression = window.to_picture, self.expressions[row]
        if random.random() < 0.5:
            to_picture, expression = to_picture @ MIRROR, expression[MIRRORED_EXPRESSIONS]
        picture = cut(self.crops[row], to_picture, TraitNetwork.side_px)
        if random.random() < 0.3:  # hide a side or the hair, so that a face is not remembered by its backdrop
            left, top = int(random.choice([-14, 50])), int(random.integers(-10, 40))
            cv2.rectangle(picture, (left, top, 22, 36), random.uniform(0, 255, 3).tolist(), cv2.FILLED)
        return (degrade(picture, random, softest=1.7) if random.random() < 0.7 else picture), expression


def main() -> None:
    job = loop.job_from_command_line("traits", minutes=42)
    sampler = Sampler()

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        rows = random.integers(data.HELD_OUT_FACES, len(sampler.crops), BATCH)
        pictures, scores = zip(*(sampler.face(row, random) for row in rows), strict=True)
        labels = sampler.embeddings[rows], sampler.male[rows], np.array(scores)
        identity, male, expression = (torch.tensor(label, device=device) for label in labels)
        found = network(loop.pictures_to_tensor(list(pictures), device))
        known = expression[:, 0].isfinite()
        return {
            "identity": 1 - (found.identity * identity).sum(dim=1).mean(),
            "gender": 0.15 * functional.binary_cross_entropy_with_logits(found.male_logit, male),
            "expression": 3 * functional.mse_loss(found.expression[known], expression[known]),
        }

    loop.train(job, TraitNetwork(), loss, rate=0.009, weight_decay=0.04)


if __name__ == "__main__":
    main()
