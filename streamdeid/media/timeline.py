"""From the timestamps in a file to a timeline that starts at zero and only rises."""

from typing import NamedTuple

import av

# In a transport stream a longer leap is a clock that wrapped or was reset, not a pause.
LONGEST_STREAM_GAP_SECONDS = 10.0


class Timed(NamedTuple):
    image: av.VideoFrame
    time_seconds: float
    duration_seconds: float


class Timeline:
    """Places the frames of one video, in the order they are shown.

    A file's clock can restart, as where recordings were joined. Each stretch between restarts has one entry in
    `shifts_seconds`, to be added to its timestamps. The audio follows the same entries, and so stays in sync.
    """

    def __init__(self, start_seconds: float, longest_gap_seconds: float) -> None:
        self.shifts_seconds: list[float] = []
        self.longest_gap_seconds = longest_gap_seconds
        self._start_seconds = start_seconds
        self._last_seconds = 0.0
        self._last_duration_seconds = 0.0

    def place(self, stamp_seconds: float | None, duration_seconds: float) -> float:
        """The time of the next frame: zero at the wanted start, and negative before it."""
        following_seconds = self._last_seconds + self._last_duration_seconds
        if not self.shifts_seconds:
            seconds = -self._start_seconds
            self.shifts_seconds.append(seconds - (stamp_seconds or 0.0))
        elif stamp_seconds is None:
            seconds = following_seconds
        else:
            seconds = stamp_seconds + self.shifts_seconds[-1]
            step_seconds = seconds - self._last_seconds
            if not -2.5 * duration_seconds < step_seconds < self.longest_gap_seconds:
                seconds = following_seconds
                self.shifts_seconds.append(seconds - stamp_seconds)
            elif step_seconds <= 0:
                # Mere jitter: squeeze this frame in, since shifting all later ones would lose the sync.
                seconds = self._last_seconds + duration_seconds / 8
        self._last_seconds, self._last_duration_seconds = seconds, duration_seconds
        return seconds

    def restart_at_last_frame(self) -> None:
        """Make the frame just placed the zero of the timeline."""
        self.shifts_seconds[:] = [shift - self._last_seconds for shift in self.shifts_seconds]
        self._last_seconds = 0.0
