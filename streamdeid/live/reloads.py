"""Read the config again when asked: in a thread, since new models may take longer to load than a watchdog waits."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from streamdeid.settings import Settings

if TYPE_CHECKING:
    from streamdeid.live.fleet import Setup


class Reloads:
    def __init__(self, read_settings: Callable[[], Settings]) -> None:
        self._read_settings = read_settings
        self._is_asked = self.is_under_way = False
        self._outcome: Setup | Exception | None = None

    def ask(self) -> None:
        """Safe in a signal handler. Asked during a reload, it makes another follow."""
        self._is_asked = True

    def begin(self, set_up: Callable[[Settings], "Setup"]) -> bool:
        """Whether one was due."""

        def work() -> None:
            try:
                self._outcome = set_up(self._read_settings())
            except Exception as error:
                self._outcome = error

        if self.is_under_way or not self._is_asked:
            return False
        self._is_asked, self.is_under_way = False, True
        threading.Thread(target=work, name="reload", daemon=True).start()
        return True

    def outcome(self) -> "Setup | Exception | None":
        """Given once, when a reload's work is done."""
        if outcome := self._outcome:
            self._outcome, self.is_under_way = None, False
        return outcome
