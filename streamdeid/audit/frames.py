"""Read an original and its anonymised copy in step, and refuse two that do not belong together."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streamdeid.core.regions import Region
from streamdeid.errors import StreamdeidError
from streamdeid.media import Frame, Source
from streamdeid.media.scaling import scaled_size
from streamdeid.media.thinning import Thinning
from streamdeid.replacers.masks import SOLID_RGB
from streamdeid.settings import Settings

_MACROBLOCK_PX = 16
_THUMBNAIL_PX, _PAIRING_PX = 32, 128
_MOST_LACKING_FRAMES = 8
_NOISE_LEVELS, _MASK_LEVELS = 2, 10


@dataclass(frozen=True)
class FramePair:
    index: int  # in the anonymised file, as is the time
    time_seconds: float
    original: np.ndarray
    anonymised: np.ndarray
    original_index: int = 0
    original_seconds: float = 0.0
    shrink: float = 1.0  # the output was so many times narrower, and has been stretched back

    @cached_property
    def reference(self) -> np.ndarray:
        """What `anonymised` would be if nothing had been hidden."""
        if self.shrink == 1:
            return self.original
        size = [max(1, round(side / self.shrink)) for side in self.size]
        return _stretched(cv2.resize(self.original, size, interpolation=cv2.INTER_AREA), self.size)

    @property
    def size(self) -> tuple[int, int]:
        return self.original.shape[1], self.original.shape[0]


class FramePairs:
    """As many as both files have. Up to `skips` frames of the original are passed over where the output lacks them."""

    def __init__(self, original: Source, anonymised: Source, name: str, settings: Settings, skips: int = 0) -> None:
        self._fps, self._width = settings.fps, settings.width
        self._original, self._anonymised, self._name, self._skips = original, anonymised, name, skips
        self.mismatch: str | None = None  # known at the end, as is the next
        self.lacking_frames = 0  # only if they are few enough to look for

    def __iter__(self) -> Iterator[FramePair]:
        thinning = Thinning(self._fps)
        originals = (frame for frame in self._original.frames() if thinning.place(frame.time_seconds) is not None)
        waiting = deque(itertools.islice(originals, self._skips))
        for after in self._anonymised.frames():
            waiting.extend(itertools.islice(originals, 1))
            if not waiting:
                advice = "give the original first; --start and --end trim only the original"
                self.mismatch = f"{self._name}: differs in length: the original ends at frame {after.index}; {advice}"
                return
            for _ in range(_best_partner(after, waiting) + 1):
                before = waiting.popleft()
            yield self._pair(before, after)
        if lacking := len(waiting) + sum(1 for _ in itertools.islice(originals, _MOST_LACKING_FRAMES + 1)):
            self.lacking_frames = lacking if lacking <= _MOST_LACKING_FRAMES else 0
            advice = "if it was trimmed or thinned, give the same --start and --end, or --fps"
            self.mismatch = f"{self._name}: differs in length: it ends at frame {after.index + 1}; {advice}"

    def _pair(self, before: Frame, after: Frame) -> FramePair:
        """A shrunk output is searched at the original's size, or faces too small to detect in it would go unchecked."""
        size, shrink = (before.width, before.height), 1.0
        wanted = scaled_size(size, self._width)
        if wanted != size and (after.width, after.height) in (wanted, scaled_size(size, self._width, multiple=2)):
            pictures, shrink = (before.rgb(), _stretched(after.rgb(), size)), before.width / after.width
        else:
            pictures = same_size(before.rgb(), after.rgb(), self._name)
        return FramePair(after.index, after.time_seconds, *pictures, before.index, before.time_seconds, shrink)


def _stretched(rgb: np.ndarray, size: Sequence[int]) -> np.ndarray:
    return cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC)


def _best_partner(after: Frame, originals: Sequence[Frame]) -> int:
    """The first, unless a later one is clearly closer. Large differences are capped, since they are masks."""
    if len(originals) == 1:
        return 0
    shown = _thumbnail(after.rgb(), _PAIRING_PX)
    errors = np.array([np.abs(_thumbnail(frame.rgb(), _PAIRING_PX) - shown) for frame in originals])
    errors = errors.clip(_NOISE_LEVELS, _MASK_LEVELS)
    excess = (errors - errors.min(axis=0)).sum(axis=(1, 2))
    return int(excess.argmin()) if excess.min() < excess[0] / 2 else 0


def same_size(original: np.ndarray, anonymised: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Undo what encoders do to awkward sizes: add or drop a line, or stretch or pad to whole macroblocks."""
    size, new_size = np.array(original.shape[1::-1]), np.array(anonymised.shape[1::-1])
    if np.abs(size - new_size).max() <= 1:
        width, height = np.minimum(size, new_size)
        return original[:height, :width], anonymised[:height, :width]
    if (new_size == size + -size % _MACROBLOCK_PX).all():
        undone = _stretched(anonymised, size.tolist()), np.ascontiguousarray(anonymised[: size[1], : size[0]])
        return original, min(undone, key=lambda rgb: cv2.norm(original, rgb, cv2.NORM_L1))
    sizes = "{}x{}, not {}x{}".format(*new_size, *size)
    raise StreamdeidError(f"{name}: differs from the original in size: {sizes}; if it was shrunk, give its --width")


def shows_another_scene(pair: FramePair, faces: Sequence[Region]) -> bool:
    """Any other video of the same size and length would pass every check, since none of the faces is in it."""
    before, after = (_thumbnail(rgb, _THUMBNAIL_PX) for rgb in (pair.original, pair.anonymised))
    is_painted = np.abs(after - np.mean(SOLID_RGB)) <= _NOISE_LEVELS
    outside = cv2.dilate(is_painted.view(np.uint8), np.ones((3, 3), np.uint8)) == 0
    scale = _THUMBNAIL_PX / np.array(pair.original.shape[1::-1])
    for face in faces:
        left, top = np.floor((face.centre_px - face.size_px) * scale).clip(min=0).astype(int)
        right, bottom = np.ceil((face.centre_px + face.size_px) * scale).clip(min=0).astype(int)
        outside[top:bottom, left:right] = False
    if outside.mean() < 0.1:
        return False
    before, after = before[outside], after[outside]
    # Either is enough: a plain wall correlates with nothing, and a change of range moves every value.
    is_close = np.median(np.abs(before - after)) < 6
    is_correlated = np.cov(before, after)[0, 1] > 0.7 * before.std() * after.std() + 1
    return not (is_close or is_correlated)


def _thumbnail(rgb: np.ndarray, side_px: int) -> np.ndarray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (side_px, side_px), interpolation=cv2.INTER_AREA).astype(float)
