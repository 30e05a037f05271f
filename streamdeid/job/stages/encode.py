"""Safe frames to a sink."""

from collections.abc import Callable, Iterable, Iterator

from streamdeid.job.records import SafeFrame
from streamdeid.media import Sink
from streamdeid.runtime.stage import Stage


class Encode(Stage[SafeFrame, None]):
    name = "encode"

    def __init__(self, sink: Sink, on_frame: Callable[[], object]) -> None:
        self._sink, self._on_frame = sink, on_frame

    def __call__(self, records: Iterable[SafeFrame]) -> Iterator[None]:
        for record in records:
            self._sink.write(record.frame)
            self._on_frame()
            yield
