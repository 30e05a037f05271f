"""What the compact pack keeps for a track, in the one vector that the optimiser takes."""

from typing import NamedTuple

import torch

from streamdeid.replacers.packs.compact.head import STYLE_SIZE
from streamdeid.replacers.packs.compact.traits import IDENTITY_SIZE


class Latent(NamedTuple):
    """Only `steering` is optimised. Each part has a row for each face, or is one face's."""

    steering: torch.Tensor  # in standard deviations of people of this gender
    drawn: torch.Tensor  # the codes of the stranger as drawn, less the proportions that the real mesh brings
    maleness: torch.Tensor
    hair: torch.Tensor
    stranger_identity: torch.Tensor
    surroundings: torch.Tensor  # the identity that the real hair, outline and eyes lend to any face drawn among them

    @classmethod
    def of(cls, latents: torch.Tensor) -> "Latent":
        size = (latents.shape[-1] - 1 - STYLE_SIZE - 2 * IDENTITY_SIZE) // 2
        _, *fixed = latents.detach().split_with_sizes([size, size, 1, STYLE_SIZE, IDENTITY_SIZE, IDENTITY_SIZE], dim=-1)
        return cls(latents[..., :size], *fixed)

    def vector(self) -> torch.Tensor:
        return torch.cat(self, dim=-1)
