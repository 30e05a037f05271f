"""The child process that talks to an RTSP server. It gets the address over a socket, and never sees a real face."""

import signal
from contextlib import suppress
from dataclasses import dataclass, field

import av

from streamdeid.core.child import link_to_parent
from streamdeid.live.chunks import MUXER_OPTIONS, Chunk, Muxer
from streamdeid.live.status import reason_for


@dataclass(frozen=True)
class Request:
    """With a URL, start a session whose first chunk will be `chunk`. Else write `chunk`, or without one, close."""

    seconds: float
    url: str | None = field(default=None, repr=False)
    chunk: Chunk | None = None
    options: dict[str, str] = field(default_factory=dict)


class _Session:
    def __init__(self) -> None:
        self._muxer: Muxer | None = None

    def handle(self, request: Request) -> str | None:
        """Gives what went wrong, if anything."""
        try:
            if request.url and request.chunk:
                options = MUXER_OPTIONS | {"rtsp_transport": "tcp"} | request.options
                self._muxer = Muxer(av.open(request.url, "w", "rtsp", container_options=options), request.chunk)
            elif request.chunk and self._muxer:
                self._muxer.write(request.chunk)
            else:
                self._close()
        except av.FFmpegError as error:
            self._close()
            return reason_for(error)
        return None

    def _close(self) -> None:
        if self._muxer:
            with suppress(av.FFmpegError):
                self._muxer.close()
        self._muxer = None


def main() -> None:
    session = _Session()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    with link_to_parent() as parent:
        while True:
            request = parent.receive()
            # The alarm ends this process wherever it hangs, even if the parent has been killed meanwhile.
            signal.setitimer(signal.ITIMER_REAL, request.seconds)
            problem = session.handle(request)
            signal.setitimer(signal.ITIMER_REAL, 0)
            parent.send(problem)
    signal.alarm(1)


if __name__ == "__main__":
    main()
