"""A face's codes as a picture in the atlas, matched to the footage's light, contrast and grain."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LOG_OFFSET, LUMA, TEXTURE_SPAN
from streamdeid.replacers.packs.compact.creases import Creases
from streamdeid.replacers.packs.compact.eyeballs import band, eyeballs_of
from streamdeid.replacers.packs.compact.light import LIGHT_PX
from streamdeid.replacers.packs.compact.morphable import MOTION_PX, TEXTURE_PX, MorphableModel
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.replacers.packs.compact.refiner import Refiner, whole_cells

LARGEST_SKIN_PX = 256
_SKIN_SIDES_PX = (48, 64, 80, 96, 128, 160, 192)
SHARPENING, _SHARPENING_SIGMA = 0.7, 0.008  # principal components are softer than any one portrait
_REFINED_FROM_PX, _REFINED_SHARPENING = 96, 0.35  # a smaller face shows nothing of the refiner's work
_COOL_TINT_SCALE = 0.6  # of a tint towards grey. In full, brows and shadows look dirty on pale skin
_CREASE_GAIN = 1.4  # they are read from a small copy of the face, which flattens them
LID_SIGMA, LID_SHADE, LIGHTEST_LID = 0.02, 0.7, -0.2
_LEAST_REFINED = 0.003  # where the refiner has less of a share, it need not run
_MOST_ROUGHNESS = 0.03
_LEAST_GRAIN = 0.012  # below this it is the skin's own texture, or rounding


@lru_cache(maxsize=512)
def resampler(inputs: int, outputs: int, softness: float, sharpening: float) -> np.ndarray:
    sigma = max(softness, 0.42 / min(inputs, outputs))
    plain = raster.gaussian(inputs, outputs, sigma)
    if not sharpening:
        return plain
    return plain + sharpening * (plain - raster.gaussian(inputs, outputs, float(np.hypot(sigma, _SHARPENING_SIGMA))))


@lru_cache(maxsize=512)
def _resampler(inputs: int, outputs: int, softness: float, sharpening: float, device: torch.device) -> torch.Tensor:
    return torch.as_tensor(resampler(inputs, outputs, softness, sharpening), device=device)


def _resamplers(maps: torch.Tensor, side_px: int, softness: Sequence[float], sharpening: float = 0.0) -> torch.Tensor:
    return torch.stack([_resampler(maps.shape[-1], side_px, s, sharpening, maps.device) for s in softness])[:, None]


def _resampled(maps: torch.Tensor, side_px: int, softness: Sequence[float], sharpening: float = 0.0) -> torch.Tensor:
    """N x C x h x h to N x C x side x side, each face with its own softness."""
    matrices = _resamplers(maps, side_px, softness, sharpening)
    return matrices @ maps @ matrices.mT


def skin_side_px(seen: CompactObservation) -> int:
    """About a texel for each pixel."""
    return next((side for side in _SKIN_SIDES_PX if side >= TEXTURE_SPAN * seen.window.side_px), LARGEST_SKIN_PX)


def colour_side_px(skin_px: int) -> int:
    return LIGHT_PX if skin_px <= MOTION_PX else MOTION_PX


def lids_closed(seen: CompactObservation) -> float:
    return raster.ramp_of_one(sum(seen.gaze.blinks.tolist()) / 2, 0.25, 0.55)


class Layers(NamedTuple):
    """A skin is `colour * detail - LOG_OFFSET`. The first changes most from frame to frame."""

    colour: torch.Tensor  # N x 3 x h x h: light, tint, and the creases of the expression
    detail: torch.Tensor  # N x 1 x H x H: the person's features, and pores
    eyes: torch.Tensor  # N x 4 x rows x columns, over their band of the detail: RGB times alpha, and alpha

    def whole_eyes(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Their RGB over the whole atlas, and the share that they leave to the skin."""
        rows, columns = band(side_px := self.detail.shape[2])
        eyes = functional.pad(self.eyes, (columns.start, side_px - columns.stop, rows.start, side_px - rows.stop))
        return eyes[:, :3], 1 - eyes[:, 3:]

    def rgb(self) -> torch.Tensor:
        colour = functional.interpolate(self.colour, self.detail.shape[2], mode="bilinear")
        return _with_eyes(colour * self.detail, *self.whole_eyes())


def _with_eyes(lit: torch.Tensor, eyes: torch.Tensor, beside_eyes: torch.Tensor) -> torch.Tensor:
    return eyes.addcmul(functional.hardtanh(lit - LOG_OFFSET, 0, 1), beside_eyes)


class _Adjustments(NamedTuple):
    """What makes each face match its footage."""

    softness: tuple[float, ...]
    contrast: torch.Tensor  # N x 1 x 1 x 1
    colourfulness: torch.Tensor
    boldness: torch.Tensor


