"""The terms of the loss that only the compact pack has."""

from dataclasses import dataclass

import torch

from streamdeid.replacers.packs.compact.latent import Latent
from streamdeid.replacers.packs.compact.morphable import MorphableModel
from streamdeid.replacers.packs.compact.traits import TraitNetwork
from streamdeid.replacers.packs.criteria import Attempt, AttributeCriterion, Criterion, View


@dataclass
class StrangerCriterion(Criterion):
    """Pulls the identity towards the stranger's.

    Pushing away from the real person alone would give all their photos one anti-face, and so link them.
    """

    network: TraitNetwork

    def loss(self, attempt: Attempt) -> torch.Tensor:
        return 1 - (attempt.rendered.through(self.network).identity * Latent.of(attempt.anchors).stranger_identity).sum(
            dim=1
        )


@dataclass
class SurroundingsCriterion(Criterion):
    """Cancels what the real surroundings add to the identity, which is alike in all of a person's photos."""

    network: TraitNetwork

    def loss(self, attempt: Attempt) -> torch.Tensor:
        identity = attempt.rendered.through(self.network).identity
        return (identity * Latent.of(attempt.anchors).surroundings).sum(dim=1).square()


@dataclass
class ProportionsCriterion(Criterion):
    """Prevents caricatures: a few proportions that are far out look worse than many that are a little."""

    model: MorphableModel

    def loss(self, attempt: Attempt) -> torch.Tensor:
        latent = Latent.of(attempt.latents)
        personal = (self.model.codes(*latent[:3]) - latent.usual)[:, self.model.shape]
        return (personal.abs() - 0.8).relu().square().mean(dim=1)


@dataclass
class TraitCriterion(AttributeCriterion):
    """Keeps the trait of its own name: gender, age or expression."""

    network: TraitNetwork

    def features(self, view: View) -> torch.Tensor:
        trait: torch.Tensor = getattr(view.through(self.network), self.name)
        return trait.view(len(trait), -1)
