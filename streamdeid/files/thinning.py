"""Leave frames out for --fps."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from streamdeid.core.records import TrackedFrame
from streamdeid.core.stage import Stage
from streamdeid.media.thinning import Thinning
from streamdeid.media.video_frame import VideoFrame


class Thin(Stage[TrackedFrame, TrackedFrame]):
    """The one stage that gives fewer records than it takes. It follows the tracker, which would lose people in gaps."""

    name = "thin"

    def __init__(self, fps: float, source_rate: Fraction) -> None:
        self._thinning = Thinning(fps)
        self._evens_out = self._thinning.rate(source_rate) < source_rate  # a slower video keeps its own times

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        held, end_seconds = None, 0.0
        for record in records:
            frame = _video_frame(record)
            end_seconds = frame.time_seconds + frame.duration_seconds
            if (seconds := self._thinning.place(frame.time_seconds)) is None:
                continue
            if self._evens_out:
                frame.time_seconds = seconds
            if held:
                yield _shown_until(held, frame.time_seconds)
            held = record
        if held:
            yield _shown_until(held, end_seconds)


def _shown_until(record: TrackedFrame, seconds: float) -> TrackedFrame:
    _video_frame(record).duration_seconds = seconds - record.frame.time_seconds
    return record


def _video_frame(record: TrackedFrame) -> VideoFrame:
    assert isinstance(record.frame, VideoFrame)
    return record.frame
