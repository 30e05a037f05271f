"""The terms of the loss that only the compact pack has."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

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
        identity = attempt.rendered.through(self.network).identity
        return 1 - (identity * Latent.of(attempt.anchors).stranger_identity).sum(dim=1)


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
        personal = (attempt.rendered.codes - Latent.of(attempt.latents).drawn)[:, self.model.shape]
        return functional.softshrink(personal, 0.8).square().mean(dim=1)


class DetailCriterion(Criterion):
    """Takes the detail away from the real face's, as `audit` measures it.

    On a small face there is little more than where the eyes and the mouth are, which any face in that pose shares.
    """

    def loss(self, attempt: Attempt) -> torch.Tensor:
        if min(attempt.real.sizes_px) >= _SMALL_PX:
            return torch.zeros_like(attempt.similarity)
        filters, real, is_small = attempt.real.once(_real_detail)
        correlation = (_detail(attempt.rendered.pictures, *filters) * real).sum(dim=1)
        return (correlation - UNLIKE_DETAIL).relu().square() * is_small


def _real_detail(view: View) -> tuple[tuple[torch.Tensor, torch.Tensor], torch.Tensor, torch.Tensor]:
    """The filters that take each face's detail, that detail, and which faces are small."""
    tensor, side_px, (rows, columns) = view.pictures.new_tensor, view.pictures.shape[-1], _BROWS_TO_LIPS
    sigmas = [max(0.8 / side_px, round(0.8 / size_px, 3)) for size_px in view.sizes_px]
    blurs = np.array([[raster.gaussian(side_px, side_px, k * sigma) for k in (1, 2)] for sigma in sigmas])
    fine, broad = blurs[:, :, columns].swapaxes(0, 1)
    filters = tensor(blurs[:, :, rows]), tensor(np.stack([fine, -broad], axis=1)).mT
    with torch.autocast(view.pictures.device.type, enabled=False):  # the check of safety reads it too
        return filters, _detail(view.pictures, *filters), tensor([px < _SMALL_PX for px in view.sizes_px])


def _detail(pictures: torch.Tensor, down: torch.Tensor, across: torch.Tensor) -> torch.Tensor:
    """As unit vectors."""
    detail = (down @ pictures.mean(dim=1, keepdim=True) @ across).float().sum(dim=1)
    return functional.normalize(detail.flatten(1), eps=1e-8)


@dataclass
class TraitCriterion(AttributeCriterion):
    """Keeps the trait of its own name: gender, age or expression."""

    network: TraitNetwork

    def features(self, view: View) -> torch.Tensor:
        trait: torch.Tensor = getattr(view.through(self.network), self.name)
        return trait.view(len(trait), -1)
