"""Number a video's frames without decoding it, and then read any run of them as a reading from the start would."""

import itertools
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import av
import numpy as np

from streamdeid.errors import StreamdeidError
from streamdeid.media.demuxing import open_container, packets
from streamdeid.media.frame import Frame
from streamdeid.media.timeline import Timed
from streamdeid.media.video_source import ROUNDING_SECONDS, VideoSource

_MOST_REORDERED_FRAMES = 16  # H.264's limit
_LATEST_START_SECONDS = 30.0  # where every part would have to decode its way to --start


class CannotSplitError(StreamdeidError):
    """The video has to be done in one piece. The message is only the cause."""


@dataclass(frozen=True)
class FrameIndex:
    """The packets promise these frames. Whatever is decoded is checked against them."""

    stamps: np.ndarray  # of the frames between the start and the end, in the stream's ticks
    keys: np.ndarray  # for each key frame, its stamp and one from which a seek finds it

    @classmethod
    def of(cls, source: VideoSource) -> Self:
        if source.first_stamp is None:
            raise CannotSplitError("it has no timestamps")
        if source.first_frame_seconds > _LATEST_START_SECONDS and not source.skips_to_start:
            raise CannotSplitError("it has no index by which to find --start")
        stamps, keys = _read_stamps(source)
        if not len(keys) or keys[0, 0] > source.first_stamp or source.first_stamp not in stamps:
            raise CannotSplitError("it does not start with a key frame")
        stamps = stamps[stamps >= source.first_stamp]
        steps_seconds = np.diff(stamps) * float(source.time_base)
        is_even = ((steps_seconds > 0) & (steps_seconds < source.timeline.longest_gap_seconds)).all()
        if not is_even or (np.diff(keys[:, 0]) <= 0).any() or len(source.timeline.shifts_seconds) > 1:
            raise CannotSplitError("its clock stalls or restarts")
        index = cls(stamps, keys)
        return cls(stamps[index.times_seconds(source) < source.length_limit_seconds - ROUNDING_SECONDS], keys)

    @property
    def key_frames(self) -> np.ndarray:
        return np.flatnonzero(np.isin(self.stamps, self.keys[:, 0]))

    def times_seconds(self, source: VideoSource) -> np.ndarray:
        return (self.stamps - self.stamps[0]) * float(source.time_base)

    def with_true_end(self, source: VideoSource) -> Self:
        """A recording that was cut off ends in packets that give no frame. Only decoding tells which."""
        key = self._key_before(len(self.stamps) - 1)
        decoded = (source.stamp_of(image) for image in _images_from(source, key))
        shown = list(itertools.takewhile(lambda stamp: stamp is not None and stamp <= self.stamps[-1], decoded))
        return type(self)(self.stamps[(self.stamps < key[0]) | np.isin(self.stamps, np.array(shown))], self.keys)

    def frames(self, source: VideoSource, wanted: range) -> Iterator[Frame]:
        """With the numbers and times that they have in the whole video."""
        key = self._key_before(wanted.start)
        # To deinterlace a frame takes its neighbours.
        first = wanted.start if self.stamps[wanted.start] == key[0] else max(0, wanted.start - 1)
        timed = self._checked(source, key, range(first, min(wanted.stop + 1, len(self.stamps))))
        return itertools.islice(source.frames_of(timed, first), wanted.start - first, wanted.stop - first)

    def _key_before(self, frame: int) -> list[int]:
        return self.keys[np.searchsorted(self.keys[:, 0], self.stamps[frame], "right") - 1].tolist()

    def _checked(self, source: VideoSource, key: list[int], wanted: range) -> Iterator[Timed]:
        first_stamp = int(self.stamps[wanted.start])
        images = itertools.dropwhile(
            lambda image: (source.stamp_of(image) or 0) < first_stamp, _images_from(source, key)
        )
        for number in wanted:
            image, seconds = next(images, None), float(int(self.stamps[number] - self.stamps[0]) * source.time_base)
            if image is None or source.stamp_of(image) != self.stamps[number]:
                raise CannotSplitError(f"a frame near {seconds:.1f} s is damaged, or cannot be reached by seeking")
            yield source.timed(image, seconds)


def _images_from(source: VideoSource, key: list[int]) -> Iterator[av.VideoFrame]:
    try:
        return source.images_from(*key)
    except av.FFmpegError as error:
        raise CannotSplitError("it cannot be sought") from error


def _read_stamps(source: VideoSource) -> tuple[np.ndarray, np.ndarray]:
    stamps, keys, late = array("q"), array("q"), 0
    last_stamp = (source.first_stamp or 0) + source.length_limit_seconds / source.time_base
    # An error ends a reading from the start at the same place.
    with open_container(source.path) as container, suppress(av.FFmpegError):
        for packet in packets(container):
            if packet.stream_index != source.stream_index:
                continue
            if packet.pts is None:
                raise CannotSplitError("some of its frames have no timestamp")
            if packet.is_keyframe:
                keys.extend((packet.pts, packet.pts if packet.dts is None else min(packet.pts, packet.dts)))
            if not packet.is_discard:
                stamps.append(packet.pts)
            if (late := late + 1 if packet.pts > last_stamp else 0) > _MOST_REORDERED_FRAMES:
                break
    order = np.argsort(stamps)
    if (np.abs(order - np.arange(len(order))) > 2 * _MOST_REORDERED_FRAMES).any():
        raise CannotSplitError("its clock stalls or restarts")
    return np.array(stamps)[order], np.reshape(keys, (-1, 2))
