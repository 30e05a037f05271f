"""The paper pack, put together from its checkpoints.

A latent is the offset from the encoder's code to the code that is drawn. Leaving it unchanged from frame to frame is
the warm start `w + E(frame) - E(previous frame)`, with no sum in which errors could gather.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.patches import DevicePatch
from streamdeid.core.regions import Region
from streamdeid.media import Frame
from streamdeid.replacers.packs import precision
from streamdeid.replacers.packs.criteria import Criterion, IdentityCriterion, LatentCriterion, PixelCriterion, View
from streamdeid.replacers.packs.paper import blending
from streamdeid.replacers.packs.paper.checkpoints import E4e, load_checkpoint
from streamdeid.replacers.packs.paper.criteria import ClassifierCriterion
from streamdeid.replacers.packs.paper.files import PaperFiles
from streamdeid.replacers.packs.paper.inversion import Inverter
from streamdeid.replacers.packs.paper.networks import e4e, stylegan
from streamdeid.replacers.packs.paper.networks.arcface import ArcFace, face_of
from streamdeid.replacers.packs.paper.networks.resnet import GenderNetwork, imagenet_input
from streamdeid.replacers.packs.paper.observation import Observer, PaperObservation
from streamdeid.settings import Settings
from streamdeid.vision.mesh.fitting import MeshFitter

HELD_ROW_LIMIT = 0.1  # how far a number in a held row can get from the encoder's
STRANGER_ROWS = slice(4, 10)  # features and hair; the rows before are pose, and those after are light and skin
TRUNCATION = 0.7
MOST_SAMPLES = 12  # strangers tried, to find one of the same gender
LOSS_WEIGHTS = {"pixel": 1.0, "latent": 0.0016, "identity": 2.5, "gender": 0.01, "expression": 0.01}  # as published


class PaperPack:
    learning_rate = 0.02
    takes_shortest_way = False
    retry_above_error = np.inf  # its steps are slow, so only an unsafe face gets more

    def __init__(self, files: PaperFiles, settings: Settings, device: torch.device) -> None:
        networks = {name: load_checkpoint(name, path).to(device) for name, path in files.paths.items()}
        self._e4e: E4e = networks["e4e"]
        self._arcface: ArcFace = networks["ir-se50"]
        self._gender: GenderNetwork | None = networks.get("gender")
        self._settings, self._dtype = settings, precision.fast_dtype(device)
        self._inverter = Inverter(self._e4e)
        self._observer = Observer(MeshFitter(), self._inverter, device)
        # No generator reproduces a person, so the real head shows through at the highest similarities.
        self._opacity = 1.0 if settings.literal else float(np.interp(settings.similarity, (0.6, 1), (1, 0)))

        self.name, self.terms = files.name, files.terms
        self.identity_target = settings.similarity
        self.identity_limit = settings.similarity + files.identity_margin
        self.criteria: list[Criterion] = [
            PixelCriterion("pixel", LOSS_WEIGHTS["pixel"], cells=e4e.SIDE_PX if settings.literal else 8),
            LatentCriterion("latent", LOSS_WEIGHTS["latent"]),
            IdentityCriterion("identity", LOSS_WEIGHTS["identity"], self.identity_target),
        ]
        if self._gender is not None:
            self.criteria.append(ClassifierCriterion("gender", LOSS_WEIGHTS["gender"], self._gender.features))
        if "dan" in networks:
            self.criteria.append(
                ClassifierCriterion("expression", LOSS_WEIGHTS["expression"], networks["dan"].features, border_px=32)
            )

    def observe(self, frame: Frame, face: Region, previous: PaperObservation | None) -> PaperObservation | MaskReason:
        return self._observer.observe(frame, face, previous)

    @torch.no_grad()
    def start(self, observations: Sequence[PaperObservation], random: np.random.Generator) -> torch.Tensor:
        latent, average = torch.zeros_like(self._e4e.latent_avg), self._e4e.latent_avg
        if self._settings.literal:
            return latent
        own = self._inverter.codes([seen.head for seen in observations]).mean(dim=0)
        is_male = self._is_male(self.view(observations).pictures)
        for z in average.new_tensor(random.standard_normal((MOST_SAMPLES, 1, average.shape[1]))):
            stranger = average.lerp(self._e4e.decoder.mapping(z), TRUNCATION)
            latent[STRANGER_ROWS] = (1 - self._settings.similarity) * (stranger - own)[STRANGER_ROWS]
            if is_male is None or is_male == self._is_male(self._draw(observations[:1], latent[None], e4e.SIDE_PX)):
                break
        return latent

    def carry(self, latent: torch.Tensor, previous: PaperObservation, current: PaperObservation) -> torch.Tensor:
        return latent

    def within_reach(self, observations: Sequence[PaperObservation], latents: torch.Tensor) -> torch.Tensor:
        return latents

    def view(self, observations: Sequence[PaperObservation], latents: torch.Tensor | None = None) -> View:
        """Only a step may take a short cut. A check, which needs no gradient, sees what will be shown."""
        real, mattes = _stacked(observations)
        if latents is None:
            return View(real)
        is_step = latents.requires_grad
        drawn = self._draw(observations, latents, self._settings.optimise_px if is_step else stylegan.SIDE_PX)
        drawn = functional.avg_pool2d(drawn, drawn.shape[-1] // e4e.SIDE_PX)
        if is_step and self._settings.literal:
            return View(drawn)
        return View(
            blending.composite(blending.colour_matched(drawn, real, mattes).clamp(0, 1), real, mattes, self._opacity)
        )

    def identities(self, view: View, *, in_a_step: bool = False) -> torch.Tensor:
        return view.through(self._identities_of)

    @torch.no_grad()
    def render_many(self, observations: Sequence[PaperObservation], latents: torch.Tensor) -> list[DevicePatch]:
        heads = blending.colour_matched(self._draw(observations, latents, stylegan.SIDE_PX), *_stacked(observations))
        return [blending.patch(*pair, self._opacity) for pair in zip(heads, observations, strict=True)]

    def codes(self, observations: Sequence[PaperObservation], latents: torch.Tensor) -> torch.Tensor:
        """The W+ codes that the latents stand for. The coarse rows stay near the encoder's, and so keep the pose."""
        held, free = latents.tensor_split([self._settings.held_rows], dim=1)
        own = self._inverter.codes([seen.head for seen in observations])
        return own + torch.cat([HELD_ROW_LIMIT * held.tanh(), free], dim=1)

    def _draw(self, observations: Sequence[PaperObservation], latents: torch.Tensor, side_px: int) -> torch.Tensor:
        return (self._e4e.decoder(self.codes(observations, latents), side_px, self._dtype) + 1) / 2

    def _identities_of(self, heads: torch.Tensor) -> torch.Tensor:
        return self._arcface(face_of(heads * 2 - 1))

    def _is_male(self, heads: torch.Tensor) -> bool | None:
        return None if self._gender is None else bool(self._gender(imagenet_input(heads)).mean(dim=0).argmax())


def _stacked(observations: Sequence[PaperObservation]) -> tuple[torch.Tensor, torch.Tensor]:
    """The real heads, and their mattes."""
    pictures = torch.stack([seen.head.picture for seen in observations])
    return pictures, torch.stack([seen.mattes for seen in observations])
