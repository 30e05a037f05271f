"""Skin.fine for one face on a CPU: in NumPy, whose calls cost less, and with what a track keeps made only once."""

from functools import lru_cache

import cv2
import numpy as np
import torch

from streamdeid.replacers.packs.compact.morphable import MorphableModel
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.replacers.packs.compact.refiner import Refiner
from streamdeid.replacers.packs.compact.skin import (
    SHARPENING,
    Skin,
    colour_side_px,
    lids_closed,
    own_creases,
    resampler,
    skin_side_px,
)

_CACHED_FACES, _CACHED_LARGE_FACES, _LARGE_FROM_PX = 64, 16, 192  # few large faces fit in a frame


class QuickSkin(Skin):
    def __init__(self, model: MorphableModel, refiner: Refiner | None) -> None:
        super().__init__(model, refiner)
        # A track keeps its codes for many frames, and its size and softness for several.
        self._texture_by_codes = lru_cache(_CACHED_FACES)(self._texture_from_bytes)
        self._small_by_codes = lru_cache(_CACHED_FACES)(self._sized_from_bytes)
        self._large_by_codes = lru_cache(_CACHED_LARGE_FACES)(self._sized_from_bytes)

    def arrays(self, seen: CompactObservation, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The face's `Layers`, with the detail as one plane."""
        side_px, (softness, contrast, colourfulness) = skin_side_px(seen), self._adjustment(seen)
        sized = self._large_by_codes if side_px >= _LARGE_FROM_PX else self._small_by_codes
        luma, closing, tint, pores = sized(codes[self._model.texture].tobytes(), seen.boldness, side_px, softness)
        if closed := lids_closed(seen):
            luma = cv2.scaleAdd(closing, closed, luma)
        detail = cv2.addWeighted(luma, contrast, pores, self._roughness(seen), 0)
        if grain := self._grain_of(seen, side_px):
            cv2.scaleAdd(grain[0].numpy(), grain[1], detail, detail)
        if seen.creases:
            detail += own_creases(seen.creases, side_px)

        colour_px, light = colour_side_px(side_px), seen.light
        moving_luma, moving_chroma = self._model.motion_luma[colour_px].numpy(), self._model.motion_chroma.numpy()
        creases = (seen.motion @ moving_luma.reshape(len(seen.motion), -1)).reshape(colour_px, colour_px)
        tint = tint + (seen.motion @ moving_chroma.reshape(len(seen.motion), -1)).reshape(tint.shape)
        tinted = light + (colourfulness * self._from_chroma.numpy() @ tint).reshape(light.shape)
        soft = resampler(light.shape[-1], colour_px, softness, 0.0)
        sharp = resampler(colour_px, colour_px, softness, SHARPENING)
        colour = soft @ tinted.astype(np.float32, copy=False) @ soft.T + contrast * (sharp @ creases @ sharp.T)
        return np.exp(colour), np.exp(detail), self._eyes(seen, codes[self._model.eyes], softness, side_px)

    @torch.no_grad()
    def _sized_from_bytes(self, codes: bytes, boldness: float, side_px: int, softness: float) -> list[np.ndarray]:
        texture = self._texture_by_codes(codes, boldness, self._is_refined(side_px))
        luma, closing, chroma, pores = self._sized(*texture, side_px, (softness,))
        return [maps.numpy() for maps in (luma[0, 0], closing[0, 0], self._tint(chroma)[0].flatten(1), pores[0, 0])]

    def _texture_from_bytes(self, codes: bytes, boldness: float, refined: bool) -> tuple[torch.Tensor, torch.Tensor]:
        return self._texture(self._grain.new_tensor(np.frombuffer(codes, np.float32))[None], boldness, refined)
