"""Tell systemd how the relay is doing, as sd_notify(3) describes. Outside a unit that asks, this does nothing."""

import math
import os
import socket
import time
from collections.abc import Mapping
from contextlib import suppress

from streamdeid.live.address import without_passwords


class Systemd:
    def __init__(self, environment: Mapping[str, str]) -> None:
        name, watchdog_usec = environment.get("NOTIFY_SOCKET", ""), environment.get("WATCHDOG_USEC", "")
        self._address = f"\0{name[1:]}" if name.startswith("@") else name
        is_watched = watchdog_usec.isdecimal() and environment.get("WATCHDOG_PID") in (None, str(os.getpid()))
        self._ping_every_seconds = int(watchdog_usec) / 1e6 / 2 if is_watched else None
        self._pinged_at = -math.inf

    def ready(self, status: str) -> None:
        self._send("READY=1", f"STATUS={' '.join(without_passwords(status).split())}")

    def reloading(self) -> None:
        self._send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def alive(self) -> None:
        """Call often. systemd restarts the relay when the calls stop."""
        if self._ping_every_seconds and time.monotonic() - self._pinged_at >= self._ping_every_seconds:
            self._pinged_at = time.monotonic()
            self._send("WATCHDOG=1")

    def _send(self, *lines: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection:
                connection.settimeout(1.0)
                connection.sendto("\n".join(lines).encode(errors="replace"), self._address)
