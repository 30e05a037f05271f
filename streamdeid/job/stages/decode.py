"""Frames from a source."""

from collections.abc import Iterable, Iterator

from streamdeid.media import Frame, Source
from streamdeid.runtime.stage import Stage


class Decode(Stage[None, Frame]):
    name = "decode"

    def __init__(self, source: Source) -> None:
        self._source = source

    def __call__(self, records: Iterable[None]) -> Iterator[Frame]:
        return self._source.frames()