class CoarseSkins(NamedTuple):
    """All that a batch's skins at 64 px owe to their frames and eyes. Steering changes none of it."""

    boldness: torch.Tensor  # N x 3 x 1 x 1, for luma and chroma
    softening: torch.Tensor  # N x 3 x side x side, likewise
    to_rgb: torch.Tensor  # N x 3 x 3
    log_rgb: torch.Tensor  # N x 3 x texels, of a blank texture
    eyes: torch.Tensor  # N x 3 x side x side
    beside_eyes: torch.Tensor  # N x 1 x side x side


class Skin:
    def __init__(self, model: MorphableModel, refiner: Refiner | None) -> None:
        self._model, self._refiner, self._eyeballs = model, refiner, eyeballs_of(model.atlas)
        self._from_chroma = model.shape_basis.new_tensor([[1, 0], [-LUMA[0] / LUMA[1], -LUMA[2] / LUMA[1]], [0, 1]])
        # A channel's tint is scaled by the first of these, plus or minus the second. Warm is more red, or less blue.
        mean, half = (1 + _COOL_TINT_SCALE) / 2, (1 - _COOL_TINT_SCALE) / 2
        self._tint_scales = self._from_chroma.new_tensor([[1, mean, mean], [0, half, -half]])[..., None, None].unbind()
        noise = np.random.default_rng(0).standard_normal((LARGEST_SKIN_PX, LARGEST_SKIN_PX), np.float32)
        pores = noise + 2.5 * raster.blur(noise, 0.006) + 2 * raster.blur(noise, 0.015)
        self._pores = torch.tensor(pores, device=model.device)[None, None]
        features = raster.blur(model.atlas.features(0.025), 0.01, TEXTURE_PX)
        self._features, self._round_features = self._pores.new_tensor(features), whole_cells(features > _LEAST_REFINED)
        self._lids = self._pores.new_tensor(model.atlas.upper_lids())[None, None]
        self._grain = torch.tensor(np.tile(noise.T, (2, 2)), device=model.device)

    def coarse_skins(self, faces: Sequence[CompactObservation], eye_styles: np.ndarray) -> CoarseSkins:
        adjustments = softness, contrast, colourfulness, boldness = self._adjustments(faces)
        blank = contrast.new_zeros(len(faces), 1, LIGHT_PX, LIGHT_PX)
        layers = self._layers(faces, eye_styles, adjustments, blank, blank, LIGHT_PX)
        sharp, soft = (_resamplers(blank, LIGHT_PX, softness, sharpening) for sharpening in (SHARPENING, 0.0))
        return CoarseSkins(
            functional.pad(boldness, (0, 0, 0, 0, 0, 2), value=1),
            torch.cat([sharp, soft, soft], dim=1),
            torch.cat([contrast[:, 0].expand(-1, 3, 1), colourfulness[:, 0] * self._from_chroma], dim=2),
            (layers.colour * layers.detail).log().flatten(2),
            *layers.whole_eyes(),
        )

    def coarse(self, skins: CoarseSkins, all_codes: torch.Tensor) -> torch.Tensor:
        """RGB, with gradients."""
        texture = self._warmed(self._model.coarse(all_codes[:, self._model.texture], skins.boldness))
        softened = skins.softening @ texture @ skins.softening.mT
        lit = skins.log_rgb.baddbmm(skins.to_rgb, softened.flatten(2)).exp().view_as(texture)
        return _with_eyes(lit, skins.eyes, skins.beside_eyes)

    @torch.no_grad()
    def fine(self, faces: Sequence[CompactObservation], all_codes: torch.Tensor) -> Layers:
        """At the size that the largest face needs. The path for a GPU, and the reference for quick_skin.py."""
        side_px, adjustments = max(map(skin_side_px, faces)), self._adjustments(faces)
        luma, tint = self._texture(all_codes[:, self._model.texture], adjustments.boldness, self._is_refined(side_px))
        luma = _resampled(luma, side_px, adjustments.softness, self._sharpening(side_px))
        lids = _resampled(self._lids, side_px, [0.0])
        smooth = _resampled(torch.cat([luma * lids, lids]), side_px, [LID_SIGMA] * (len(luma) + 1))
        # A closed lid has no crease to stretch, and comes out of the brow's shadow.
        closing = lids * ((LID_SHADE * smooth[:-1] / (smooth[-1] + 1e-6)).clamp(max=LIGHTEST_LID) - luma)
        pores = _resampled(self._pores, side_px, [sigma / 2 for sigma in adjustments.softness])
        pores = pores / pores.std(dim=(2, 3), keepdim=True)
        closed = luma.new_tensor([lids_closed(seen) for seen in faces])
        luma = luma.addcmul(closing, closed.view(-1, 1, 1, 1)) * adjustments.contrast
        for face, its_pores, seen in zip(luma, pores, faces, strict=True):
            face.add_(its_pores, alpha=self._roughness(seen))
            if grain := self._grain_of(seen, side_px):
                face.add_(grain[0], alpha=grain[1])
        eye_styles = all_codes[:, self._model.eyes].cpu().numpy()
        return self._layers(faces, eye_styles, adjustments, luma, tint, colour_side_px(side_px))

    def _roughness(self, seen: CompactObservation) -> float:
        return min(seen.footage_stats.roughness, _MOST_ROUGHNESS)

    def _grain_of(self, seen: CompactObservation, side_px: int) -> tuple[torch.Tensor, float] | None:
        """Noise that is new in every frame, and its strength."""
        if seen.footage_stats.grain <= _LEAST_GRAIN:
            return None
        top, left = (seen.frames_seen * stride % LARGEST_SKIN_PX for stride in (37, 101))
        return self._grain[top : top + side_px, left : left + side_px], 1.4 * (seen.footage_stats.grain - _LEAST_GRAIN)

    def _is_refined(self, side_px: int) -> bool:
        return bool(self._refiner) and side_px >= _REFINED_FROM_PX

    def _sharpening(self, side_px: int) -> float:
        return _REFINED_SHARPENING if self._is_refined(side_px) else SHARPENING

    def _texture(
        self, codes: torch.Tensor, boldness: torch.Tensor | float, refined: bool
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Luma and tint."""
        luma = self._model.luma(codes, boldness)
        if refined and self._refiner:
            box = self._round_features  # on bare skin it would invent wrinkles
            luma[..., *box].lerp_(self._refiner(luma, box), self._features[box])
        return luma, self._warmed(self._model.coarse(codes))[:, 1:]

    def _adjustment(self, seen: CompactObservation) -> tuple[float, float, float]:
        """Softness, contrast and colourfulness."""
        stats = seen.footage_stats
        # Only in part, since dark brows or make-up give a face contrast as well as the footage does.
        contrast = min(max(1.1 * (stats.contrast / self._model.usual_contrast) ** 0.55, 0.5), 1.05)
        return round(stats.softness, 3), contrast, contrast * stats.colourfulness

    def _adjustments(self, faces: Sequence[CompactObservation]) -> _Adjustments:
        softness, *scales = zip(*((*self._adjustment(seen), seen.boldness) for seen in faces), strict=True)
        return _Adjustments(softness, *self._grain.new_tensor(scales)[..., None, None, None])

    def _warmed(self, texture: torch.Tensor) -> torch.Tensor:
        usual, more_if_positive = self._tint_scales
        return texture * usual.addcmul(more_if_positive, texture.detach().sign())

    def _eyes(self, seen: CompactObservation, style: np.ndarray, softness: float, side_px: int) -> np.ndarray:
        return self._eyeballs.draw(seen.gaze, style, seen.footage_stats.colourfulness, softness, side_px)

    def _layers(
        self,
        faces: Sequence[CompactObservation],
        eye_styles: np.ndarray,
        adjustments: _Adjustments,
        luma: torch.Tensor,
        tint: torch.Tensor,
        colour_px: int,
    ) -> Layers:
        motion, light = (luma.new_tensor(np.array([getattr(s, name) for s in faces])) for name in ("motion", "light"))
        creases = (motion @ self._model.motion_luma[colour_px].flatten(1)).view(-1, 1, colour_px, colour_px)
        creases = _resampled(creases, colour_px, adjustments.softness, SHARPENING)
        moving_tint = (motion @ self._model.motion_chroma.flatten(1)).view(len(faces), 2, *tint.shape[2:])
        chroma = (tint + moving_tint) * adjustments.colourfulness
        tinted = light + (self._from_chroma @ chroma.flatten(2)).view(light.shape)
        colour = _resampled(tinted, colour_px, adjustments.softness).addcmul(creases, adjustments.contrast)
        side_px = luma.shape[-1]
        eyes = [self._eyes(*row, side_px) for row in zip(faces, eye_styles, adjustments.softness, strict=True)]
        if any(seen.creases for seen in faces):
            none = np.zeros((side_px, side_px), np.float32)
            own = [own_creases(seen.creases, side_px) if seen.creases else none for seen in faces]
            luma = luma + luma.new_tensor(np.array(own))[:, None]
        return Layers(colour.exp(), luma.exp(), luma.new_tensor(np.array(eyes)))


@lru_cache(maxsize=16)  # they are read only in every other frame
def own_creases(creases: Creases, side_px: int) -> np.ndarray:
    change = creases.change * np.float32(_CREASE_GAIN)
    return cv2.resize(
        change, (side_px, side_px), interpolation=cv2.INTER_CUBIC if side_px > len(change) else cv2.INTER_LINEAR
    )
