"""L_GD and L_EX, on FFHQ-aligned heads at 256 px."""

from dataclasses import dataclass

import torch

from streamdeid.packs.criteria import AttributeCriterion, View
from streamdeid.packs.paper.networks.dan import Dan
from streamdeid.packs.paper.networks.resnet import GenderNetwork, imagenet_input


@dataclass
class GenderCriterion(AttributeCriterion):
    network: GenderNetwork

    def features(self, view: View) -> torch.Tensor:
        return view.through(self._features_of)

    def _features_of(self, heads: torch.Tensor) -> torch.Tensor:
        return self.network.features(imagenet_input(heads)).float()


@dataclass
class ExpressionCriterion(AttributeCriterion):
    network: Dan

    def features(self, view: View) -> torch.Tensor:
        return view.through(self._features_of)

    def _features_of(self, heads: torch.Tensor) -> torch.Tensor:
        return self.network.features(imagenet_input(heads[..., 32:-32, 32:-32])).float()
