"""Read an original and its anonymised copy in step, and refuse two that do not belong together."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from streamdeid.errors import StreamdeidError
from streamdeid.media import Source
from streamdeid.vision.sightings import Sighting

_MACROBLOCK_PX = 16
_THUMBNAIL_PX = 32


@dataclass(frozen=True)
class FramePair:
    index: int
    time_seconds: float  # in the anonymised file
    original: np.ndarray
    anonymised: np.ndarray


def frame_pairs(original: Source, anonymised: Source, name: str) -> Iterator[FramePair]:
    for index, (before, after) in enumerate(itertools.zip_longest(original.frames(), anonymised.frames())):
        if before is None or after is None:
            shorter = "it" if after is None else "the original"
            hint = (
                "if it was trimmed, give the same --start and --end"
                if after is None
                else "give the original first; --start and --end trim only the original"
            )
            raise StreamdeidError(f"{name}: differs in length: {shorter} ends at frame {index}; {hint}")
        yield FramePair(index, after.time_seconds, *same_size(before.rgb(), after.rgb(), name))


def same_size(original: np.ndarray, anonymised: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Undo what encoders do to awkward sizes: add or drop a line, or stretch to whole macroblocks."""
    size, new_size = np.array(original.shape[1::-1]), np.array(anonymised.shape[1::-1])
    if np.abs(size - new_size).max() <= 1:
        width, height = np.minimum(size, new_size)
        return original[:height, :width], anonymised[:height, :width]
    if (new_size == size + -size % _MACROBLOCK_PX).all():
        return original, cv2.resize(anonymised, size.tolist(), interpolation=cv2.INTER_CUBIC)
    sizes = "{}x{}, not {}x{}".format(*new_size, *size)
    raise StreamdeidError(f"{name}: differs from the original in size: {sizes}")


def shows_another_scene(pair: FramePair, faces: Sequence[Sighting]) -> bool:
    """Any other video of the same size and length would pass every check, since none of the faces is in it."""
    outside = np.ones((_THUMBNAIL_PX, _THUMBNAIL_PX), bool)
    scale = _THUMBNAIL_PX / np.array(pair.original.shape[1::-1])
    for face in (sighting.region for sighting in faces):
        left, top = np.floor((face.centre_px - face.size_px) * scale).clip(min=0).astype(int)
        right, bottom = np.ceil((face.centre_px + face.size_px) * scale).clip(min=0).astype(int)
        outside[top:bottom, left:right] = False
    if outside.mean() < 0.1:
        return False
    before, after = (_thumbnail(rgb)[outside] for rgb in (pair.original, pair.anonymised))
    # Either is enough: a plain wall correlates with nothing, and a change of range moves every value.
    is_close = np.median(np.abs(before - after)) < 6
    is_correlated = np.cov(before, after)[0, 1] > 0.7 * before.std() * after.std() + 1
    return not (is_close or is_correlated)


def _thumbnail(rgb: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA).astype(float)
