"""The terms of the loss that only the compact pack has."""

from dataclasses import dataclass

import numpy as np
import torch

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.latent import Latent
from streamdeid.replacers.packs.compact.morphable import MorphableModel
from streamdeid.replacers.packs.compact.traits import TraitNetwork
from streamdeid.replacers.packs.criteria import Attempt, AttributeCriterion, Criterion, View

UNLIKE_DETAIL, TOO_LIKE_DETAIL = 0.55, 0.71  # correlations. Encoding blurs both faces, and so adds to them
_SMALL_PX = 64  # a larger face comes near them only behind a hand, which no steering changes
_BROWS_TO_LIPS = np.s_[20:58, 14:50]
_OVERRATED = 0.15  # the network is the one being steered against, so it sees success sooner than others do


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
        return ((identity * Latent.of(attempt.anchors).surroundings).sum(dim=1) + _OVERRATED).square()


@dataclass
class ProportionsCriterion(Criterion):
    """Prevents caricatures: a few proportions that are far out look worse than many that are a little."""

    model: MorphableModel

    def loss(self, attempt: Attempt) -> torch.Tensor:
        latent = Latent.of(attempt.latents)
        personal = (self.model.codes(*latent[:3]) - latent.drawn)[:, self.model.shape]
        return (personal.abs() - 0.8).relu().square().mean(dim=1)


class DetailCriterion(Criterion):
    """Takes the detail away from the real face's, as `audit` measures it.

    On a small face there is little more than where the eyes and the mouth are, which any face in that pose shares.
    """

    def loss(self, attempt: Attempt) -> torch.Tensor:
        side_px, is_small = attempt.real.pictures.shape[-1], [px < _SMALL_PX for px in attempt.real.sizes_px]
        if not any(is_small):
            return torch.zeros_like(attempt.similarity)
        sigmas = [max(0.8 / side_px, round(0.8 / size_px, 3)) for size_px in attempt.real.sizes_px]
        fine, broad = (
            attempt.similarity.new_tensor(np.array([raster.gaussian(side_px, side_px, k * sigma) for sigma in sigmas]))
            for k in (1, 2)
        )
        greys = torch.stack([attempt.real.pictures, attempt.rendered.pictures]).mean(dim=2)
        real, rendered = (fine @ greys @ fine.mT - broad @ greys @ broad.mT)[..., *_BROWS_TO_LIPS].float().flatten(2)
        return (torch.cosine_similarity(real, rendered) - UNLIKE_DETAIL).relu().square() * real.new_tensor(is_small)


@dataclass
class TraitCriterion(AttributeCriterion):
    """Keeps the trait of its own name: gender, age or expression."""

    network: TraitNetwork

    def features(self, view: View) -> torch.Tensor:
        trait: torch.Tensor = getattr(view.through(self.network), self.name)
        return trait.view(len(trait), -1)
