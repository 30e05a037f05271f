"""Publish to an RTSP server. FFmpeg can hang on a stalled one while it holds the GIL, so a child process does it."""

import threading

from streamdeid.core.child import GONE, Child
from streamdeid.errors import StreamdeidError
from streamdeid.live import publisher_process
from streamdeid.live.address import Address
from streamdeid.live.certificates import tls_options
from streamdeid.live.chunks import Chunk
from streamdeid.live.digest import digest_problem
from streamdeid.live.output import Output
from streamdeid.live.receiver import LEAST_OPEN_SECONDS
from streamdeid.live.status import WRONG_PASSWORD
from streamdeid.settings import Settings

_START_SECONDS = 30.0


class Publisher(Output):
    def __init__(self, name: str, address: Address, settings: Settings) -> None:
        super().__init__(f"{name}: the output {address}", max_delay_seconds=settings.max_wait)
        self._address, self._stall_seconds = address, settings.stall_after
        self._trust, self._open_seconds = settings.trust_certificate, max(LEAST_OPEN_SECONDS, settings.stall_after)
        self._child: Child | None = None
        self._lock, self._abandoned = threading.Lock(), False

    def run(self) -> None:
        try:
            super().run()
        finally:
            self._end_child()

    def abandon(self) -> None:
        with self._lock:
            self._abandoned = True
            if self._child:
                self._child.process.kill()
                self._child.process.wait()

    def _maintain(self) -> None:
        """Have a child ready before there is video for it."""
        with self._lock:
            if not self._child and not self._abandoned:
                self._child = Child(publisher_process.__name__)

    def _open(self, first: Chunk) -> None:
        options = tls_options(self._address, self._trust, self._open_seconds)
        self._request(publisher_process.Request(self._open_seconds, self._address.url, first, options))

    def _write(self, chunk: Chunk) -> bool:
        # The first write is what connects.
        seconds = self._stall_seconds if self.status.is_up else self._open_seconds
        self._request(publisher_process.Request(seconds, chunk=chunk))
        return True

    def _close(self) -> None:
        self._request(publisher_process.Request(self._stall_seconds))

    def _request(self, request: publisher_process.Request) -> None:
        try:
            problem = _answer_of(self._child, request) if self._child else "the relay is stopping"
        except GONE:
            self._end_child()
            problem = "it has stalled, or the process that sends to it was killed"
        if problem == WRONG_PASSWORD:
            problem = digest_problem(self._address, self._trust, self._open_seconds) or problem
        if problem:
            raise StreamdeidError(problem)

    def _end_child(self) -> None:
        with self._lock:
            if self._child:
                self._child.close()
            self._child = None


def _answer_of(child: Child, request: publisher_process.Request) -> str | None:
    child.limit_waits(request.seconds + _START_SECONDS)  # the child's own alarm comes first
    child.send(request)
    return child.receive()
