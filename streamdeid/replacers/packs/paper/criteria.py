"""L_GD and L_EX, on FFHQ-aligned heads at 256 px."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from streamdeid.replacers.packs.criteria import AttributeCriterion, View
from streamdeid.replacers.packs.paper.networks.resnet import imagenet_input


@dataclass
class ClassifierCriterion(AttributeCriterion):
    trunk: Callable[[torch.Tensor], torch.Tensor]  # gives the classifier's features
    border_px: int = 0  # cut off each side first

    def features(self, view: View) -> torch.Tensor:
        return view.through(self._features_of)

    def _features_of(self, heads: torch.Tensor) -> torch.Tensor:
        inner = slice(self.border_px, heads.shape[-1] - self.border_px)
        return self.trunk(imagenet_input(heads[..., inner, inner])).float()
