"""The square round a face in which its head is found and drawn. Lengths are in windows, from the face's centre."""

import math

import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.vision.mesh.geometry import Window

SPAN, DROP = 2.6, 0.2  # its side, and how far its centre lies below the face's, for long hair
MATTE_PX = 96


def stage_of(window: Window, span: float = SPAN) -> Window:
    down = np.array([-math.sin(window.roll), math.cos(window.roll)])
    return Window(window.centre_px + DROP * window.side_px * down, span * window.side_px, window.roll)


def places(side_px: int, span: float = SPAN) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of each pixel of a picture of the stage."""
    x, y = (raster.pixel_centres(side_px) - 0.5) * span
    return x, y + DROP


def in_unit_square(points: np.ndarray, span: float = SPAN) -> np.ndarray:
    return (points - (0, DROP)) / span + 0.5


def lean(window: Window) -> float:
    """How far sideways a thing that hangs goes for each step down. A face on its side may be a turned picture."""
    return 0.4 * math.sin(2 * window.roll)
