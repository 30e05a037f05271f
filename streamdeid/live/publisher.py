"""Publish to an RTSP server. FFmpeg can hang on a stalled one while it holds the GIL, so a child process does it."""

import os
import pickle
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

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


class _Child:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs, ExitStack() as unless_started:
            unless_started.enter_context(self._socket)
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", publisher_process.__name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # a traceback could hold the address
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent, which closes things in order
            )
            unless_started.pop_all()
        self._answers = self._socket.makefile("rb")

    def send(self, request: publisher_process.Request) -> str | None:
        self._socket.settimeout(request.seconds + _START_SECONDS)  # the child's own alarm comes first
        self._socket.sendall(pickle.dumps(request))
        return pickle.load(self._answers)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._answers.close()
        self._socket.close()


class Publisher(Output):
    def __init__(self, name: str, address: Address, settings: Settings) -> None:
        super().__init__(f"{name}: the output {address}", max_delay_seconds=settings.max_wait)
        self._address, self._stall_seconds = address, settings.stall_after
        self._trust, self._open_seconds = settings.trust_certificate, max(LEAST_OPEN_SECONDS, settings.stall_after)
        self._child: _Child | None = None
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
                self._child = _Child()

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
            problem = self._child.send(request) if self._child else "the relay is stopping"
        except (OSError, EOFError, pickle.UnpicklingError):
            self._end_child()
            problem = "it has stalled, or the process that sends to it was killed"
        if problem == WRONG_PASSWORD:
            problem = digest_problem(self._address, self._trust, self._open_seconds) or problem
        if problem:
            raise StreamdeidError(problem)

    def _end_child(self) -> None:
        with self._lock:
            if self._child:
                self._child.end()
            self._child = None
