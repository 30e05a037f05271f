"""Keep a wrong password from locking the relay out. Hikvision locks an address for 30 minutes at the fifth try."""

import math
import threading
import time
from enum import Enum, auto

from streamdeid.live.address import Address

# After the first refusal, the second, and each later one. A camera may refuse the right password while it boots.
PAUSES_SECONDS = (60.0, 5 * 60.0, 35 * 60.0)
MOST_TRIES = len(PAUSES_SECONDS)  # before the longest pause


class Answer(Enum):
    ACCEPTED = auto()
    REFUSED = auto()
    NONE = auto()  # it failed for another reason


class Login:
    """One user and password at one device. The channels of a recorder share it, and so their tries."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._refusals = self._under_way = 0
        self._refused_at = -math.inf
        self._was_accepted = False

    @property
    def seconds_to_wait(self) -> float:
        pause_seconds = PAUSES_SECONDS[min(max(self._refusals, 1), MOST_TRIES) - 1]
        return max(0.0, self._refused_at + pause_seconds - time.monotonic())

    def begin(self, *, was_refused: bool) -> bool:
        """Whether a camera may try now. One that is refused a channel does not hold up those that have theirs."""
        with self._lock:
            is_paused = self.seconds_to_wait and (was_refused or self._refusals >= MOST_TRIES)
            tries_left = 0 if is_paused else max(1, MOST_TRIES - self._refusals)
            may_try = (self._was_accepted and not was_refused) or self._under_way < tries_left
            self._under_way += may_try
            return may_try

    def end(self, answer: Answer) -> None:
        with self._lock:
            self._under_way -= 1
            if answer is Answer.ACCEPTED:
                self._refusals, self._was_accepted = 0, True
            elif answer is Answer.REFUSED:
                self._refusals, self._refused_at = self._refusals + 1, time.monotonic()

    def end_pause(self) -> None:
        self._refused_at = -math.inf


class Logins:
    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], Login] = {}

    def of(self, address: Address) -> Login:
        return self._known.setdefault((address.server, address.login) if address.login else (address.url,), Login())

    def end_pauses(self) -> None:
        """Each gets one more try."""
        for login in self._known.values():
            login.end_pause()
