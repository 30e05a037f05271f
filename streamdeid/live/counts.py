"""What one camera's relay has done, in memory that does not grow."""

import bisect
import time
from collections import deque
from collections.abc import Sized
from dataclasses import dataclass, field

from streamdeid.core.tally import Tally

DELAY_BOUNDS_SECONDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0, float("inf"))
DROP_REASONS = ("overloaded", "decoder_behind", "damaged", "failed")
_RATE_SECONDS = 5.0


@dataclass
class Counts:
    tally: Tally = field(default_factory=Tally)
    received: int = 0
    sent: int = 0
    hurried: int = 0
    masked: int = 0  # frames whose faces were all masked, because the machine was behind
    dropped: dict[str, int] = field(default_factory=lambda: dict.fromkeys(DROP_REASONS, 0))
    clock_jumps: int = 0
    delays: list[int] = field(default_factory=lambda: [0] * len(DELAY_BOUNDS_SECONDS))
    delay_total_seconds: float = 0.0
    queues: dict[str, Sized] = field(default_factory=dict)
    _sent_at: deque[float] = field(default_factory=lambda: deque(maxlen=2000))

    def count_sent(self, arrived_at: float) -> None:
        self._sent_at.append(now := time.monotonic())
        self.sent += 1
        self.delays[bisect.bisect_left(DELAY_BOUNDS_SECONDS, now - arrived_at)] += 1
        self.delay_total_seconds += now - arrived_at
        self.tally.tracks.clear()  # or it would hold a number for everyone who has ever walked by

    @property
    def frames_per_second(self) -> float:
        since = time.monotonic() - _RATE_SECONDS
        return sum(at > since for at in self._sent_at.copy()) / _RATE_SECONDS
