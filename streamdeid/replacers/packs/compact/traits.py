"""The network behind the optimiser's losses. It takes N x 3 x side x side RGB in [0, 1]."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from streamdeid.replacers.packs.compact.layers import LEAST_VARIANCE, Conv, load_frozen, stage
from streamdeid.replacers.packs.compact.quick_trunk import QuickTrunk
from streamdeid.vision.crops import cut
from streamdeid.vision.mesh.topology import EXPRESSION_COUNT

IDENTITY_SIZE = 128


def age_score(years: float) -> float:
    """0 at 30 years, about -2 for a child and 1.6 at 65: looks change fastest early in life."""
    return 2.5 * math.log((years + 10) / 40)


class Traits(NamedTuple):
    identity: torch.Tensor  # N x 128, unit length
    gender: torch.Tensor  # N x 16, the features before the classifier
    male_logit: torch.Tensor  # N
    expression: torch.Tensor  # N x 52
    age: torch.Tensor  # N, as age_score gives it


class TraitNetwork(nn.Module):
    """Identity, gender, age and expression on the ArcFace template. They share a trunk, so one pass serves all."""

    side_px = 64

    def __init__(self) -> None:
        super().__init__()
        stem = Conv(3, 16, stride=2, kernel=4)
        self.trunk = nn.Sequential(stem, stage(16, 40, 1), stage(40, 80, 2), stage(80, 160, 2), nn.Flatten())
        self.identity = nn.Linear(160 * 16, IDENTITY_SIZE)
        self.gender, self.male = nn.Linear(160 * 16, 16), nn.Linear(16, 1)
        self.expression = nn.Linear(160 * 16, EXPRESSION_COUNT)
        self.age = nn.Linear(160 * 16, 1)

    def forward(self, pictures: torch.Tensor) -> Traits:
        # This is `standardise`, in one call.
        return self.read(self.trunk(functional.layer_norm(pictures, pictures.shape[1:], eps=LEAST_VARIANCE)))

    def read(self, trunk_output: torch.Tensor) -> Traits:
        features = trunk_output * 0.25
        gender = self.gender(features).tanh()
        identity, expression = functional.normalize(self.identity(features)), (self.expression(features) - 2).sigmoid()
        return Traits(identity, gender, self.male(gender)[:, 0], expression, self.age(features)[:, 0])

    @torch.inference_mode()
    def is_male(self, rgb: np.ndarray, to_picture: np.ndarray) -> bool:
        """On the CPU. `to_picture` maps the ArcFace template into the uint8 picture."""
        crop = torch.as_tensor(cut(rgb, to_picture, self.side_px))
        return bool(self(crop.permute(2, 0, 1)[None] / 255).male_logit > 0)


def load_traits(folder: Path, device: torch.device) -> TraitNetwork:
    network = load_frozen(TraitNetwork(), folder / "traits.npz", device)
    if device.type == "cpu":
        network.trunk = nn.Sequential(QuickTrunk(network.trunk))
    return network
