"""The stages that a part puts before and after the chain."""

import itertools
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamdeid.core.records import SafeFrame, TrackedFrame
from streamdeid.core.stage import Stage
from streamdeid.corrections.rows import Row
from streamdeid.corrections.track_file import Track
from streamdeid.files.parts.store import track_of
from streamdeid.media import Frame
from streamdeid.media.pieces import write_piece
from streamdeid.media.thinning import Thinning
from streamdeid.media.video_frame import VideoFrame, plane_arrays
from streamdeid.media.video_sink import VideoSink
from streamdeid.media.video_source import VideoSource

if TYPE_CHECKING:
    import torch


class DecodePart(Stage[None, Frame]):
    name = "decode"

    def __init__(self, frames: Iterator[Frame], has_enough: threading.Event | None = None) -> None:
        self._frames, self._has_enough = frames, has_enough or threading.Event()

    def __call__(self, records: Iterable[None]) -> Iterator[Frame]:
        return itertools.takewhile(lambda _: not self._has_enough.is_set(), self._frames)


class NoteFound(Stage[TrackedFrame, TrackedFrame]):
    name = "note"

    def __init__(self, part: range) -> None:
        self._ends = part.start, part.stop
        self._rows: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        self.checksums: list[int] = []  # of the pictures at its two joins, which the other side must have seen too

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            if record.frame.index in self._ends:
                self.checksums.append(zlib.crc32(b"".join(plane.tobytes() for plane in _planes(record.frame))))
            for tracked in record.regions:
                self._rows[tracked.track][tracked.region.kind].append(Row.of(record.frame.index, tracked.region))
            yield record

    def tracks(self) -> list[Track]:
        return [track_of(number, by_kind) for number, by_kind in self._rows.items()]


class NoteLatents(Stage[TrackedFrame, None]):
    name = "note"

    def __init__(self) -> None:
        self.latents: dict[tuple[int, int], torch.Tensor] = {}  # by track and frame

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[None]:
        for record in records:
            index = record.frame.index
            self.latents |= {(face.track, index): face.latent for face in record.faces if face.latent is not None}
            yield


class Trim(Stage[TrackedFrame, TrackedFrame]):
    """Comes after the replacer's stages, and drops the introductions, the run-in and the run-out."""

    name = "trim"

    def __init__(self, frames: range) -> None:
        self._frames = frames

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        return (record for record in records if record.frame.index in self._frames)


class Select(Stage[TrackedFrame, TrackedFrame]):
    """Leaves out the frames that `Thin` would leave out of the whole video, and gives the rest the same times."""

    name = "thin"

    def __init__(self, fps: float, source: VideoSource, times_seconds: np.ndarray, frames: range) -> None:
        thinning = Thinning(fps)
        evens_out = thinning.rate(source.frame_rate) < source.frame_rate
        self._starts_seconds: dict[int, float] = {}  # by frame, up to the first that is kept after `frames`
        for number, seconds in enumerate(map(float, times_seconds)):
            if (placed := thinning.place(seconds)) is not None and number >= frames.start:
                self._starts_seconds[number] = placed if evens_out else seconds
                if number >= frames.stop:
                    break
        self._ends_seconds = dict(zip(self._starts_seconds, list(self._starts_seconds.values())[1:], strict=False))
        self._last_seconds = float(times_seconds[-1])

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            frame = record.frame
            assert isinstance(frame, VideoFrame)
            if frame.index in self._starts_seconds:
                end_seconds = self._ends_seconds.get(frame.index, self._last_seconds + frame.duration_seconds)
                frame.time_seconds = self._starts_seconds[frame.index]
                frame.duration_seconds = end_seconds - frame.time_seconds
                yield record


class EncodePiece(Stage[SafeFrame, None]):
    name = "encode"

    def __init__(self, sink: VideoSink, path: Path) -> None:
        self._sink, self._path = sink, path

    def __call__(self, records: Iterable[SafeFrame]) -> Iterator[None]:
        frames = itertools.chain((record.frame for record in records), [None])
        write_piece(self._path, itertools.chain.from_iterable(map(self._sink.encoded, frames)))
        yield


def _planes(frame: Frame) -> list[np.ndarray]:
    assert isinstance(frame, VideoFrame)
    return plane_arrays(frame.image)
