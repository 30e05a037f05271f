"""The square round a face in which its head is found. Lengths are in windows, from the face's centre."""

import math

import numpy as np

from streamdeid.replacers.packs.compact import raster
from streamdeid.vision.mesh.geometry import Window

SPAN, DROP = 2.6, 0.2  # its side, and how far its centre lies below the face's, for long hair
MATTE_PX = 96


def tilt(window: Window) -> float:
    """How much of a face's roll is the head's on its shoulders. A face on its side is rather in a turned picture."""
    return 0.4 * math.sin(2 * window.roll)


def stage_of(window: Window, span: float = SPAN) -> Window:
    """It stands as the body does."""
    roll = window.roll - tilt(window)
    down = np.array([-math.sin(roll), math.cos(roll)])
    return Window(window.centre_px + DROP * window.side_px * down, span * window.side_px, roll)


def places(side_px: int, span: float = SPAN) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of each pixel of a picture of the stage."""
    x, y = (raster.pixel_centres(side_px) - 0.5) * span
    return x, y + DROP


def in_unit_square(stage: Window, points_px: np.ndarray) -> np.ndarray:
    return (points_px[:, :2] - stage.centre_px) @ stage.to_picture[:, :2] / stage.side_px**2 + 0.5
