"""Whether a part of the picture was changed on purpose, or only by compression."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamdeid.audit.detail import UNTOUCHED_DETAIL, band
from streamdeid.audit.frames import FramePair
from streamdeid.core.boxes import OUTWARD, areas
from streamdeid.core.regions import Region
from streamdeid.core.shapes import Shape, whole_pixels
from streamdeid.replacers.masks import SOLID_RGB

_SIDE_PX = 28  # a larger region is shrunk to this, so that its detail is judged as coarsely as a face's
_DETAIL_SIGMA_PX, _COLOUR_SIGMA_PX = 0.8, 2.0
_CELL_PX = 10
_REACH_PX, _GAP_PX = 70, 10  # the surroundings, from the region's edge. Its mask may fill the gap
_LEAST_PIXELS, _LEAST_CELLS = 9, 4
_LEAST_ENERGY = 1.0  # a plainer cell has no detail to lose
_ROUNDING_LEVELS = 0.7
# A cell whose colours moved so many times further than the calmest ones lies under some other mask.
_NEIGHBOURS_MASK_RATIO, _CALM_SHARE = 3.5, 0.2
_BEYOND_COMPRESSION_LEVELS = 20.0
# Then nothing is left to recognise, whatever did it. One large blur may have taken the surroundings too.
_WIPED_DETAIL, _WIPED_LEVELS = 0.05, 10.0
_PAINT_LEVELS, _PAINTED_SHARE = 4, 0.9
_INTACT_DETAIL = 0.985  # where the surroundings keep this much, an untouched face keeps enough to be told
# By the detail that the surroundings keep: how many times further than theirs compression moves a face's colours.
_DETAILS_NEARBY, _COMPRESSION_RATIOS = (0.9, 0.96), (2.5, 1.5)
# The maps that are averaged: the energy of each picture's detail, their product, the squared shift, and paint.
_BEFORE, _AFTER, _PRODUCT, _SHIFT, _PAINT = range(5)


@dataclass(frozen=True)
class Change:
    detail: float  # as for a face: 1 for the same detail, 0 for other detail or none
    shift_levels: float  # how far its colours moved
    is_painted: bool
    detail_nearby: float  # the same two in the surroundings, where only compression acts
    shift_nearby_levels: float

    @classmethod
    def of(cls, pair: FramePair, region: Region) -> Self | None:
        """None if too little of the region is in the picture."""
        scale = min(1 / pair.shrink, _SIDE_PX / np.sqrt(max(1.0, float(areas(region.box_px)))))
        left, top, right, bottom = whole_pixels(region.box_px + OUTWARD * _REACH_PX / scale, pair.size)
        size = round((right - left) * scale), round((bottom - top) * scale)
        box_px = (region.box_px - [left, top] * 2) * scale
        if min(size) < 1 or (shape := Shape.of_matte(box_px, region.matte, size)).alpha.sum() < _LEAST_PIXELS:
            return None
        parts = (rgb[top:bottom, left:right] for rgb in (pair.reference, pair.anonymised))
        maps = _maps(*(cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in parts))
        left, top, right, bottom = shape.box_px.tolist()
        inside = np.tensordot(shape.alpha, maps[top:bottom, left:right]) / shape.alpha.sum()
        cells = _textured_cells(maps, box_px + OUTWARD * _GAP_PX)
        nearby = (np.median(_detail(cells)), np.median(cells[:, _SHIFT])) if len(cells) >= _LEAST_CELLS else (1, 0)
        shift, shift_nearby = (float(np.sqrt(squared)) for squared in (inside[_SHIFT], nearby[1]))
        return cls(float(_detail(inside)), shift, inside[_PAINT] > _PAINTED_SHARE, float(nearby[0]), shift_nearby)

    @property
    def is_hidden(self) -> bool:
        """Shown to be: lost detail is not enough, since noise alone takes it from something plain."""
        return self.is_painted or (self.detail < UNTOUCHED_DETAIL and self._is_beyond(max(_COMPRESSION_RATIOS)))

    @property
    def may_be_compression(self) -> bool:
        """Then a loss of detail proves nothing."""
        ratio = float(np.interp(self.detail_nearby, _DETAILS_NEARBY, _COMPRESSION_RATIOS))
        return self.detail_nearby < _INTACT_DETAIL and not self.is_painted and not self._is_beyond(ratio)

    def _is_beyond(self, ratio: float) -> bool:
        usual_levels = float(np.hypot(self.shift_nearby_levels, _ROUNDING_LEVELS))
        if self.detail < _WIPED_DETAIL and self.shift_levels > _WIPED_LEVELS:
            return True
        return self.shift_levels > min(ratio * usual_levels, _BEYOND_COMPRESSION_LEVELS)


def _maps(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    one, other = band(before, _DETAIL_SIGMA_PX), band(after, _DETAIL_SIGMA_PX)
    shift = cv2.GaussianBlur(before.astype(np.float32) - after, (0, 0), _COLOUR_SIGMA_PX)
    paint = cv2.inRange(after, *(np.add(SOLID_RGB, levels) for levels in (-_PAINT_LEVELS, _PAINT_LEVELS))) > 0
    return np.dstack([one * one, other * other, one * other, np.square(shift).mean(axis=2), paint])


def _detail(means: np.ndarray) -> np.ndarray:
    return 2 * means[..., _PRODUCT] / (means[..., _BEFORE] + means[..., _AFTER] + 1e-3)


def _textured_cells(maps: np.ndarray, left_out_px: np.ndarray) -> np.ndarray:
    rows, columns, depth = maps.shape[0] // _CELL_PX, maps.shape[1] // _CELL_PX, maps.shape[2]
    cells = maps[: rows * _CELL_PX, : columns * _CELL_PX].reshape(rows, _CELL_PX, columns, _CELL_PX, depth)
    cells = cells.mean(axis=1).mean(axis=2)
    is_wanted = (cells[..., _BEFORE] > _LEAST_ENERGY) & (cells[..., _PAINT] < 1 - _PAINTED_SHARE)
    left, top, right, bottom = whole_pixels(left_out_px / _CELL_PX, (columns, rows))
    is_wanted[top:bottom, left:right] = False
    if not len(cells := cells[is_wanted]):
        return cells
    calm = np.quantile(cells[:, _SHIFT], _CALM_SHARE) + _ROUNDING_LEVELS**2
    return cells[cells[:, _SHIFT] <= _NEIGHBOURS_MASK_RATIO**2 * calm]
