"""What publishing and recording share: a queue and a thread each, so that a stalled one holds nothing else up."""

import math
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from streamdeid.live.chunks import Chunk, Encoding
from streamdeid.live.status import Status, reason_for

MOST_WAITING_CHUNKS = 1000


class Output(ABC):
    def __init__(self, label: str, max_delay_seconds: float) -> None:
        self.status = Status(label)
        self.frames_written = self._rejected = self._skipped = 0
        self._max_delay_seconds = max_delay_seconds
        self._queue: queue.SimpleQueue[tuple[Chunk | None, float]] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._encoding: Encoding | None = None  # of what is open
        self._overflowed = self._needs_key = False
        self._retry_at = -math.inf

    def __len__(self) -> int:
        return self._queue.qsize()

    @property
    def frames_lost(self) -> int:
        return self._rejected + self._skipped

    def put(self, chunk: Chunk) -> None:
        self._overflowed = len(self) >= MOST_WAITING_CHUNKS or (self._overflowed and not chunk.is_key)
        if self._overflowed:
            self._rejected += chunk.is_video
        else:
            self._queue.put((chunk, time.monotonic()))

    def end_feed(self) -> None:
        if len(self) < MOST_WAITING_CHUNKS:
            self._queue.put((None, 0.0))

    def stop(self) -> None:
        """`run` writes what is waiting, and returns."""
        self._stopping.set()
        self._queue.put((None, 0.0))

    def run(self) -> None:
        while not (self._stopping.is_set() and self._queue.empty()):
            self._attempt(self._maintain)
            try:
                chunk, queued_at = self._queue.get(timeout=1.0)
            except queue.Empty:
                continue
            if chunk is None:
                self._attempt(self._finish)
            else:
                self._take(chunk, queued_at)
        self._attempt(self._finish)

    def abandon(self) -> None:  # noqa: B027
        """Called last, from another thread, whether or not `run` has returned."""

    def _take(self, chunk: Chunk, queued_at: float) -> None:
        now = time.monotonic()
        is_late = now - queued_at > self._max_delay_seconds
        follows = chunk.encoding == self._encoding and not self._needs_key
        wanted = not is_late and (follows or (chunk.is_key and now >= self._retry_at))
        self._needs_key = not (wanted and self._attempt(partial(self._deliver, chunk)))
        if self._needs_key:
            self._skipped += chunk.is_video
        else:
            self.frames_written += chunk.is_video

    def _deliver(self, chunk: Chunk) -> None:
        if chunk.encoding != self._encoding or (chunk.is_key and self._is_full(chunk)):
            self._finish()
            self._encoding = chunk.encoding
            self._open(chunk)
        if self._write(chunk):
            self.status.up()

    def _finish(self) -> None:
        was_open, self._encoding = self._encoding, None
        if was_open:
            self._close()

    def _attempt(self, work: Callable[[], None]) -> bool:
        try:
            work()
        except Exception as error:
            self._encoding = None
            self._discard()
            # A little early, since a try can only be made at a key frame, and those come a second apart.
            self._retry_at = time.monotonic() + self.status.down(reason_for(error)) - 0.5
            return False
        return True

    def _count_as_lost(self, frames: int) -> None:
        """For frames that were taken, and then never left a buffer."""
        self.frames_written -= frames
        self._skipped += frames

    def _is_full(self, key: Chunk) -> bool:
        return False

    def _maintain(self) -> None:  # noqa: B027
        """Called about once a second or more, with or without video."""

    @abstractmethod
    def _open(self, first: Chunk) -> None: ...

    @abstractmethod
    def _write(self, chunk: Chunk) -> bool:
        """Whether anything reached its destination, and not only a buffer."""

    def _close(self) -> None:  # noqa: B027
        """Finish what is open."""

    def _discard(self) -> None:  # noqa: B027
        """Release what is open, after a failure. Never raises."""
