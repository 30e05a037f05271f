"""From a camera's timestamps to a timeline that starts at zero, only rises, and keeps to real time."""

from streamdeid.live.chunks import SHORTEST_STEP_SECONDS

TOLERANCE_SECONDS = 2.0


class Clock:
    """The camera's own stamps are smoother than arrival times, so they are followed for as long as the two agree."""

    def __init__(self) -> None:
        self.jumps = 0
        self._began_at: float | None = None
        self._shift_seconds: float | None = None
        self._last_seconds = -SHORTEST_STEP_SECONDS

    def place(self, stamp_seconds: float | None, arrived_at: float) -> float:
        if self._began_at is None:
            self._began_at = arrived_at
        earliest, elapsed = self._last_seconds + SHORTEST_STEP_SECONDS, arrived_at - self._began_at
        seconds = max(earliest, elapsed)
        if stamp_seconds is not None:
            if self._shift_seconds is not None:
                stamped = stamp_seconds + self._shift_seconds
                if stamped >= earliest and abs(stamped - elapsed) <= TOLERANCE_SECONDS:
                    seconds = stamped
                elif abs(stamped - seconds) > TOLERANCE_SECONDS / 2:
                    self.jumps += 1
            self._shift_seconds = seconds - stamp_seconds
        self._last_seconds = seconds
        return seconds
