"""Where decoded frames wait their turn. How long they wait tells how far behind the stages are."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction

import av

from streamdeid.live.counts import Counts
from streamdeid.media.video_frame import Layout, VideoFrame

MOST_WAITING_FRAMES = 64
HOLD_SECONDS = 2.0  # without it, faces would flash between stranger and mask
HUNG_SECONDS = 60.0  # twice the longest pause after a failure


class Load(IntEnum):
    KEEPING_UP = 0
    HURRYING = 1
    MASKING = 2
    DROPPING = 3


_FROM_SHARE_OF_MAX_WAIT = {Load.HURRYING: 0.1, Load.MASKING: 0.5, Load.DROPPING: 1.0}


@dataclass(frozen=True, eq=False)
class Feed:
    """Frames of one size from one connection. Nothing is carried from one feed to the next."""

    layout: Layout
    frame_rate: Fraction
    has_audio: bool


@dataclass(frozen=True)
class Captured:
    feed: Feed
    frame: VideoFrame
    arrived_at: float  # on the monotonic clock
    audio: list[av.AudioFrame]  # what came since the frame before


class Inbox:
    """Never blocks the camera. Only a few frames are let into the stages at once, so a backlog forms here."""

    def __init__(self, max_wait_seconds: float, counts: Counts) -> None:
        self._max_wait_seconds, self._counts = max_wait_seconds, counts
        self._changed = threading.Condition()
        self._waiting: deque[Captured] = deque()
        self._in_flight: deque[Captured] = deque()
        self._arriving: Feed | None = None
        self._serving: Feed | None = None
        self._closed = False
        self._reached_at = dict.fromkeys(_FROM_SHARE_OF_MAX_WAIT, -math.inf)
        self._moved_at = time.monotonic()

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def is_stuck(self) -> bool:
        """Whether frames have long been waiting, and none was taken. A camera that is down leaves none waiting."""
        with self._changed:
            return bool(self._waiting) and time.monotonic() - self._moved_at > HUNG_SECONDS

    def load(self, within_seconds: float | None = None) -> Load:
        since = time.monotonic() - (within_seconds or HOLD_SECONDS)
        return max((load for load, at in self._reached_at.items() if at > since), default=Load.KEEPING_UP)

    def put(self, captured: Captured) -> None:
        with self._changed:
            if not self._closed:
                if not self._waiting:
                    self._moved_at = time.monotonic()
                self._waiting.append(captured)
                self._arriving = captured.feed
                self._drop_stale()
                self._changed.notify_all()

    def end_feed(self) -> None:
        with self._changed:
            self._arriving = None
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._waiting.clear()
            self._changed.notify_all()

    def next_feed(self) -> Feed | None:
        """Waits for a frame, and serves its feed. None once closed."""
        with self._changed:
            self._counts.dropped["failed"] += len(self._in_flight)
            self._in_flight.clear()
            self._changed.wait_for(lambda: self._closed or self._waiting)
            self._moved_at = time.monotonic()
            self._serving = None if self._closed else self._waiting[0].feed
            return self._serving

    def stop_serving(self) -> None:
        with self._changed:
            self._serving = None
            self._changed.notify_all()

    def take(self, most_in_flight: int) -> Captured | None:
        """The next frame of the feed being served, once there is room. None at the feed's end."""
        with self._changed:
            while not self._closed and self._serving:
                self._drop_stale()
                if (self._waiting[0].feed if self._waiting else self._arriving) is not self._serving:
                    break
                if self._waiting and len(self._in_flight) < most_in_flight:
                    self._in_flight.append(self._waiting.popleft())
                    self._moved_at = time.monotonic()
                    return self._in_flight[-1]
                self._changed.wait()
            return None

    def finish(self) -> Captured:
        """The oldest frame taken has come out of the stages."""
        with self._changed:
            self._changed.notify_all()
            return self._in_flight.popleft()

    def _drop_stale(self) -> None:
        now = time.monotonic()
        while self._waiting:
            share = (now - self._waiting[0].arrived_at) / self._max_wait_seconds
            share = max(share, len(self._waiting) / MOST_WAITING_FRAMES)
            if self._serving:
                self._reached_at |= {load: now for load, least in _FROM_SHARE_OF_MAX_WAIT.items() if share > least}
            if share <= 1 or len(self._waiting) == 1:  # the newest stays, or a slow machine might send nothing
                return
            self._waiting.popleft()
            self._counts.dropped["overloaded" if self._serving else "failed"] += 1
