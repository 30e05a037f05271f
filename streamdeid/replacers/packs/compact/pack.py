"""The compact pack, put together from its weights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch.nn import functional
from torch.utils.weak import WeakIdKeyDictionary

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.patches import AnyPatch, Patch
from streamdeid.core.regions import Region
from streamdeid.media import Frame
from streamdeid.media.halved import HalvedFrame
from streamdeid.replacers.packs.compact import eyeballs
from streamdeid.replacers.packs.compact.atlas import LOG_OFFSET
from streamdeid.replacers.packs.compact.calibration import Calibration, read_calibration
from streamdeid.replacers.packs.compact.canvas import MARGIN
from streamdeid.replacers.packs.compact.criteria import (
    TOO_LIKE_DETAIL,
    UNLIKE_DETAIL,
    DetailCriterion,
    ProportionsCriterion,
    StrangerCriterion,
    SurroundingsCriterion,
    TraitCriterion,
)
from streamdeid.replacers.packs.compact.generator import Generator
from streamdeid.replacers.packs.compact.head import RADIUS_PER_BOX, STYLE_SIZE, Heads
from streamdeid.replacers.packs.compact.latent import Latent
from streamdeid.replacers.packs.compact.morphable import TEETH_STYLE_SIZE, MorphableModel
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.replacers.packs.compact.observer import Observer
from streamdeid.replacers.packs.compact.occluders import OCCLUDERS_FILE, OccluderFinder
from streamdeid.replacers.packs.compact.painter import paint
from streamdeid.replacers.packs.compact.refiner import load_refiner
from streamdeid.replacers.packs.compact.traits import load_traits
from streamdeid.replacers.packs.criteria import Criterion, IdentityCriterion, LatentCriterion, PixelCriterion, View
from streamdeid.settings import Settings
from streamdeid.vision.mesh.close_ups import CloseUpReader
from streamdeid.vision.mesh.fitting import MeshFitter, Surroundings
from streamdeid.vision.weights import WEIGHTS

MOST_TURNED_DEGREES = 70  # by the mesh, which gives a full profile about 65 and was never taught more
TEMPLATE_PER_WINDOW = 0.84  # the side of the recognisers' template
STEERING_REACH = 1.7  # on a large, sharp face, as a root mean square
HALVED_FROM_PX = 620  # a face this large is drawn at about half size anyway
HEAD_TARGET_OFFSET = 0.35  # a new head needs less distance from the real identity, and too much links photos
DETAIL_WEIGHT = 80.0  # no config changes it, since a face that fails this term is masked
# Each other criterion's weight in the loss. A config's [weights] table replaces them.
LOSS_WEIGHTS = {
    "pixel": 25.0,
    "latent": 0.3,
    "identity": 11.0,
    "stranger": 6.0,
    "surroundings": 5.0,
    "proportions": 0.2,
    "gender": 3.5,
    "age": 0.1,
    "expression": 90.0,
}


class CompactPack:
    name = "compact"
    learning_rate = 0.22
    takes_shortest_way = True
    retry_above_error = 0.39

    def __init__(
        self, device: torch.device, similarity: float | Calibration = 0.0, folder: Path = WEIGHTS, *, head: bool = False
    ) -> None:
        calibration, self.terms = read_calibration(folder, similarity)
        privacy = float(np.interp(calibration.identity_target, (-0.2, 0.5), (1, 0)))
        target_offset = HEAD_TARGET_OFFSET * privacy * head
        self.identity_target = calibration.identity_target + target_offset
        self.identity_limit = calibration.identity_limit
        with np.load(folder / "generator.npz") as arrays:
            self._model = MorphableModel(arrays, device)
        self._generator = Generator(self._model, calibration.real_share, load_refiner(folder, device))
        self._fitter = MeshFitter(folder)
        occluders = OccluderFinder(folder) if (folder / OCCLUDERS_FILE).exists() else None
        self._observer = Observer(self._model, CloseUpReader(folder), occluders)
        self._heads = Heads(self._model.atlas) if head else None
        self._traits = load_traits(folder, device)
        self._codes_by_latent = lru_cache(256)(self._codes_from_bytes)
        self._head_by_observation = WeakIdKeyDictionary()
        self.criteria: list[Criterion] = [
            PixelCriterion("pixel", LOSS_WEIGHTS["pixel"], cells=8),
            LatentCriterion("latent", LOSS_WEIGHTS["latent"]),
            IdentityCriterion("identity", LOSS_WEIGHTS["identity"], self.identity_target),
            StrangerCriterion("stranger", LOSS_WEIGHTS["stranger"] * privacy, self._traits),
            SurroundingsCriterion("surroundings", LOSS_WEIGHTS["surroundings"] * privacy, self._traits),
            ProportionsCriterion("proportions", LOSS_WEIGHTS["proportions"], self._model),
            *(TraitCriterion(name, LOSS_WEIGHTS[name], self._traits) for name in ("gender", "age", "expression")),
        ]
        if privacy > 0.5:  # whoever asks for a likeness asks for its detail too
            limit = (TOO_LIKE_DETAIL - UNLIKE_DETAIL) ** 2
            self.criteria.append(DetailCriterion("detail", DETAIL_WEIGHT, limit=limit))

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
        seen = self._observer.observe(surroundings, mesh, previous)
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
        first, age = observations[0], float(real.age.mean())
        offset, usual = self._model.sample_offset(maleness, random), self._model.usual_codes(maleness, age) - own
        eyes = eyeballs.sample_style(maleness, float(np.exp(first.light.mean())) - LOG_OFFSET, random)
        eyes_and_teeth, hair = np.r_[eyes, random.random(TEETH_STYLE_SIZE)], np.zeros(STYLE_SIZE)
        if self._heads:
            hair = self._heads.sample_style(first, maleness, age, random).astype(np.float32)
            first = self._heads.draw(first, hair)[0]
        # A face and its opposite differ by the stranger alone, and share what the real surroundings add.
        both = np.array([np.r_[usual + sign * offset, eyes_and_teeth] for sign in (1, -1)])
        codes, gender, style = map(real.identity.new_tensor, (both, [maleness], hair))
        stranger, opposite = self._traits(self._generator.view([first] * 2, codes, self._traits.side_px))[0]
        stranger_identity, shared = functional.normalize(torch.stack([stranger - opposite, stranger + opposite]))
        return Latent(torch.zeros_like(codes[0]), codes[0], gender, style, stranger_identity, shared).vector()

    def carry(self, latent: torch.Tensor, previous: CompactObservation, current: CompactObservation) -> torch.Tensor:
        """All motion is in the observation."""
        return latent if current.boldness >= previous.boldness else self.within_reach([current], latent[None])[0]

    def within_reach(self, observations: Sequence[CompactObservation], latents: torch.Tensor) -> torch.Tensor:
        """A correction then turns the steering instead of adding to it, which bounds how odd a long track gets."""
        reach = latents.new_tensor([[STEERING_REACH * seen.boldness] for seen in observations])
        steering = Latent.of(latents := latents.clone()).steering
        steering *= reach / torch.maximum(steering.square().mean(dim=1, keepdim=True).sqrt_(), reach)
        return latents

    def view(self, observations: Sequence[CompactObservation], latents: torch.Tensor | None = None) -> View:
        if self._heads and latents is not None:
            observations = [self._with_new_hair(*pair)[0] for pair in zip(observations, latents, strict=True)]
        codes = None if latents is None else self.codes(latents)
        sizes_px = [TEMPLATE_PER_WINDOW * seen.window.side_px * (1 + seen.halved) for seen in observations]
        return View(self._generator.view(observations, codes, self._traits.side_px), sizes_px, codes)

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
        if not latents.is_cpu:
            return self._generator.patches(observations, self.codes(latents.detach()))
        # One by one, or rounding would differ with the batch, and each skin would be made anew.
        codes = [self._codes_by_latent(row.tobytes()) for row in latents.detach().numpy()]
        return [paint(self._generator, *pair) for pair in zip(observations, codes, strict=True)]

    def _codes_from_bytes(self, latent: bytes) -> np.ndarray:
        return self.codes(torch.tensor(np.frombuffer(latent, np.float32))).numpy()

    def _with_new_hair(self, seen: CompactObservation, latent: torch.Tensor) -> tuple[CompactObservation, Patch]:
        """Once for each observation, which belongs to one track and so to one style."""
        if self._heads and seen not in self._head_by_observation:
            self._head_by_observation[seen] = self._heads.draw(seen, Latent.of(latent).hair.cpu().numpy())
        return self._head_by_observation[seen]
