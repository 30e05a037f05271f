"""Record into files named by time, each of which plays however the process ends."""

import io
import itertools
import math
import os
import time
from contextlib import suppress
from pathlib import Path

import av

from streamdeid.errors import StreamdeidError
from streamdeid.live.chunks import MUXER_OPTIONS, Chunk, Muxer
from streamdeid.live.output import Output
from streamdeid.live.retention import Retention, segment_path
from streamdeid.live.unnamed import SharedName
from streamdeid.media.writing import scratch_file, take_name, write_errors
from streamdeid.settings import Settings

MAX_DELAY_SECONDS = 10.0  # a disk may pause, and no viewer is waiting
PRUNE_EVERY_SECONDS = 60.0
_FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof+skip_trailer", "frag_duration": "400000"}


class _WriteBuffer(io.RawIOBase):
    """FFmpeg writes here, so that the disk is given whole fragments, and never while the GIL is held."""

    def __init__(self) -> None:
        self.pending = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.pending += data
        return len(data)


class _Segment:
    """A fragmented MP4, which gets its name only when it has a picture."""

    def __init__(self, stem: Path, first: Chunk) -> None:
        self._stem, self.unix_time = stem, first.unix_time
        self.path: Path | None = None
        self._buffer = _WriteBuffer()
        self._muxer = Muxer(av.open(self._buffer, "w", "mp4", container_options=MUXER_OPTIONS | _FRAGMENTED), first)

    def write(self, chunk: Chunk) -> bool:
        self._muxer.write(chunk)
        return self._save(sync=False)

    def close(self) -> None:
        self._muxer.close()
        self._save(sync=True)

    def discard(self) -> None:
        with suppress(av.FFmpegError):
            self._muxer.close()

    def _save(self, *, sync: bool) -> bool:
        pending = bytes(self._buffer.pending)  # a failed write's traceback holds a view, and the buffer could not grow
        if self.path and (pending or sync):
            # Not "ab", which would make a file without a header if this one has been deleted.
            with self.path.open("r+b", buffering=0) as file:
                whole = file.seek(0, os.SEEK_END)
                if file.write(pending) != len(pending):
                    file.truncate(whole)
                    raise StreamdeidError("the disk is full")
                if sync:
                    os.fsync(file.fileno())
        elif b"moof" in pending:
            self.path = self._create(pending)
        else:
            return False
        self._buffer.pending.clear()
        return True

    def _create(self, content: bytes) -> Path:
        first = segment_path(self._stem, self.unix_time)
        first.parent.mkdir(parents=True, exist_ok=True)
        with scratch_file(first) as partial, write_errors(first):
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            paths = (segment_path(self._stem, self.unix_time, copy) for copy in itertools.count(1))
            return next(path for path in paths if take_name(partial, path))


class Recorder(Output):
    def __init__(self, name: str, stem: Path, settings: Settings, shared_name: SharedName | None = None) -> None:
        super().__init__(f"{name}: the recording in {stem.parent}", MAX_DELAY_SECONDS)
        self._stem, self._segment_seconds = stem, settings.segment
        self._shared_name = shared_name
        self._retention = Retention(stem, settings.retain, settings.retain_gb)
        self._segment: _Segment | None = None
        self._pruned_at = -math.inf
        self._unsaved_frames = 0

    def _maintain(self) -> None:
        if time.monotonic() - self._pruned_at > min(PRUNE_EVERY_SECONDS, self._segment_seconds):
            self._pruned_at = time.monotonic()
            names = self._shared_name.own_names() if self._shared_name else ()
            self._retention.prune(spare=self._segment.path if self._segment else None, names=names)

    def _is_full(self, key: Chunk) -> bool:
        """Segments end on the clock: ten-minute ones at :00, :10 and so on."""
        began = self._segment.unix_time if self._segment else key.unix_time
        return key.unix_time // self._segment_seconds != began // self._segment_seconds

    def _open(self, first: Chunk) -> None:
        self._segment = _Segment(self._shared_name.claim() if self._shared_name else self._stem, first)

    def _write(self, chunk: Chunk) -> bool:
        is_saved = self._segment is not None and self._segment.write(chunk)
        # A fragment is given out when the chunk after it comes, so this one is still in memory.
        self._unsaved_frames = chunk.is_video + (0 if is_saved else self._unsaved_frames)
        return is_saved

    def _close(self) -> None:
        segment, self._segment = self._segment, None
        if segment:
            segment.close()
        self._unsaved_frames = 0

    def _discard(self) -> None:
        self._count_as_lost(self._unsaved_frames)
        self._unsaved_frames = 0
        segment, self._segment = self._segment, None
        if segment:
            segment.discard()
