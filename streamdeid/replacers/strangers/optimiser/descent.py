"""CPP-DeID's latent optimisation (Meden 2024), for any pack and a batch of faces."""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import torch
from torch.nn import functional

from streamdeid.core.records import Observation
from streamdeid.replacers.packs import precision
from streamdeid.replacers.packs.criteria import Attempt, View
from streamdeid.replacers.packs.pack import AnyPack

MEAN_RATE, VARIANCE_RATE, EPSILON = 0.3, 0.01, 1e-8  # Adam's 1 - beta1, 1 - beta2 and epsilon
WARM_UP_SHARE, DECAY_SHARE = 0.05, 0.4  # of the steps


@dataclass(frozen=True)
class RealFaces:
    """The real faces of one batch."""

    observations: Sequence[Observation]
    real: View
    identities: torch.Tensor  # N vectors, from which the renders must differ
    anchors: torch.Tensor

    @cached_property
    def unit_identities(self) -> torch.Tensor:
        return functional.normalize(self.identities.float())


class Optimiser:
    def __init__(self, pack: AnyPack, weights: Mapping[str, float]) -> None:
        """`weights` replace the pack's own, by criterion name."""
        self._pack = pack
        terms = [(weights.get(criterion.name, criterion.weight), criterion) for criterion in pack.criteria]
        self._terms = [(weight, criterion) for weight, criterion in terms if weight]

    def attempt(self, real_faces: RealFaces, latents: torch.Tensor) -> Attempt:
        """With the networks in float32, since this decides whether a face is safe to show."""
        return self._compare(real_faces, latents, self._pack.view(real_faces.observations, latents), in_a_step=False)

    def is_safe(self, attempt: Attempt, similarities: torch.Tensor) -> list[bool]:
        """For each face, whether its similarity and every term that has a limit are within it. False for NaN."""
        terms = [term.loss(attempt) <= term.limit for term in self._pack.criteria if term.limit is not None]
        return torch.stack([similarities.double() <= self._pack.identity_limit, *terms]).all(dim=0).tolist()

    def descend(
        self, real_faces: RealFaces, latents: torch.Tensor, steps: int, rate_scale: float = 1.0
    ) -> torch.Tensor:
        """Adam, with a short warm-up and a cosine tail. No face's result depends on the others in its batch.

        No step reads a value back from the device, so a GPU is never left waiting for Python.
        The update is written out because torch.optim imports the compiler, which doubles the start-up time.
        """
        if not self._terms:
            return latents
        mean, variance = torch.zeros_like(latents), torch.zeros_like(latents)
        weights = torch.stack([latents.new_full([1], weight) for weight, _ in self._terms])
        for step in range(1, steps + 1):
            with torch.enable_grad():
                tried = latents.detach().requires_grad_()
                (gradient,) = torch.autograd.grad((self._losses(real_faces, tried) * weights).sum(), tried)
            squares = gradient.square()
            if self._pack.takes_shortest_way:
                squares = squares.sum(dim=1, keepdim=True) / (squares > 0).sum(dim=1, keepdim=True).clamp(min=1)
            mean, variance = mean.lerp(gradient, MEAN_RATE), variance.lerp(squares, VARIANCE_RATE)
            mean_bias, variance_bias = 1 - (1 - MEAN_RATE) ** step, 1 - (1 - VARIANCE_RATE) ** step
            rate = self._pack.learning_rate * rate_scale * _schedule((step - 0.5) / steps)
            latents = latents.addcdiv(mean, (variance / variance_bias).sqrt_().add_(EPSILON), value=-rate / mean_bias)
            latents = self._pack.within_reach(real_faces.observations, latents)
        return latents

    def _losses(self, real_faces: RealFaces, latents: torch.Tensor) -> torch.Tensor:
        """Terms x faces."""
        # Rendering stays outside the mixed precision: a coordinate in bfloat16 would be off by a pixel.
        rendered, dtype = self._pack.view(real_faces.observations, latents), precision.fast_dtype(latents.device)
        with nullcontext() if dtype == torch.float32 else torch.autocast(latents.device.type, dtype):
            attempt = self._compare(real_faces, latents, rendered, in_a_step=True)
            return torch.stack([term.loss(attempt).float() for _, term in self._terms])

    def _compare(self, real_faces: RealFaces, latents: torch.Tensor, rendered: View, *, in_a_step: bool) -> Attempt:
        identities = self._pack.identities(rendered, in_a_step=in_a_step).float()
        similarity = (identities * real_faces.unit_identities).sum(dim=1)
        return Attempt(real_faces.real, rendered, latents, real_faces.anchors, similarity)


def _schedule(progress: float) -> float:
    tail = min(1.0, (1 - progress) / DECAY_SHARE)
    return min(1.0, progress / WARM_UP_SHARE) * (1 - math.cos(math.pi * tail)) / 2
