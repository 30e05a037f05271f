"""Skin.fine for one face on a CPU: in NumPy, whose calls cost less, and with what a track keeps made only once."""

from functools import cache, lru_cache

import cv2
import numpy as np
import torch

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.morphable import MorphableModel
from streamdeid.replacers.packs.compact.observation import CompactObservation
from streamdeid.replacers.packs.compact.refiner import Refiner
from streamdeid.replacers.packs.compact.skin import (
    LID_SHADE,
    LID_SIGMA,
    LIGHTEST_LID,
    SHARPENING,
    Skin,
    colour_side_px,
    lids_closed,
    own_creases,
    resampler,
    skin_side_px,
)

_CACHED_FACES, _CACHED_LARGE_FACES, _LARGE_FROM_PX = 64, 16, 192  # few large faces fit in a frame
_CACHED_PORES = 32  # sizes and softnesses


class QuickSkin(Skin):
    def __init__(self, model: MorphableModel, refiner: Refiner | None) -> None:
        super().__init__(model, refiner)
        # A track keeps its codes for many frames, and its size and softness for several.
        self._texture_by_codes = lru_cache(_CACHED_FACES)(self._texture_from_bytes)
        self._small_by_codes = lru_cache(_CACHED_FACES)(self._sized_from_bytes)
        self._large_by_codes = lru_cache(_CACHED_LARGE_FACES)(self._sized_from_bytes)
        self._pores_by_size, self._lids_by_size = lru_cache(_CACHED_PORES)(self._new_pores), cache(self._new_lids)

    def arrays(self, seen: CompactObservation, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The face's `Layers`, with colour and detail as logarithms, and the detail as one plane."""
        side_px, (softness, contrast, colourfulness) = skin_side_px(seen), self._adjustment(seen)
        sized = self._large_by_codes if side_px >= _LARGE_FROM_PX else self._small_by_codes
        luma, tint = sized(codes[self._model.texture].tobytes(), seen.boldness, side_px, softness)
        detail = cv2.addWeighted(luma, contrast, self._pores_by_size(side_px, softness), self._roughness(seen), 0)
        if closed := lids_closed(seen):
            box, lids, down, across = self._lids_by_size(side_px)
            smooth = down @ (luma[box] * lids) @ across / (down @ lids @ across + 1e-6)
            detail[box] += closed * contrast * lids * (np.minimum(LID_SHADE * smooth, LIGHTEST_LID) - luma[box])
        if grain := self._grain_of(seen, side_px):
            cv2.scaleAdd(grain[0].numpy(), grain[1], detail, detail)
        if seen.creases:
            detail += own_creases(seen.creases, side_px)

        colour_px, light = colour_side_px(side_px), seen.light
        moving_luma, moving_chroma = self._model.motion_luma[colour_px].numpy(), self._model.motion_chroma.numpy()
        creases = (seen.motion @ moving_luma.reshape(len(seen.motion), -1)).reshape(colour_px, colour_px)
        tint = tint + (seen.motion @ moving_chroma.reshape(len(seen.motion), -1)).reshape(tint.shape)
        tinted = light + (colourfulness * self._from_chroma.numpy() @ tint).reshape(light.shape)
        colour = _resampled(tinted.astype(np.float32, copy=False), colour_px, softness)
        colour += contrast * _resampled(creases, colour_px, softness, SHARPENING)
        return colour, detail, self._eyes(seen, codes[self._model.eyes], softness, side_px)

    def _sized_from_bytes(
        self, codes: bytes, boldness: float, side_px: int, softness: float
    ) -> tuple[np.ndarray, np.ndarray]:
        luma, tint = self._texture_by_codes(codes, boldness, self._is_refined(side_px))
        return _resampled(luma, side_px, softness, self._sharpening(side_px)), tint

    @torch.no_grad()
    def _texture_from_bytes(self, codes: bytes, boldness: float, refined: bool) -> tuple[np.ndarray, np.ndarray]:
        luma, tint = self._texture(self._grain.new_tensor(np.frombuffer(codes, np.float32))[None], boldness, refined)
        return luma.numpy()[0, 0], tint.numpy().reshape(2, -1)

    def _new_pores(self, side_px: int, softness: float) -> np.ndarray:
        pores = _resampled(self._pores.numpy()[0, 0], side_px, softness / 2)
        return pores / pores.std(ddof=1)

    def _new_lids(self, side_px: int) -> tuple[raster.Box, np.ndarray, np.ndarray, np.ndarray]:
        """Their box, their matte in it, and the two matrices that blur it."""
        lids, blur = _resampled(self._lids.numpy()[0, 0], side_px, 0.0), resampler(side_px, side_px, LID_SIGMA, 0.0)
        box = rows, columns = raster.box_round(lids > 1e-6)
        return box, lids[box].copy(), blur[rows, rows], blur[columns, columns].T


def _resampled(maps: np.ndarray, side_px: int, softness: float, sharpening: float = 0.0) -> np.ndarray:
    matrix = resampler(maps.shape[-1], side_px, softness, sharpening)
    return matrix @ maps @ matrix.T
