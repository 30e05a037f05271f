"""A Python process that is given everything over a socket, so that nothing shows in its arguments."""

import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

GONE = OSError, EOFError, pickle.UnpicklingError  # what a link raises once its other end has ended


class Link:
    def __init__(self, end: socket.socket) -> None:
        self._socket, self._incoming = end, end.makefile("rb")

    def send(self, message: object) -> None:
        with self._socket.makefile("wb") as outgoing:  # unlike dumps, this does not copy an array first
            pickle.dump(message, outgoing, pickle.HIGHEST_PROTOCOL)

    def receive(self) -> Any:
        return pickle.load(self._incoming)

    def limit_waits(self, seconds: float) -> None:
        self._socket.settimeout(seconds)

    def make_room(self, most_bytes: int) -> None:
        """For what is sent and not yet received, as far as the system allows."""
        with suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, most_bytes)

    def close(self) -> None:
        self._incoming.close()
        self._socket.close()


class Child(Link):
    def __init__(self, module: str) -> None:
        ours, theirs = socket.socketpair()
        with theirs, ExitStack() as unless_started:
            unless_started.enter_context(ours)
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # a traceback could hold a camera's address
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent, which closes things in order
            )
            unless_started.pop_all()
        super().__init__(ours)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        super().close()


@contextmanager
def link_to_parent() -> Iterator[Link]:
    """The block is left quietly when the parent has gone."""
    with suppress(*GONE):
        yield Link(socket.socket(fileno=0))
