"""Anonymise frames that the caller decodes itself."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from streamdeid.core.records import SafeFrame
from streamdeid.core.terms import terms_in_words
from streamdeid.errors import StreamdeidError
from streamdeid.media import MAX_PIXELS, Frame, array_frame
from streamdeid.pipeline.models import Models
from streamdeid.replacers.replacer import Video
from streamdeid.settings import Settings, as_settings

log = logging.getLogger(__name__)


class Anonymiser:
    """Holds the models. Frames are H x W x 3 RGB arrays of uint8, and are never changed in place.

    It works in the caller's thread; use one per thread.
    """

    def __init__(self, settings: Settings | Mapping[str, Any] | None = None) -> None:
        self._settings = as_settings(settings)
        self._models = Models(self._settings)
        for line in terms_in_words(self._models.describe()["terms"]):
            log.info("%s", line)
        self.reset()

    def process(self, rgb: np.ndarray) -> np.ndarray:
        """The next frame of one video, at once. With no look-ahead, a face is covered only from when it is found."""
        (result,) = _pictures(
            self._chain.in_this_thread([_wrap(rgb, next(self._indices))]), self._video, self._warned_of
        )
        return result

    def reset(self) -> None:
        """Make `process` forget its tracks, before another video or an unrelated picture."""
        self._video = Video(self._settings.model_copy(update={"look_ahead_frames": 0}))
        self._warned_of: set[str] = set()
        self._chain, self._indices = self._models.chain(self._video), itertools.count()

    def stream(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """One whole video. It reads ahead, so it also covers the frames just before a face is found."""
        video = Video(self._settings)
        return _pictures(self._models.chain(video).in_this_thread(map(_wrap, frames, itertools.count())), video, set())


def _pictures(records: Iterable[SafeFrame], video: Video, warned_of: set[str]) -> Iterator[np.ndarray]:
    for record in records:
        for warning in set(video.tally.warnings) - warned_of:
            log.warning("%s%s", warning[0].upper(), warning[1:])
            warned_of.add(warning)
        yield record.frame.rgb()


def _wrap(rgb: np.ndarray, index: int) -> Frame:
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
        raise StreamdeidError("a frame must be a height x width x 3 RGB array of uint8")
    if rgb.size // 3 > MAX_PIXELS:
        raise StreamdeidError(f"a frame may have at most {MAX_PIXELS:,} pixels")
    return array_frame(rgb, index, 0.0)
