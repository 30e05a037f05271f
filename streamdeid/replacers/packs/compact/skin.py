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
from streamdeid.replacers.packs.compact.eyeballs import Eyeballs, band
from streamdeid.replacers.packs.compact.light import LIGHT_PX
from streamdeid.replacers.packs.compact.morphable import MOTION_PX, TEXTURE_PX, MorphableModel
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.replacers.packs.compact.refiner import Refiner

LARGEST_SKIN_PX = 256
_SKIN_SIDES_PX = (48, 64, 80, 96, 128, 160, 192)
_SHARPENING, _SHARPENING_SIGMA = 0.7, 0.008  # principal components are softer than any one portrait
_REFINED_FROM_PX, _REFINED_SHARPENING = 96, 0.35  # a smaller face shows nothing of the refiner's work
_COOL_TINT_SCALE = 0.6  # of a tint towards grey. In full, brows and shadows look dirty on pale skin
_CREASE_GAIN = 1.4  # they are read from a small copy of the face, which flattens them
_MOST_ROUGHNESS = 0.03
_LEAST_GRAIN = 0.012  # below this it is the skin's own texture, or rounding
_CACHED_FACES = 64


@lru_cache(maxsize=512)
def _resampler(inputs: int, outputs: int, softness: float, sharpening: float, device: torch.device) -> torch.Tensor:
    sigma = max(softness, 0.42 / min(inputs, outputs))
    plain, wider = (raster.gaussian(inputs, outputs, s) for s in (sigma, float(np.hypot(sigma, _SHARPENING_SIGMA))))
    return torch.tensor(plain + sharpening * (plain - wider), device=device)


def _resampled(maps: torch.Tensor, side_px: int, softness: Sequence[float], sharpening: float = 0.0) -> torch.Tensor:
    """N x C x h x h to N x C x side x side, each face with its own softness."""
    rows = [_resampler(maps.shape[-1], side_px, s, sharpening, maps.device) for s in softness]
    matrices = torch.stack(rows)[:, None]
    return matrices @ maps @ matrices.mT


def skin_side_px(seen: CompactObservation) -> int:
    """About a texel for each pixel."""
    return next((side for side in _SKIN_SIDES_PX if side >= TEXTURE_SPAN * seen.window.side_px), LARGEST_SKIN_PX)


class Layers(NamedTuple):
    """A skin is `colour * detail - LOG_OFFSET`. The first changes most from frame to frame."""

    colour: torch.Tensor  # N x 3 x h x h: light, tint, and the creases of the expression
    detail: torch.Tensor  # N x 1 x H x H: the person's features, and pores
    eyes: torch.Tensor  # N x 4 x rows x columns, over their band of the detail: RGB times alpha, and alpha

    def rgb(self) -> torch.Tensor:
        side_px = self.detail.shape[2]
        colour, (rows, columns) = functional.interpolate(self.colour, side_px, mode="bilinear"), band(side_px)
        eyes = functional.pad(self.eyes, (columns.start, side_px - columns.stop, rows.start, side_px - rows.stop))
        return (colour * self.detail - LOG_OFFSET).clamp(0, 1) * (1 - eyes[:, 3:]) + eyes[:, :3]


class _Adjustments(NamedTuple):
    """What makes each face match its footage."""

    softness: tuple[float, ...]
    contrast: torch.Tensor  # N x 1 x 1 x 1
    colourfulness: torch.Tensor
    boldness: torch.Tensor


