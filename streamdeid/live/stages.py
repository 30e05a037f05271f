"""The stages that a relay puts round those of a file."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from streamdeid.core.mask_reasons import MaskReason
from streamdeid.core.records import SafeFrame, TrackedFrame
from streamdeid.core.stage import Stage
from streamdeid.live.counts import Counts
from streamdeid.live.encoder import Encoder
from streamdeid.live.inbox import Inbox, Load
from streamdeid.live.output import Output
from streamdeid.media import Frame

# Besides those held for looking ahead: enough to keep each heavy stage busy. More would only add delay.
IN_FLIGHT_FRAMES, IN_FLIGHT_FRAMES_WHEN_DROPPING = 4, 2


class Admit(Stage[None, Frame]):
    name = "admit"

    def __init__(self, inbox: Inbox, held_frames: int) -> None:
        self._inbox, self._held_frames = inbox, held_frames

    def __call__(self, records: Iterable[None]) -> Iterator[Frame]:
        indices = itertools.count()  # the tracker needs them consecutive, whatever was dropped
        while captured := self._inbox.take(self._most_in_flight()):
            captured.frame.index = next(indices)
            yield captured.frame

    def _most_in_flight(self) -> int:
        return self._held_frames + (
            IN_FLIGHT_FRAMES_WHEN_DROPPING if self._inbox.load() == Load.DROPPING else IN_FLIGHT_FRAMES
        )

    def interrupt(self) -> None:
        self._inbox.stop_serving()


class Shed(Stage[TrackedFrame, TrackedFrame]):
    """Load shedding: gives the later stages less work when they are behind. Detection is never skipped."""

    name = "shed"

    def __init__(self, inbox: Inbox, counts: Counts) -> None:
        self._inbox, self._counts = inbox, counts

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            if (load := self._inbox.load()) >= Load.MASKING:
                self._counts.masked += 1
                for face in record.faces:
                    face.mask_only, face.mask_reason = True, MaskReason.OVERLOADED
            elif load == Load.HURRYING:
                self._counts.hurried += 1
                record.hurried = True
            yield record


class Send(Stage[SafeFrame, None]):
    name = "encode"

    def __init__(self, inbox: Inbox, encoder: Encoder, outputs: list[Output], sent: Callable[[float], None]) -> None:
        self._inbox, self._encoder, self._outputs, self._sent = inbox, encoder, outputs, sent

    def __call__(self, records: Iterable[SafeFrame]) -> Iterator[None]:
        for record in records:
            captured = self._inbox.finish()
            for chunk in self._encoder.encode(record, captured):
                for output in self._outputs:
                    output.put(chunk)
            self._sent(captured.arrived_at)
            yield
