"""The stages that a file puts before and after the chain."""

from collections.abc import Callable, Iterable, Iterator

from streamdeid.core.records import SafeFrame
from streamdeid.core.stage import Stage
from streamdeid.media import Frame, Sink, Source


class Decode(Stage[None, Frame]):
    name = "decode"

    def __init__(self, source: Source) -> None:
        self._source = source

    def __call__(self, records: Iterable[None]) -> Iterator[Frame]:
        return self._source.frames()


class Encode(Stage[SafeFrame, None]):
    name = "encode"

    def __init__(self, sink: Sink, on_frame: Callable[[Frame], object]) -> None:
        self._sink, self._on_frame = sink, on_frame

    def __call__(self, records: Iterable[SafeFrame]) -> Iterator[None]:
        for record in records:
            self._sink.write(record.frame)
            self._on_frame(record.frame)
            yield