class Skin:
    def __init__(self, model: MorphableModel, refiner: Refiner | None) -> None:
        self._model, self._refiner, self._eyeballs = model, refiner, Eyeballs(model.atlas)
        self._from_chroma = model.shape_basis.new_tensor([[1, 0], [-LUMA[0] / LUMA[1], -LUMA[2] / LUMA[1]], [0, 1]])
        self._warmer = self._from_chroma.new_tensor([1, -1]).view(2, 1, 1)  # more red, less blue
        noise = np.random.default_rng(0).standard_normal((LARGEST_SKIN_PX, LARGEST_SKIN_PX), np.float32)
        pores = noise + 2.5 * raster.blur(noise, 0.006) + 2 * raster.blur(noise, 0.015)
        self._pores = torch.tensor(pores, device=model.device)[None, None]
        self._features = self._pores.new_tensor(raster.blur(model.atlas.features(0.025), 0.01, TEXTURE_PX))
        self._lids = self._pores.new_tensor(model.atlas.upper_lids())[None, None]
        self._grain = torch.tensor(np.tile(noise.T, (2, 2)), device=model.device)
        # A track keeps its codes for many frames, and its size and softness for several.
        self._sized_by_codes = lru_cache(_CACHED_FACES)(self._sized_from_bytes)
        self._texture_by_codes = lru_cache(_CACHED_FACES)(self._texture_from_bytes)

    def coarse(self, faces: Sequence[CompactObservation], all_codes: torch.Tensor) -> Layers:
        """At 64 px, with gradients."""
        codes, adjustments = all_codes[:, self._model.texture], self._adjustments(faces)
        luma = _resampled(
            self._model.luma[LIGHT_PX](codes, adjustments.boldness), LIGHT_PX, adjustments.softness, _SHARPENING
        )
        return self._layers(
            faces, all_codes, adjustments, luma * adjustments.contrast, self._model.chroma(codes), LIGHT_PX
        )

    @torch.no_grad()
    def fine(self, faces: Sequence[CompactObservation], all_codes: torch.Tensor) -> Layers:
        """At the size that the largest face needs."""
        side_px, codes, adjustments = (
            max(map(skin_side_px, faces)),
            all_codes[:, self._model.texture],
            self._adjustments(faces),
        )
        if codes.is_cpu:
            rows = zip(codes.numpy(), faces, adjustments.softness, strict=True)
            each = [self._sized_by_codes(row.tobytes(), seen.boldness, side_px, soft) for row, seen, soft in rows]
            luma, closing, chroma, pores = map(torch.cat, zip(*each, strict=True))
        else:  # to look the codes up, a GPU would have to copy them to the CPU
            texture = self._texture(codes, adjustments.boldness, self._is_refined(side_px))
            luma, closing, chroma, pores = self._sized(*texture, side_px, adjustments.softness)
        closed = raster.ramp(np.array([seen.gaze.blinks.mean() for seen in faces]), 0.25, 0.55)
        luma = luma.addcmul(closing, luma.new_tensor(closed).view(-1, 1, 1, 1)) * adjustments.contrast
        for face, its_pores, seen in zip(luma, pores, faces, strict=True):
            face.add_(its_pores, alpha=min(seen.footage_stats.roughness, _MOST_ROUGHNESS))
            if seen.footage_stats.grain > _LEAST_GRAIN:
                top, left = (seen.frames_seen * stride % LARGEST_SKIN_PX for stride in (37, 101))  # new in every frame
                grain = self._grain[top : top + side_px, left : left + side_px]
                face.add_(grain, alpha=1.4 * (seen.footage_stats.grain - _LEAST_GRAIN))
        return self._layers(
            faces, all_codes, adjustments, luma, chroma, LIGHT_PX if side_px <= MOTION_PX else MOTION_PX
        )

    def _is_refined(self, side_px: int) -> bool:
        return bool(self._refiner) and side_px >= _REFINED_FROM_PX

    def _sized_from_bytes(
        self, codes: bytes, boldness: float, side_px: int, softness: float
    ) -> tuple[torch.Tensor, ...]:
        return self._sized(*self._texture_by_codes(codes, boldness, self._is_refined(side_px)), side_px, (softness,))

    def _texture_from_bytes(self, codes: bytes, boldness: float, refined: bool) -> tuple[torch.Tensor, torch.Tensor]:
        return self._texture(self._grain.new_tensor(np.frombuffer(codes, np.float32))[None], boldness, refined)

    def _sized(
        self, luma: torch.Tensor, chroma: torch.Tensor, side_px: int, softness: tuple[float, ...]
    ) -> tuple[torch.Tensor, ...]:
        pores = _resampled(self._pores, side_px, [sigma / 2 for sigma in softness])
        luma = _resampled(luma, side_px, softness, _REFINED_SHARPENING if self._is_refined(side_px) else _SHARPENING)
        lids = _resampled(self._lids, side_px, [0.0])
        smooth = _resampled(torch.cat([luma * lids, lids]), side_px, [0.02] * (len(luma) + 1))
        # A closed lid has no crease to stretch, and comes out of the brow's shadow.
        closing = lids * ((0.7 * smooth[:-1] / (smooth[-1] + 1e-6)).clamp(max=-0.2) - luma)
        return luma, closing, chroma, pores / pores.std(dim=(2, 3), keepdim=True)

    def _texture(
        self, codes: torch.Tensor, boldness: torch.Tensor | float, refined: bool
    ) -> tuple[torch.Tensor, torch.Tensor]:
        luma = self._model.luma[TEXTURE_PX](codes, boldness)
        if refined and self._refiner:
            luma = luma.lerp(self._refiner(luma), self._features)  # on bare skin it would invent wrinkles
        return luma, self._model.chroma(codes)

    def _adjustments(self, faces: Sequence[CompactObservation]) -> _Adjustments:
        rows = []
        for footage_stats, boldness in ((seen.footage_stats, seen.boldness) for seen in faces):
            # Only in part, since dark brows or make-up give a face contrast as well as the footage does.
            contrast = min(max(1.1 * (footage_stats.contrast / self._model.usual_contrast) ** 0.55, 0.5), 1.05)
            rows.append((contrast, contrast * footage_stats.colourfulness, boldness))
        softness = tuple(round(seen.footage_stats.softness, 3) for seen in faces)
        return _Adjustments(softness, *self._grain.new_tensor(rows).T[..., None, None, None])

    def _layers(
        self,
        faces: Sequence[CompactObservation],
        codes: torch.Tensor,
        adjustments: _Adjustments,
        luma: torch.Tensor,
        chroma: torch.Tensor,
        colour_px: int,
    ) -> Layers:
        motion, light = (luma.new_tensor(np.array([getattr(s, name) for s in faces])) for name in ("motion", "light"))
        creases = (motion @ self._model.motion_luma[colour_px].flatten(1)).view(-1, 1, colour_px, colour_px)
        creases = _resampled(creases, colour_px, adjustments.softness, _SHARPENING)
        chroma = functional.leaky_relu(chroma * self._warmer, _COOL_TINT_SCALE) * self._warmer
        chroma = (
            chroma + (motion @ self._model.motion_chroma.flatten(1)).view(chroma.shape)
        ) * adjustments.colourfulness
        tinted = light + (self._from_chroma @ chroma.flatten(2)).view(light.shape)
        colour = _resampled(tinted, colour_px, adjustments.softness).addcmul(creases, adjustments.contrast)
        styles = codes[:, self._model.eyes].detach().cpu().numpy()
        eyes = [
            self._eyeballs.draw(seen.gaze, style, seen.footage_stats.colourfulness, softness, luma.shape[-1])
            for seen, style, softness in zip(faces, styles, adjustments.softness, strict=True)
        ]
        if any(seen.creases for seen in faces):
            luma = luma + luma.new_tensor(np.array([_own_creases(seen, luma.shape[-1]) for seen in faces]))[:, None]
        return Layers(colour.exp(), luma.exp(), luma.new_tensor(np.array(eyes)))


def _own_creases(seen: CompactObservation, side_px: int) -> np.ndarray:
    if seen.creases is None:
        return np.zeros((side_px, side_px), np.float32)
    change = seen.creases.change * np.float32(_CREASE_GAIN)
    return cv2.resize(
        change, (side_px, side_px), interpolation=cv2.INTER_CUBIC if side_px > len(change) else cv2.INTER_LINEAR
    )
