"""The compact pack, put together from its weights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import torch
from torch import nn

from streamdeid.detection.detector import Detection
from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame
from streamdeid.packs.compact.generator import Generator
from streamdeid.packs.compact.layers import freeze
from streamdeid.packs.compact.mesh import MeshFitter, Surroundings
from streamdeid.packs.compact.morphable import MorphableModel
from streamdeid.packs.compact.networks import MeshNetwork, TraitNetwork
from streamdeid.packs.compact.observation import CompactObservation, observe
from streamdeid.packs.criteria import (
    AttributeCriterion,
    Criterion,
    IdentityCriterion,
    LatentCriterion,
    PixelCriterion,
    View,
)
from streamdeid.packs.pack import MaskReason, Patch
from streamdeid.settings import Settings

WEIGHTS = Path(__file__).parents[2] / "weights"
PACK_VERSION = 1
MOST_TURNED_DEGREES = 62
DRAWS = 6  # starting from the best of a few strangers leaves less for the optimiser to distort
Network = TypeVar("Network", bound=nn.Module)


@dataclass
class GenderCriterion(AttributeCriterion):
    network: TraitNetwork

    def features(self, view: View) -> torch.Tensor:
        return view.through(self.network).gender


@dataclass
class ExpressionCriterion(AttributeCriterion):
    network: TraitNetwork

    def features(self, view: View) -> torch.Tensor:
        return view.through(self.network).expression


@dataclass(frozen=True)
class Steering:
    """What the pack must aim for so that a real recogniser measures the similarity that was asked for."""

    identity_target: float
    identity_limit: float
    real_share: float


def load_network(network: Network, name: str, device: torch.device, folder: Path = WEIGHTS) -> Network:
    with np.load(folder / f"{name}.npz") as arrays:
        network.load_state_dict({key: torch.tensor(arrays[key]) for key in arrays})
    freeze(network)
    return network.to(device)


class CompactPack:
    name = "compact"
    learning_rate = 0.33

    def __init__(self, device: torch.device, similarity: float | Steering = 0.0, folder: Path = WEIGHTS) -> None:
        manifest = json.loads((folder / "pack.json").read_text(encoding="utf-8"))
        if manifest["version"] != PACK_VERSION:
            raise StreamdeidError(f"pack version {manifest['version']} is unknown; this release reads {PACK_VERSION}")
        steering = similarity if isinstance(similarity, Steering) else _calibrated(manifest["calibration"], similarity)
        self.terms: str = manifest["terms"]
        self.identity_target, self.identity_limit = steering.identity_target, steering.identity_limit
        with np.load(folder / "generator.npz") as arrays:
            self._model = MorphableModel(arrays, device)
        self._generator = Generator(self._model, steering.real_share)
        self._fitter = MeshFitter(load_network(MeshNetwork(), "mesh", device, folder), device)
        self._traits = load_network(TraitNetwork(), "traits", device, folder)
        self.criteria: list[Criterion] = [
            PixelCriterion("pixel", 5.0, cells=8),
            LatentCriterion("latent", 0.25),
            IdentityCriterion("identity", 2.5, self.identity_target),
            GenderCriterion("gender", 0.25, self._traits),
            ExpressionCriterion("expression", 5.0, self._traits),
        ]

    @classmethod
    def from_settings(cls, settings: Settings, device: torch.device, folder: Path = WEIGHTS) -> Self:
        return cls(device, settings.similarity, folder)

    @torch.no_grad()
    def observe(
        self, frame: Frame, face: Detection, previous: CompactObservation | None
    ) -> CompactObservation | MaskReason:
        surroundings = Surroundings.read(frame, face.centre_px, 1.05 * face.size_px)
        mesh = self._fitter.fit(surroundings, face, previous.mesh if previous else None)
        if mesh is None:
            return MaskReason.HIDDEN
        seen = observe(self._model, surroundings, mesh)
        return MaskReason.TOO_TURNED if seen.facing[2] < np.cos(np.radians(MOST_TURNED_DEGREES)) else seen

    @torch.no_grad()
    def start(self, observations: Sequence[CompactObservation], random: np.random.Generator) -> torch.Tensor:
        real = self.view(observations).through(self._traits)
        # In doubt, lean female: a man without stubble looks right, and a woman with it does not.
        maleness = float(torch.sigmoid(2 * (real.male_logit.mean() - 1)))
        latents = np.array([self._model.stranger(maleness, random) for _ in range(DRAWS)])
        # The mesh has the real proportions, so the latent holds the way from them to the stranger's.
        own = [self._model.proportions(seen.mesh.points_px, seen.motion) for seen in observations]
        latents[:, self._model.texture_size :] -= np.mean(own, axis=0).clip(-2.5, 2.5)
        drawn = real.identity.new_tensor(latents)
        similarities = self.identities(self.view([observations[0]] * DRAWS, drawn)) @ real.identity.mean(dim=0)
        return drawn[(similarities - self.identity_target).abs().argmin()]

    def carry(self, latent: torch.Tensor, previous: CompactObservation, current: CompactObservation) -> torch.Tensor:
        """Unchanged: all motion is in the observation."""
        return latent

    def view(self, observations: Sequence[CompactObservation], latents: torch.Tensor | None = None) -> View:
        pairs = zip(observations, [None] * len(observations) if latents is None else latents.unbind(), strict=True)
        return View(torch.stack([self._generator.view(*pair, self._traits.side_px) for pair in pairs]))

    def identities(self, view: View) -> torch.Tensor:
        return view.through(self._traits).identity

    def render(self, observation: CompactObservation, latent: torch.Tensor) -> Patch:
        return self._generator.patch(observation, latent)


def _calibrated(rows: list[dict[str, float]], similarity: float) -> Steering:
    measured = [row["similarity"] for row in rows]
    return Steering(*(float(np.interp(similarity, measured, [row[f.name] for row in rows])) for f in fields(Steering)))
