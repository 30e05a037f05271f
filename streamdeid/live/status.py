"""Whether each part of a relay works, logged once per change, and the back-off before a retry."""

import logging
import time

import av
from av.error import ExitError, HTTPForbiddenError, HTTPUnauthorizedError

from streamdeid.errors import StreamdeidError

WRONG_PASSWORD = "wrong user name or password"
log = logging.getLogger(__name__)


def reason_for(error: Exception) -> str:
    """Never FFmpeg's whole message, which holds the address with its password."""
    if isinstance(error, HTTPUnauthorizedError | HTTPForbiddenError):
        return WRONG_PASSWORD
    if isinstance(error, ExitError | TimeoutError):
        return "it has stalled"
    if isinstance(error, av.FFmpegError | OSError):
        return error.strerror or type(error).__name__
    return str(error) if isinstance(error, StreamdeidError) else f"unexpected {type(error).__name__}"


class Status:
    def __init__(self, label: str, longest_pause_seconds: float = 1.0) -> None:
        self._label, self._longest_pause_seconds = label, longest_pause_seconds
        self.is_up = self.has_stopped_for_good = False
        self.problem: str | None = None  # the latest
        self.recoveries = 0
        self._has_worked = False
        self._up_since = self._pause_seconds = 0.0

    def up(self) -> None:
        if not self.is_up:
            self.recoveries += self._has_worked
            log.info("%s is %s", self._label, "back" if self._has_worked else "up")
            self.is_up, self.problem, self._has_worked, self._up_since = True, None, True, time.monotonic()

    def stop_for_good(self, problem: str) -> None:
        log.error("%s has stopped for good: %s; reload or restart the relay", self._label, problem)
        self.is_up, self.problem, self.has_stopped_for_good = False, problem, True

    def down(self, problem: str) -> float:
        """Gives the seconds to wait before the next try."""
        refused = problem == WRONG_PASSWORD
        if self.problem is None or refused != (self.problem == WRONG_PASSWORD):
            log.warning("%s is down: %s; retrying", self._label, problem)
        if self.is_up and time.monotonic() - self._up_since > 2 * self._pause_seconds:
            self._pause_seconds = 0.0
        least, most = (5.0, 60.0) if refused else (0.125, self._longest_pause_seconds)
        self.is_up, self.problem, self._pause_seconds = False, problem, min(most, max(least, 2 * self._pause_seconds))
        return self._pause_seconds
