"""The way a frame goes, and the two ways to run it."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Generic, TypeVar

from streamdeid.core.records import TrackedFrame
from streamdeid.core.stage import Stage
from streamdeid.media import Frame
from streamdeid.pipeline.threads import QUEUE_RECORDS, StageTimes, run_in_threads

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Chain(Generic[Result]):
    """Each use swaps the parts that it needs to, with `dataclasses.replace`."""

    find: Stage[Frame, TrackedFrame]
    decide: Sequence[Stage[TrackedFrame, TrackedFrame]] = ()  # such as who a track is, or whether there is time
    prepare: Sequence[Stage[TrackedFrame, TrackedFrame]] = ()  # the replacer's own stages
    finish: Stage[TrackedFrame, Result]

    def in_this_thread(self, frames: Iterable[Frame]) -> Iterator[Result]:
        """The stages keep their state, so it may be called again with the next frames."""
        records = self.find(frames)
        for stage in (*self.decide, *self.prepare):
            records = stage(records)
        return self.finish(records)

    def in_threads(
        self,
        source: Stage[None, Frame],
        sink: Stage[Result, None] | None = None,
        *,
        queues: dict[str, Sized] | None = None,
        queue_records: int = QUEUE_RECORDS,
    ) -> dict[str, StageTimes]:
        """A thread for each stage. `queues` is given each stage's queue, for another thread to watch."""
        last = [self.finish, sink] if sink else [self.finish]
        return run_in_threads([source, self.find, *self.decide, *self.prepare, *last], queues, queue_records)
