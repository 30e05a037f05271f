"""Tell where a picture has changed since each place in it was last searched."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.vision.faces.windows import CELL_PX, cells_in
from streamdeid.vision.pyramid import halved

# All in grey levels. A face in darkness or haze changes little, so a cell with little contrast may change less.
_BLANK_RANGE = 6  # a cell with no more contrast than this shows nothing, however it flickers
_ALLOWED_SHARE, _ALLOWED_CHANGE = 0.09, (1.5, 6.0)  # of the cell's range, and its bounds: as a mean over 6 x 6 px
_MOST_DRIFT = 6  # of the light on a whole neighbourhood, from the exposure or the codec
_CELL = CELL_PX // 2  # in the half-size copy, which has half the noise
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Brightness:
    """All that one picture alone says. Its maps are at half size, in whole cells."""

    grey: np.ndarray
    neighbours: tuple[np.ndarray, np.ndarray]  # the darkest and the brightest
    light: np.ndarray  # by cell
    allowed_change: np.ndarray  # by cell, as a sum over 3 x 3 values

    @classmethod
    def of(cls, shape: tuple[int, ...], half_rgb: np.ndarray) -> "Brightness":
        below, beside = (cells * _CELL - side for cells, side in zip(cells_in(shape), half_rgb.shape, strict=False))
        grey = cv2.copyMakeBorder(cv2.cvtColor(half_rgb, cv2.COLOR_RGB2GRAY), 0, below, 0, beside, cv2.BORDER_REPLICATE)
        contrast = _by_cell(np.maximum, grey) - _by_cell(np.minimum, grey)
        allowed = np.where(contrast > _BLANK_RANGE, np.clip(_ALLOWED_SHARE * contrast, *_ALLOWED_CHANGE), np.inf)
        return cls(grey, _neighbours(grey), _light(grey), 9 * allowed)


class Changes:
    """Compares with the picture as it was searched, not with the frame before, so a slow drift or fade adds up."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._searched = np.zeros([cells * _CELL for cells in cells_in(shape)], np.uint8)
        self.latest: np.ndarray = self._searched.copy()  # grey, at half size, in whole cells

    def find(self, now: Brightness) -> np.ndarray:
        """One flag for each cell of the next picture."""
        self.latest = now.grey
        searched = _lit_by(now.light, self._searched)
        # Both ways round, or a smooth face could hide within the range of a busy background.
        change = cv2.max(_beyond(now.grey, *_neighbours(searched)), _beyond(searched, *now.neighbours))
        return _by_cell(np.maximum, cv2.boxFilter(change, -1, (3, 3), normalize=False)) > now.allowed_change

    def note_searched(self, cells: np.ndarray) -> None:
        """Take the latest picture as searched in these cells."""
        cv2.copyTo(self.latest, _by_pixel(cells.view(np.uint8)), self._searched)


def _light(grey: np.ndarray) -> np.ndarray:
    return halved(halved(halved(grey))).astype(np.int16)


def _lit_by(light: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Takes the median of nine cells' drifts, so that a small face does not count as light."""
    drift = cv2.medianBlur(light - _light(grey), 3).clip(-_MOST_DRIFT, _MOST_DRIFT).astype(np.int8)
    return cv2.add(grey, _by_pixel(drift), dtype=cv2.CV_8U)


def _by_pixel(by_cell: np.ndarray) -> np.ndarray:
    return by_cell.repeat(_CELL, axis=1).repeat(_CELL, axis=0)


def _by_cell(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
    for _ in range(2):  # NumPy is quick only across whole rows
        values = cv2.transpose(combine.reduce(values.reshape(-1, _CELL, values.shape[1]), axis=1))
    return values


def _neighbours(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.erode(grey, _NEIGHBOURS), cv2.dilate(grey, _NEIGHBOURS)


def _beyond(grey: np.ndarray, darkest: np.ndarray, brightest: np.ndarray) -> np.ndarray:
    """How far each value is outside the range of its neighbours in the other picture. Noise and tremor are inside."""
    return cv2.max(cv2.subtract(grey, brightest), cv2.subtract(darkest, grey))
