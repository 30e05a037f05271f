"""Train the identity, gender, age and expression network, on real faces and on the generator's."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import attributes, data, label_identities, loop
from pipelines.training.degrade import degrade
from pipelines.training.train_mesh import MIRROR, MIRRORED_EXPRESSIONS, teacher_meshes
from streamdeid.replacers.packs.compact.layers import standardise
from streamdeid.replacers.packs.compact.traits import TraitNetwork, Traits
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.geometry import Window
from streamdeid.vision.mesh.topology import EXPRESSION_COUNT

BATCH = 96
SHARES = {"faces": 0.17, "extra": 0.13, "blended": 0.36, "rendered": 0.34}  # of a batch, among the kinds there are


class Student(TraitNetwork):
    """With heads that guess the teacher's inner layers, which are not shipped."""

    def __init__(self) -> None:
        super().__init__()
        self.hints_from_8, self.hints_from_4 = nn.Conv2d(80, 256, 1), nn.Conv2d(160, 4 * 128, 1)

    def forward(self, pictures: torch.Tensor) -> tuple[Traits, torch.Tensor]:  # type: ignore[override]
        at_8 = self.trunk[:3](standardise(pictures))
        at_4 = self.trunk[3](at_8)
        late = functional.pixel_shuffle(self.hints_from_4(at_4), 2)
        return self.read(at_4.flatten(1)), self.hints_from_8(at_8) + functional.pad(late, (0, 0, 0, 0, 128, 0))


class Sampler:
    def __init__(self) -> None:
        folder, probe = data.WORK / "identities", attributes.fit_probe()
        paths = [path for kind in SHARES for path in sorted(folder.glob(f"{kind}-*.npz"))]
        shards = [dict(np.load(path)) for path in paths]
        self.crops, self.hints = ([row for shard in shards for row in shard[field]] for field in ("crops", "hints"))
        self.embeddings = np.concatenate([shard["embeddings"] for shard in shards])
        kinds = np.repeat([path.name.split("-")[0] for path in paths], [len(shard["crops"]) for shard in shards])
        chances = sum(share * (kinds == kind) / max(1, np.sum(kinds == kind)) for kind, share in SHARES.items())
        self._chances_so_far = np.cumsum(chances * (np.arange(len(kinds)) >= data.HELD_OUT_FACES))
        self.attributes = np.concatenate([probe(shard["embeddings"], shard["hints"]) for shard in shards])
        stated = attributes.fairface()
        np.copyto(self.attributes[: len(stated)], stated, where=np.isfinite(stated))
        self.expressions = np.full((len(self.crops), EXPRESSION_COUNT), np.nan, np.float32)
        self.expressions[: len(stated)] = teacher_meshes("faces")[1]
        some = torch.tensor(shards[0]["hints"]).float()
        self.usual_hints, self.hint_spread = some.mean(dim=0), some.std(dim=0).mean(dim=(1, 2), keepdim=True)

    def rows(self, random: np.random.Generator) -> np.ndarray:
        return np.searchsorted(self._chances_so_far, random.uniform(0, self._chances_so_far[-1], BATCH), "right")

    def face(self, row: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, bool]:
        """The picture, its expression scores, and whether it is mirrored."""
        stored_px = label_identities.STORED_PX
        side_px = stored_px / (1 + 2 * label_identities.MARGIN) * np.exp(random.normal(0, 0.02))
        window = Window(stored_px * random.normal(0.5, 0.01, 2), side_px, random.normal(0, 0.025))
        to_picture, expression = window.to_picture, self.expressions[row]
        if mirrored := random.random() < 0.3:
            to_picture, expression = to_picture @ MIRROR, expression[MIRRORED_EXPRESSIONS]
        picture = cut(self.crops[row], to_picture, TraitNetwork.side_px)
        return (degrade(picture, random, softest=1.7) if random.random() < 0.5 else picture), expression, mirrored


def main() -> None:
    job = loop.job_from_command_line("traits", minutes=132)
    sampler = Sampler()
    usual_hints, hint_spread = sampler.usual_hints.to(job.device), sampler.hint_spread.to(job.device)

    def loss(network: nn.Module, random: np.random.Generator, device: torch.device) -> dict[str, torch.Tensor]:
        rows = sampler.rows(random)
        pictures, scores, mirrored = zip(*(sampler.face(row, random) for row in rows), strict=True)
        unmirrored = np.flatnonzero(~np.array(mirrored))  # the teacher's channels have no mirror image
        stored_hints = np.stack([sampler.hints[row] for row in rows[unmirrored]])
        labels = sampler.embeddings[rows], *sampler.attributes[rows].T, np.array(scores), stored_hints
        identity, male, age, expression, hints = (torch.tensor(label, device=device).float() for label in labels)
        found, guessed = network(loop.pictures_to_tensor(list(pictures), device))
        known = expression[:, 0].isfinite()
        return {
            "identity": 1 - (found.identity * identity).sum(dim=1).mean(),
            "hints": functional.mse_loss(guessed[unmirrored], (hints - usual_hints) / hint_spread),
            "gender": 0.15 * functional.binary_cross_entropy_with_logits(found.male_logit, male),
            "age": 0.05 * functional.mse_loss(found.age, age),
            "expression": 3 * functional.mse_loss(found.expression[known], expression[known]),
        }

    loop.train(job, Student(), loss, rate=0.009, weight_decay=0.04)


if __name__ == "__main__":
    main()
