"""What the stages and the optimiser need from a pack."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
import torch

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.patches import AnyPatch
from streamdeid.core.records import Observation
from streamdeid.core.regions import Region
from streamdeid.media import Frame
from streamdeid.replacers.packs.criteria import Criterion, View

Seen = TypeVar("Seen", bound=Observation)


class Pack(Protocol[Seen]):
    name: str
    terms: str
    criteria: list[Criterion]
    learning_rate: float
    takes_shortest_way: bool  # a latent's numbers share one step size, so that those which achieve little stay put
    retry_above_error: float  # a new track that ends further than this from the target is optimised a second time
    identity_target: float  # the cosine, by `identities`, that stands for the similarity the user asked for
    identity_limit: float  # above this cosine a replacement is not safe to show

    def observe(self, frame: Frame, face: Region, previous: Seen | None) -> Seen | MaskReason: ...

    def start(self, observations: Sequence[Seen], random: np.random.Generator) -> torch.Tensor:
        """A new track's latent, which is also its anchor, from the track's first observations."""

    def carry(self, latent: torch.Tensor, previous: Seen, current: Seen) -> torch.Tensor: ...

    def within_reach(self, observations: Sequence[Seen], latents: torch.Tensor) -> torch.Tensor:
        """The nearest latents that the optimiser may take."""

    def view(self, observations: Sequence[Seen], latents: torch.Tensor | None = None) -> View:
        """Aligned for the criteria: the real faces or, differentiably, the latents' renders."""

    def identities(self, view: View, *, in_a_step: bool = False) -> torch.Tensor:
        """N unit vectors. Within a step of the optimiser, a pack may give up some accuracy for speed."""

    def render_many(self, observations: Sequence[Seen], latents: torch.Tensor) -> Sequence[AnyPatch]: ...


AnyPack = Pack[Any]
