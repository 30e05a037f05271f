"""What every output offers."""

from typing import Protocol

from streamdeid.media.frame import Frame


class Sink(Protocol):
    """An open output. The only pixels that reach it are those given to `write`."""

    codec: str
    audio_tracks: int

    def write(self, frame: Frame) -> None:
        """Add the source's next frame. The frame must not be used afterwards."""
