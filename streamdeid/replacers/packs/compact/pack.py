"""The compact pack, put together from its weights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch.nn import functional
from torch.utils.weak import WeakIdKeyDictionary

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.patches import AnyPatch
from streamdeid.core.regions import Region
from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame
from streamdeid.media.halved import HalvedFrame
from streamdeid.replacers.packs.compact.canvas import MARGIN
from streamdeid.replacers.packs.compact.criteria import (
    ProportionsCriterion,
    StrangerCriterion,
    SurroundingsCriterion,
    TraitCriterion,
)
from streamdeid.replacers.packs.compact.generator import Generator
from streamdeid.replacers.packs.compact.head import RADIUS_PER_BOX, STYLE_SIZE, Heads
from streamdeid.replacers.packs.compact.latent import Latent
from streamdeid.replacers.packs.compact.morphable import MorphableModel
from streamdeid.replacers.packs.compact.observation import CompactObservation, observe
from streamdeid.replacers.packs.compact.occluders import OCCLUDERS_FILE, OccluderFinder
from streamdeid.replacers.packs.compact.painter import paint
from streamdeid.replacers.packs.compact.refiner import load_refiner
from streamdeid.replacers.packs.compact.traits import load_traits
from streamdeid.replacers.packs.criteria import Criterion, IdentityCriterion, LatentCriterion, PixelCriterion, View
from streamdeid.settings import Settings
from streamdeid.vision.mesh.fitting import MeshFitter, Surroundings
from streamdeid.vision.weights import WEIGHTS

PACK_VERSION = 1
MOST_TURNED_DEGREES = 55  # beyond it the real nose and lips make the silhouette, which a stranger keeps
HALVED_FROM_PX = 620  # a face this large is drawn at about half size anyway
HEAD_TARGET_OFFSET = 0.28  # a new head needs less distance from the real identity, and too much links photos
INITIAL_STRENGTH = 0.7  # of the stranger's features, which the optimiser then strengthens
# Each criterion's weight in the loss. A config's [weights] table replaces them.
LOSS_WEIGHTS = {
    "pixel": 50.0,
    "latent": 1.2,
    "identity": 3.8,
    "stranger": 2.9,
    "surroundings": 3.1,
    "proportions": 0.05,
    "gender": 1.2,
    "age": 0.1,
    "expression": 90.0,
}


@dataclass(frozen=True)
class Calibration:
    """The targets at which a real recogniser measures the similarity that was asked for."""

    identity_target: float
    identity_limit: float
    real_share: float
    track_weight: float = 0.0


class CompactPack:
    name = "compact"
    learning_rate = 0.33

    def __init__(
        self, device: torch.device, similarity: float | Calibration = 0.0, folder: Path = WEIGHTS, *, head: bool = False
    ) -> None:
        manifest = json.loads((folder / "pack.json").read_bytes())
        if manifest["version"] != PACK_VERSION:
            raise StreamdeidError(f"pack version {manifest['version']} is unknown; this release reads {PACK_VERSION}")
        calibration = (
            similarity if isinstance(similarity, Calibration) else _calibrated(manifest["calibration"], similarity)
        )
        self.terms: str = manifest["terms"]
        privacy = float(np.interp(calibration.identity_target, (-0.2, 0.5), (1, 0)))
        target_offset = HEAD_TARGET_OFFSET * privacy * head
        self.identity_target, self.identity_limit = (
            calibration.identity_target + target_offset,
            calibration.identity_limit,
        )
        with np.load(folder / "generator.npz") as arrays:
            self._model = MorphableModel(arrays, device)
        self._generator = Generator(self._model, calibration.real_share, load_refiner(folder, device))
        self._fitter = MeshFitter(folder)
        # A new head is drawn over all that is near the face, and would leave only a stump of a hand.
        self._occluders = OccluderFinder(folder) if (folder / OCCLUDERS_FILE).exists() and not head else None
        self._heads = Heads(self._model.atlas) if head else None
        self._traits = load_traits(folder, device)
        self._head_by_observation = WeakIdKeyDictionary()
        track_weight = calibration.track_weight
        self.criteria: list[Criterion] = [
            PixelCriterion("pixel", LOSS_WEIGHTS["pixel"], cells=8),
            LatentCriterion("latent", LOSS_WEIGHTS["latent"]),
            # In a video one matching frame is enough, so identity weighs more there, and the traits rise with it.
            IdentityCriterion("identity", LOSS_WEIGHTS["identity"], self.identity_target, track_weight=track_weight),
            StrangerCriterion("stranger", LOSS_WEIGHTS["stranger"] * privacy, self._traits),
            SurroundingsCriterion("surroundings", LOSS_WEIGHTS["surroundings"] * privacy, self._traits),
            ProportionsCriterion(
                "proportions", LOSS_WEIGHTS["proportions"], self._model, track_weight=8 * track_weight
            ),
            TraitCriterion("gender", LOSS_WEIGHTS["gender"], self._traits, track_weight=track_weight / 3),
            TraitCriterion("age", LOSS_WEIGHTS["age"], self._traits, track_weight=track_weight / 3),
            TraitCriterion("expression", LOSS_WEIGHTS["expression"], self._traits, track_weight=track_weight / 6),
        ]

    @classmethod
    def from_settings(cls, settings: Settings, device: torch.device, folder: Path = WEIGHTS) -> Self:
        return cls(device, settings.similarity, folder, head=settings.region == "head")

    def observe(
        self, frame: Frame, face: Region, previous: CompactObservation | None
    ) -> CompactObservation | MaskReason:
        least_px = HALVED_FROM_PX * (0.85 if previous and previous.halved else 1)
        halved = face.size_px > least_px and self._model.device.type == "cpu" and HalvedFrame.suits(frame)
        if halved:
            frame, face = HalvedFrame(frame), replace(face, box_px=face.box_px / 2)
        seen = self._observe(frame, face, previous if previous and previous.halved == halved else None)
        return replace(seen, halved=True) if halved and not isinstance(seen, MaskReason) else seen

    def _observe(
        self, frame: Frame, face: Region, previous: CompactObservation | None
    ) -> CompactObservation | MaskReason:
        radius_px = (RADIUS_PER_BOX if self._heads else 0.8) * face.size_px
        surroundings = Surroundings.read(frame, face.centre_px, radius_px)
        mesh = self._fitter.fit(surroundings, face, previous.mesh if previous else None)
        if mesh is None:
            return MaskReason.HIDDEN
        # A patch that was cut short by its surroundings would leave a part of the face showing.
        needed_px = np.abs(mesh.points_px[:, :2] - face.centre_px).max() + MARGIN * mesh.window.side_px + 1
        if needed_px > radius_px:
            surroundings = Surroundings.read(frame, face.centre_px, needed_px)
        seen = observe(self._model.atlas, surroundings, mesh, previous, self._occluders)
        if seen.facing[2] < np.cos(np.radians(MOST_TURNED_DEGREES)):
            return MaskReason.TOO_TURNED
        return self._heads.observe(seen, previous) if self._heads else seen

    @torch.no_grad()
    def start(self, observations: Sequence[CompactObservation], random: np.random.Generator) -> torch.Tensor:
        real = self.view(observations).through(self._traits)
        # In doubt, lean female: a man without stubble looks right, and a woman with it does not.
        maleness = float(torch.sigmoid(2 * (real.male_logit.mean() - 1)))
        # The mesh has the real proportions, so the codes hold the offset from them to the stranger's.
        own = np.mean([self._model.codes_of_mesh(seen.mesh.points_px, seen.motion) for seen in observations], axis=0)
        sampled = self._model.sample_person(random), self._model.usual_codes(maleness, float(real.age.mean())) - own
        first, hair = observations[0], np.zeros(STYLE_SIZE)
        if self._heads:
            hair = self._heads.sample_style(first, maleness, float(real.age.mean()), random).astype(np.float32)
            first = self._heads.draw(first, hair)[0]
        person, usual, gender, style = map(real.identity.new_tensor, (*sampled, [maleness], hair))
        # A face and its opposite differ by the stranger alone, and share what the real surroundings add.
        codes = self._model.codes(torch.stack([person, -person]), usual, gender)
        stranger, opposite = self._traits(self._generator.view([first] * 2, codes, self._traits.side_px))[0]
        stranger_identity, shared = functional.normalize(torch.stack([stranger - opposite, stranger + opposite]))
        return Latent(INITIAL_STRENGTH * person, usual, gender, style, stranger_identity, shared).vector()

    def carry(self, latent: torch.Tensor, previous: CompactObservation, current: CompactObservation) -> torch.Tensor:
        """Unchanged: all motion is in the observation."""
        return latent

    def view(self, observations: Sequence[CompactObservation], latents: torch.Tensor | None = None) -> View:
        if self._heads and latents is not None:
            observations = [self._with_new_hair(*pair)[0] for pair in zip(observations, latents, strict=True)]
        return View(
            self._generator.view(observations, None if latents is None else self.codes(latents), self._traits.side_px)
        )

    def identities(self, view: View, *, in_a_step: bool = False) -> torch.Tensor:
        return view.through(self._traits).identity if in_a_step else view.through(self._identities_with_mirror)

    def render_many(self, observations: Sequence[CompactObservation], latents: torch.Tensor) -> Sequence[AnyPatch]:
        if not self._heads:
            return self._faces(observations, latents)
        with_hair = [self._with_new_hair(*pair) for pair in zip(observations, latents, strict=True)]
        faces = self._faces([seen for seen, _ in with_hair], latents)
        return [self._heads.patch(face.on_host(), *pair) for face, pair in zip(faces, with_hair, strict=True)]

    def codes(self, latents: torch.Tensor) -> torch.Tensor:
        return self._model.codes(*Latent.of(latents)[:3])

    def _identities_with_mirror(self, pictures: torch.Tensor) -> torch.Tensor:
        """Reading the mirror image too evens out some of the network's error."""
        plain, mirrored = self._traits(torch.cat([pictures, pictures.flip(3)])).identity.chunk(2)
        return functional.normalize(plain + mirrored)

    def _faces(self, observations: Sequence[CompactObservation], latents: torch.Tensor) -> Sequence[AnyPatch]:
        codes = self.codes(latents.detach())
        return (
            paint(self._generator, observations, codes)
            if codes.is_cpu
            else self._generator.patches(observations, codes)
        )

    def _with_new_hair(self, seen: CompactObservation, latent: torch.Tensor) -> tuple[CompactObservation, np.ndarray]:
        """Once for each observation, which belongs to one track and so to one style."""
        if self._heads and seen not in self._head_by_observation:
            self._head_by_observation[seen] = self._heads.draw(seen, Latent.of(latent).hair.cpu().numpy())
        return self._head_by_observation[seen]


def _calibrated(rows: list[dict[str, float]], similarity: float) -> Calibration:
    measured = [row["similarity"] for row in rows]
    return Calibration(
        *(float(np.interp(similarity, measured, [row[f.name] for row in rows])) for f in fields(Calibration))
    )
