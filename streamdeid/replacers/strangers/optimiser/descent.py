"""CPP-DeID's latent optimisation (Meden 2024), for any pack and a batch of faces."""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch.nn import functional

from streamdeid.core.records import Observation
from streamdeid.replacers.packs import precision
from streamdeid.replacers.packs.criteria import Attempt, View
from streamdeid.replacers.packs.pack import AnyPack


@dataclass(frozen=True)
class Subjects:
    """The real faces of one batch."""

    observations: Sequence[Observation]
    real: View
    identities: torch.Tensor  # N unit vectors, from which the renders must differ
    anchors: torch.Tensor
    lasting: torch.Tensor | float = 0.0  # N: 1 for a face that is seen in more than one frame


class Optimiser:
    def __init__(self, pack: AnyPack, weights: Mapping[str, float]) -> None:
        """`weights` replace the pack's own, by criterion name."""
        self._pack = pack
        terms = [(weights.get(criterion.name, criterion.weight), criterion) for criterion in pack.criteria]
        self._terms = [(weight, criterion) for weight, criterion in terms if weight]

    def attempt(self, subjects: Subjects, latents: torch.Tensor) -> Attempt:
        """With the networks in float32, since this decides whether a face is safe to show."""
        return self._compare(subjects, latents, self._pack.view(subjects.observations, latents), in_a_step=False)

    def descend(self, subjects: Subjects, latents: torch.Tensor, steps: int, rate_share: float = 1.0) -> torch.Tensor:
        """Adam, with a short warm-up and a cosine tail. No face's result depends on the others in its batch.

        No step reads a value back from the device, so a GPU is never left waiting for Python.
        The update is written out because torch.optim imports the compiler, which doubles the start-up time.
        """
        mean, variance = torch.zeros_like(latents), torch.zeros_like(latents)
        for step in range(1, steps + 1 if self._terms else 0):
            with torch.enable_grad():
                tried = latents.detach().requires_grad_()
                (gradient,) = torch.autograd.grad(self._loss(subjects, tried), tried)
            mean, variance = mean.lerp(gradient, 0.3), variance.lerp(gradient.square(), 0.01)
            direction = mean / (1 - 0.7**step) / ((variance / (1 - 0.99**step)).sqrt() + 1e-8)
            latents = latents - self._pack.learning_rate * rate_share * _schedule((step - 0.5) / steps) * direction
        return latents

    def _loss(self, subjects: Subjects, latents: torch.Tensor) -> torch.Tensor:
        # Rendering stays outside the mixed precision: a coordinate in bfloat16 would be off by a pixel.
        rendered, dtype = self._pack.view(subjects.observations, latents), precision.fast_dtype(latents.device)
        with nullcontext() if dtype == torch.float32 else torch.autocast(latents.device.type, dtype):
            attempt = self._compare(subjects, latents, rendered, in_a_step=True)
            losses = [
                weight * (1 + term.track_weight * subjects.lasting) * term.loss(attempt).float()
                for weight, term in self._terms
            ]
            return torch.stack(losses).sum()

    def _compare(self, subjects: Subjects, latents: torch.Tensor, rendered: View, *, in_a_step: bool) -> Attempt:
        identities = self._pack.identities(rendered, in_a_step=in_a_step).float()
        similarity = functional.cosine_similarity(identities, subjects.identities)
        return Attempt(subjects.real, rendered, latents, subjects.anchors, similarity)


def _schedule(progress: float) -> float:
    tail = min(1.0, (1 - progress) / 0.4)
    return min(1.0, progress / 0.05) * (1 - math.cos(math.pi * tail)) / 2
