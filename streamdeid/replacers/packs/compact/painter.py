"""Generator.patches for a CPU: the same drawing in OpenCV, each face at its own size, several times as fast."""

import math

import cv2
import numpy as np

from streamdeid.core.patches import Patch
from streamdeid.replacers.packs.compact import raster
from streamdeid.replacers.packs.compact.atlas import LOG_OFFSET
from streamdeid.replacers.packs.compact.canvas import Canvas, resized
from streamdeid.replacers.packs.compact.eyeballs import band
from streamdeid.replacers.packs.compact.generator import Generator
from streamdeid.replacers.packs.compact.morphable import TEETH_STYLE_SIZE
from streamdeid.replacers.packs.compact.observation import MAP_PX, WARP_GRID_PX, CompactObservation

GRID_PX = 128  # where each pixel comes from is smooth, so it is worked out on a grid no finer than this


def paint(generator: Generator, seen: CompactObservation, codes: np.ndarray) -> Patch:
    layers, nodes = generator.skin.arrays(seen, codes), generator.quick_warp(seen, codes)
    # Before OpenCV sees them, since it would make numbers of them.
    if not math.isfinite(sum(float(flat @ flat) for flat in map(np.ravel, (*layers, nodes, seen.maps, seen.matte)))):
        raise FloatingPointError("a rendered face has values that are not numbers")
    canvas = Canvas.around(seen)
    size, to_window = canvas.drawn_size, canvas.to_window
    grid = min(size[0], GRID_PX), min(size[1], GRID_PX)

    (a, b, x), (c, d, y) = (to_window / (*grid, 1)).tolist()
    from_grid = np.array([[a, b, x + (a + b) / 2], [c, d, y + (c + d) / 2]])
    to_nodes, flags = from_grid * WARP_GRID_PX - (0, 0, 0.5), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(cv2.merge(list(nodes)), to_nodes, grid, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    *warp, warp_weight = cv2.split(moved)
    columns, rows = np.arange(grid[0], dtype=np.float32), np.arange(grid[1], dtype=np.float32)[:, None]
    source = [
        cv2.scaleAdd(shift, -MAP_PX, per_column * columns + (per_row * rows + (offset - 0.5)))
        for (per_column, per_row, offset), shift in zip((from_grid * MAP_PX).tolist(), warp, strict=True)
    ]
    u, v, silhouette, mouth = cv2.split(_read(seen.maps, *source))
    face = silhouette * _read(seen.matte, u * len(seen.matte) - 0.5, v * len(seen.matte) - 0.5)
    share = face * (1 - mouth) * generator.new_share

    back = (-canvas.from_window[:, :2] * np.array(size)[:, None]).tolist()
    shifts = (resized(cv2.addWeighted(warp[0], per_x, warp[1], per_y, 0), size) for per_x, per_y in back)
    behind = generator.behind(seen, canvas, size, codes[-TEETH_STYLE_SIZE:])
    rgba = _read(cv2.cvtColor(behind, cv2.COLOR_RGB2RGBA), *shifts, flags=cv2.WARP_RELATIVE_MAP)
    if share.any():
        inside, skin = _enlarged(raster.box_round(share), grid, size), _skin(*layers)
        # With a rim, since OpenCV takes a slow way for every pixel that touches the border.
        rimmed = cv2.copyMakeBorder(skin, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        new = _read(rimmed, *(resized(axis * len(skin) + 0.5, size)[inside] for axis in (u, v)))
        rgba[inside] = raster.over(rgba[inside], new, resized(share, size)[inside])
    return canvas.patch(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), warp_weight, face, halved=seen.halved)


def _enlarged(box: raster.Box, grid: tuple[int, int], size: tuple[int, int]) -> raster.Box:
    """The pixels on which a box of the grid has a bearing."""
    rows, columns = (
        slice(max(math.floor((side.start - 0.5) * pixels / cells), 0), math.ceil((side.stop + 0.5) * pixels / cells))
        for side, cells, pixels in zip(box, grid[::-1], size[::-1], strict=True)
    )
    return rows, columns


def _skin(log_colour: np.ndarray, log_detail: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """Layers.rgb as bytes, with a spare fourth channel: OpenCV remaps four in under half the time of three."""
    detail = cv2.exp(log_detail)
    lit = (cv2.multiply(resized(cv2.exp(channel), detail.shape), detail) for channel in log_colour)
    channels = [cv2.addWeighted(channel, 255, channel, 0, -255 * LOG_OFFSET, dtype=cv2.CV_8U) for channel in lit]
    place, showing = band(len(detail)), 1 - eyes[3]
    for channel, drawn in zip(channels, eyes, strict=False):
        channel[place] = cv2.addWeighted(channel[place] * showing, 1, drawn, 255, 0, dtype=cv2.CV_8U)
    return cv2.merge([*channels, channels[0]])


def _read(picture: np.ndarray, *places: np.ndarray, flags: int = 0) -> np.ndarray:
    x, y = places
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR | flags, borderMode=cv2.BORDER_REPLICATE)
