"""Join stages with named, bounded, measured queues, one thread each."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import cv2

from streamdeid.core.stage import Stage
from streamdeid.errors import StreamdeidError

QUEUE_RECORDS = 3
_END = object()


@dataclass
class StageTimes:
    seconds: float = 0.0  # working, as opposed to waiting
    starved_seconds: float = 0.0  # waiting for the stage before
    blocked_seconds: float = 0.0  # waiting for room in the queue after


class _Stopped(BaseException):
    """Unwinds a stage's thread, past any handler for ordinary errors."""


class _Queue:
    def __init__(self, writer: StageTimes, reader: StageTimes, length: int) -> None:
        self._records: deque[Any] = deque()
        self._changed = threading.Condition()
        self._writer, self._reader, self._length = writer, reader, length
        self._ended = self._stopped = False

    def __len__(self) -> int:
        return len(self._records)

    def put(self, record: Any) -> None:
        with self._changed:
            began = time.perf_counter()
            self._changed.wait_for(lambda: self._stopped or len(self._records) < self._length)
            self._writer.blocked_seconds += time.perf_counter() - began
            if self._stopped:
                raise _Stopped
            self._records.append(record)
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Any]:
        while True:
            with self._changed:
                began = time.perf_counter()
                self._changed.wait_for(lambda: self._stopped or self._ended or self._records)
                self._reader.starved_seconds += time.perf_counter() - began
                if self._stopped:  # never a clean end, or the next stage would flush what it holds
                    raise _Stopped
                if not self._records:
                    return
                record = self._records.popleft()
                self._changed.notify_all()
            yield record

    def close(self, *, stop: bool) -> None:
        with self._changed:
            self._ended, self._stopped = True, self._stopped or stop
            self._changed.notify_all()


def _in_turns(stage: Stage[Any, Any], inlet: Iterable[Any], turns: threading.Semaphore) -> Iterator[Any]:
    """The stage's results. It holds a turn while it works, and never while it waits on a queue."""

    def records() -> Iterator[Any]:
        waiting = iter(inlet)
        while True:
            turns.release()
            try:
                record = next(waiting, _END)
            finally:
                turns.acquire()
            if record is _END:
                return
            yield record

    results = iter(stage(records()))
    while True:
        with turns:
            result = next(results, _END)
        if result is _END:
            return
        yield result


def stage_failure(name: str, error: BaseException) -> BaseException:
    if isinstance(error, StreamdeidError) or not isinstance(error, Exception):
        return error
    failure = StreamdeidError(f"the {name} stage failed: {type(error).__name__}: {error}")
    failure.__cause__ = error
    return failure


def run_in_threads(
    stages: Sequence[Stage[Any, Any]], inlets: dict[str, Sized] | None = None, queue_records: int = QUEUE_RECORDS
) -> dict[str, StageTimes]:
    """The first stage is given no records, and the last one's results are dropped.

    The first error, or Ctrl-C, stops every stage, and is raised once they have all ended.
    `inlets` is given each queue, under the name of the stage that reads it, so that another thread can watch them.
    """
    times = [StageTimes() for _ in stages]
    queues = [_Queue(*pair, queue_records) for pair in itertools.pairwise(times)]
    failures: list[tuple[str, BaseException]] = []
    cores = max(1, cv2.getNumberOfCPUs() - sum(stage.has_own_process for stage in stages))
    ended, turns = threading.Semaphore(0), threading.Semaphore(cores)
    if inlets is not None:
        inlets.update({stage.name: queue for stage, queue in zip(stages[1:], queues, strict=True)})

    def stop() -> None:
        for queue in queues:
            queue.close(stop=True)
        for stage in stages:
            stage.interrupt()

    def work(number: int) -> None:
        stage, spent, began = stages[number], times[number], time.perf_counter()
        inlet, outlet = queues[number - 1] if number else (), queues[number] if number < len(queues) else None
        try:
            for record in _in_turns(stage, inlet, turns) if stage.takes_turns else stage(inlet):
                if outlet is not None:
                    stages[number + 1].prepare(record)
                    outlet.put(record)
            if outlet is not None:
                outlet.close(stop=False)
        except _Stopped:
            pass
        except BaseException as error:
            failures.append((stage.name, error))
            stop()
        spent.seconds = time.perf_counter() - began - spent.starved_seconds - spent.blocked_seconds
        ended.release()

    threads = [threading.Thread(target=work, args=(n,), name=stage.name) for n, stage in enumerate(stages)]
    try:
        for thread in threads:
            thread.start()
        # Not join(), since a Ctrl-C inside it marks a running thread as ended on Python 3.11.
        for _ in threads:
            while not ended.acquire(timeout=0.2):  # a signal that lands on another thread wakes nobody
                pass
    finally:
        stop()
        for thread in threads:
            if thread.is_alive():
                thread.join()
    if failures:
        raise stage_failure(*failures[0])
    return {stage.name: spent for stage, spent in zip(stages, times, strict=True)}
