"""Share orders among workers in other processes, and give an order to another when its worker dies.

No library's pool is used, since workers do get killed, mostly for want of memory, and those that were tried cope
badly. With one of four workers killed, `ProcessPoolExecutor` (Python 3.11) and loky 3.7 lost all four tasks. With a
worker killed halfway through sending its answer, both hung, and Pebble 5.2 hung on the next task. Here each worker has
its own pipe, so one file is tried again. The same pool also drives Ray's actors.
"""

import itertools
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from queue import PriorityQueue, SimpleQueue
from typing import Any, Protocol

from streamdeid.errors import StreamdeidError
from streamdeid.files.orders import Order, Outcome
from streamdeid.settings import Settings

ATTEMPTS = 3
_END, _STEP, _FILE = range(3)  # priorities: a video that was begun is finished before the next is
log = logging.getLogger(__name__)


class WorkerHandle(Protocol):
    def call(self, order: Order | None) -> Any:
        """The answer of `RemoteWorker.call`. Raises EOFError if the worker has died."""

    def close(self) -> None:
        """End the worker, and with it any call that waits in another thread."""


class WorkerPool:
    """A thread for each worker. A worker takes a file only once it is ready, so a slow start holds up none."""

    def __init__(self, launch: Callable[[Settings, int], WorkerHandle], size: int, settings: Settings) -> None:
        self._launch, self.size, self._settings = launch, size, settings
        self._handles: dict[int, WorkerHandle] = {}
        self._threads: list[threading.Thread] = []
        self._early: dict[int, WorkerHandle] = {}  # launched, but not yet asked to start
        self._waiting: PriorityQueue[tuple[int, int, tuple[Order, int] | None]] = PriorityQueue()
        self._places, self._unanswered = itertools.count(), 0
        self._finished: SimpleQueue[Outcome | Exception] = SimpleQueue()
        self._lock, self._is_closed = threading.Lock(), False
        self._models: dict[str, str] | None = None

    def launch_all(self) -> None:
        """Before `start`, where all will be needed, so that they get ready side by side."""
        self._early = {slot: self._launch(self._settings, slot) for slot in range(self.size)}

    def start(self) -> dict[str, Any]:
        """One worker first: a fault in the set-up shows once, and those launched later need no download."""
        setup, messages = self._start_worker(0)
        for level, message in messages:
            log.log(level, "%s", message)
        if self._settings.detector.strip().lower() == "auto":  # which must not come out two ways in one run
            self._settings = self._settings.model_copy(update={"detector": setup["detector"]})
        self._models = setup["models"]
        return setup

    def run(self, orders: Sequence[Order]) -> Iterator[Outcome]:
        """Gives an outcome for each order that is added meanwhile, too."""
        for order in orders:
            self.add(order)
        while self._unanswered:
            if isinstance(outcome := self._finished.get(), Exception):
                raise outcome
            self._unanswered -= 1
            yield outcome

    def add(self, order: Order) -> None:
        self._queue(order, 1)
        self._unanswered += 1
        if (slot := len(self._threads)) < min(self.size, self._unanswered):
            self._threads.append(threading.Thread(target=self._feed_worker, args=[slot], name=f"worker {slot}"))
            self._threads[slot].start()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for handle in (*self._handles.values(), *self._early.values()):
                handle.close()
        for _ in self._threads:
            self._waiting.put((_END, next(self._places), None))
        for thread in self._threads:
            thread.join()

    def _queue(self, order: Order, attempt: int) -> None:
        self._waiting.put((_STEP if order.step else _FILE, next(self._places), (order, attempt)))

    def _start_worker(self, slot: int) -> tuple[dict[str, Any], list[tuple[int, str]]]:
        for _ in range(ATTEMPTS):
            with self._lock:
                if self._is_closed:
                    break
                if slot in self._handles:
                    self._handles.pop(slot).close()
                early = self._early.pop(slot, None)
                self._handles[slot] = early or self._launch(self._settings, slot)
            try:
                answer = self._handles[slot].call(None)
            except EOFError as error:
                log.debug("a worker died as it started: %s", error)
                continue
            if isinstance(answer, StreamdeidError):
                raise answer
            if self._models and answer[0]["models"] != self._models:
                if early:  # it was not told which detector the first had chosen
                    continue
                raise StreamdeidError("two workers have different models; install the same release on every machine")
            return answer
        raise StreamdeidError(f"a worker died {ATTEMPTS} times as it started; is streamdeid there, with enough memory?")

    def _feed_worker(self, slot: int) -> None:
        try:
            if slot:
                self._start_worker(slot)
            while not self._is_closed and (item := self._waiting.get()[-1]):
                try:
                    self._finished.put(self._handles[slot].call(item[0]))
                except EOFError:
                    self._retry(*item)
                    self._start_worker(slot)
        except Exception as error:
            self._finished.put(error)

    def _retry(self, order: Order, attempt: int) -> None:
        if attempt == ATTEMPTS:
            self._finished.put(Outcome.failure(order, f"{order.task.input}: its worker died {ATTEMPTS} times"))
        elif not self._is_closed:
            log.warning("%s: its worker died, so it is tried again", order.task.input)
            self._queue(order, attempt + 1)
