"""The terms of the CPP-DeID loss. Each gives one loss per face."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch.nn import functional

Output = TypeVar("Output")


@dataclass
class View:
    """Aligned faces, N x 3 x H x W RGB in [0, 1]."""

    pictures: torch.Tensor
    sizes_px: Sequence[float] = ()  # of each picture in its frame, where a criterion needs them
    codes: Any = None  # what a pack drew them from, likewise
    _outputs: dict[Callable[..., Any], Any] = field(default_factory=dict)

    def through(self, network: Callable[[torch.Tensor], Output]) -> Output:
        """The network's output, computed once however many criteria ask."""
        if network not in self._outputs:
            self._outputs[network] = network(self.pictures)
        return self._outputs[network]

    def once(self, measure: Callable[["View"], Output]) -> Output:
        """As `through`, for what needs more than the pictures."""
        if measure not in self._outputs:
            self._outputs[measure] = measure(self)
        return self._outputs[measure]


@dataclass
class Attempt:
    """One step of the optimiser, as the criteria see it."""

    real: View
    rendered: View
    latents: torch.Tensor
    anchors: torch.Tensor
    similarity: torch.Tensor  # N: the cosine between the rendered identity and the real one


def _mean_squared(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return (a - b).square().flatten(1).mean(dim=1)


@dataclass
class Criterion(ABC):
    name: str
    weight: float
    limit: float | None = field(default=None, kw_only=True)  # a face with a greater loss is not safe to show

    @abstractmethod
    def loss(self, attempt: Attempt) -> torch.Tensor: ...


@dataclass
class PixelCriterion(Criterion):
    """L_PX, on a coarse grid: at full resolution it would pull the real face's features back in."""

    cells: int

    def loss(self, attempt: Attempt) -> torch.Tensor:
        return _mean_squared(attempt.real.through(self._coarse), attempt.rendered.through(self._coarse))

    def _coarse(self, pictures: torch.Tensor) -> torch.Tensor:
        return functional.adaptive_avg_pool2d(pictures, self.cells)


class LatentCriterion(Criterion):
    """L_LT: stay near the anchor, and so among the faces that the generator draws well."""

    def loss(self, attempt: Attempt) -> torch.Tensor:
        return _mean_squared(attempt.latents, attempt.anchors)


@dataclass
class IdentityCriterion(Criterion):
    """L_ID: bring the similarity to the target."""

    target: float

    def loss(self, attempt: Attempt) -> torch.Tensor:
        return (self.target - attempt.similarity).square()


class AttributeCriterion(Criterion):
    """Keeps whatever `features` measures as it is in the real face. L_GD and L_EX are of this kind."""

    @abstractmethod
    def features(self, view: View) -> torch.Tensor: ...

    def loss(self, attempt: Attempt) -> torch.Tensor:
        return _mean_squared(self.features(attempt.real), self.features(attempt.rendered))
