"""A short video of one face, and what different tools might make of it."""

import numpy as np

from streamdeid.media import array_frame
from streamdeid.replacers import masks
from streamdeid.targets.faces import face_shape
from tests import faces

FRAMES, EXPOSED_FRAME = 8, 5


def centre(index):
    return np.array([80 + 2 * index, 72])


def original(index):
    return faces.scene(centre(index))[0]


def masked(index, style="blur"):
    frame = array_frame(original(index), 0, 0.0)
    shape = face_shape(np.r_[centre(index) - 32, centre(index) + 32], (frame.width, frame.height))
    masks.Mask(shape, getattr(masks, style)).paste_into(frame)
    return frame.rgb()


def spliced(index):
    return original(index) if index == EXPOSED_FRAME else masked(index)


def faded(index):
    """Too faint to count as untouched, and no harder to recognise."""
    return (0.3 * original(index) + 0.7 * masked(index)).astype(np.uint8)
