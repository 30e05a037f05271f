"""The stranger's own teeth, where the real jaw has put teeth.

The inside of the mouth is blurred along the lips, which keeps the rows of teeth, the gap between them and the tongue,
and loses each tooth's shape. New teeth are then marked out on the rows.
"""

from functools import lru_cache

import cv2
import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.observation import MAP_PX, CompactObservation
from streamdeid.vision.mesh.topology import PARTS

_COLUMNS, _ROWS, _REACH = 96, 28, 1.15  # the straightened mouth, and its half width in half widths of the opening
_LEFT, _LOWER, _RIGHT, _UPPER = (PARTS["mouth"][index] for index in (0, 3, 6, 9))
_SIDES = np.array([0, 0.23, 0.4, 0.55, 0.67, 0.78, 0.88, 1.0, 1.3])  # of the upper teeth, from the middle
_COLUMN_CENTRES = np.arange(_COLUMNS, dtype=np.float32) + 0.5
_ALONG, _DOWN = (_COLUMN_CENTRES / _COLUMNS * 2 - 1) * _REACH, (_COLUMN_CENTRES[:_ROWS, None]) / _ROWS
_EACH_COLUMN = np.tile(_COLUMN_CENTRES, (_ROWS, 1))
_GRID = _COLUMN_CENTRES[:24] / 24
_LEAST_OPEN_PX, _LEAST_WIDTH_PX = 1.5, 20  # in a smaller opening no tooth can be told from the next


def with_own_teeth(
    rgb: np.ndarray, from_window: np.ndarray, seen: CompactObservation, style: np.ndarray, share: float
) -> np.ndarray:
    """A copy of `rgb`, which `from_window` (2 x 3, to pixels) places on the face. A closed or tiny mouth needs none."""
    (left, _), (_, lowest), (right, _), (middle, highest) = seen.points[[_LEFT, _LOWER, _RIGHT, _UPPER]].tolist()
    side_px = seen.window.side_px
    if (lowest - highest) * side_px < _LEAST_OPEN_PX or right - left < max(_LEAST_WIDTH_PX / side_px, 0.05):
        return rgb
    middle = min(max(middle, left + 0.01), right - 0.01)
    knots_x = [middle + _REACH * (left - middle), middle, middle + _REACH * (right - middle)]
    level, margin = highest + 0.3 * (lowest - highest), 0.03
    rises = 0.75 * (seen.points[[_LEFT, _RIGHT], 1] - level)  # the teeth follow the smile's arc
    top, height = highest - margin, lowest - highest + 2 * margin

    def arc(along: np.ndarray) -> np.ndarray:
        return np.where(along < 0, *rises) * along**2

    x = np.interp(_ALONG, (-_REACH, 0, _REACH), knots_x).astype(np.float32)
    y = (top + arc(_ALONG)).astype(np.float32) + height * _DOWN
    real = _read(rgb, *(a * x + b * y + c for a, b, c in from_window.tolist()))
    inside = _read(seen.maps, (x * MAP_PX)[None].repeat(_ROWS, axis=0), y * MAP_PX)[..., 3]
    stain, lift = _teeth(tuple(style.tolist()), round(seen.footage_stats.softness, 3))
    new = _marked_out(real, inside, stain, share)

    # Back into the picture, by way of a coarse grid, since the straightening is smooth.
    outline_px = seen.points[PARTS["lips"]] @ from_window[:, :2].T + from_window[:, 2]
    low, high = (corner.clip(0, rgb.shape[1::-1]).astype(int) for corner in (outline_px.min(0), outline_px.max(0) + 1))
    if (high <= low).any():
        return rgb
    (width, tall), (left_px, top_px) = (high - low).tolist(), low.tolist()
    columns, rows = left_px + width * _GRID, top_px + tall * _GRID[:, None]
    x, y = (a * columns + b * rows + c for a, b, c in cv2.invertAffineTransform(from_window).tolist())
    along = np.interp(x, knots_x, (-_REACH, 0, _REACH))
    places = np.array([(along / _REACH + 1) / 2 * _COLUMNS, (y - top - arc(along)) / height * _ROWS], np.float32)
    new = _read(new, _EACH_COLUMN, _DOWN * _ROWS + lift * (_ROWS / height))
    drawn = _read(new, *(cv2.resize(axis, (width, tall)) for axis in places))
    alpha = cv2.extractChannel(drawn, 3) * np.float32(1 / 255)
    result, place = rgb.copy(), np.s_[top_px : top_px + tall, left_px : left_px + width]
    result[place] = raster.over(rgb[place], cv2.cvtColor(drawn, cv2.COLOR_RGBA2RGB), alpha)
    return result


@lru_cache(maxsize=64)
def _teeth(style: tuple[float, ...], softness: float) -> tuple[np.ndarray, np.ndarray]:
    """Along the mouth: how much the enamel is brightened, and how far the biting edge rises between two teeth."""
    width, whiteness, parting = style  # each from 0 to 1
    number = np.interp(np.abs(_ALONG) / (0.88 + 0.24 * width), _SIDES, np.arange(len(_SIDES)))
    edge = np.abs(number % 1 * 2 - 1)  # 0 in the middle of a tooth, and 1 between two
    shade = 1 - 0.07 * edge**2 - (0.14 + 0.16 * parting) * edge**8
    shade = raster.gaussian(_COLUMNS, _COLUMNS, max(3 * softness, 0.003)) @ (shade / shade.mean())
    stain, lift = (0.95 + 0.08 * whiteness) * shade - 1, (0.002 + 0.004 * parting) * (edge**4 - 0.2)
    return stain.astype(np.float32), lift.astype(np.float32)


def _marked_out(real: np.ndarray, inside: np.ndarray, stain: np.ndarray, share: float) -> np.ndarray:
    """RGBA bytes."""
    weights, blur = inside**2 + 0.02, raster.gaussian(_COLUMNS, _COLUMNS, 0.04).T
    rows = (np.array(cv2.split(real)) * weights) @ blur / (weights @ blur)
    red, green, _ = rows
    is_bright = raster.ramp(green / ((green * inside).max() + 1), 0.5, 0.8)
    enamel = is_bright * raster.ramp((red - green) / (green + 20), 0.36, 0.22)
    layers = cv2.merge([*(rows * (1 + enamel * stain)), (2 * inside).clip(max=1) * (255 * share)])
    return cv2.convertScaleAbs(layers)


def _read(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return cv2.remap(picture, x - 0.5, y - 0.5, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
