"""A stage turns records into records, and knows nothing of threads."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Record = TypeVar("Record")
Result = TypeVar("Result")


class Stage(ABC, Generic[Record, Result]):
    name: str
    takes_turns = False  # it makes so many short calls that more such stages than cores would only slow each other
    has_own_process = False  # which takes a core from those

    @abstractmethod
    def __call__(self, records: Iterable[Record]) -> Iterator[Result]:
        """One result per record, in order. A stage may hold some records back, but only a bounded number."""

    def prepare(self, record: Record) -> None:
        """May be called ahead, in the thread of the stage before, for work that this stage would otherwise do."""

    def interrupt(self) -> None:
        """Called from another thread when the job stops. A stage that waits on more than its records wakes here."""


def with_look_ahead(records: Iterable[Record], count: int) -> Iterator[tuple[Record, deque[Record]]]:
    """Each record, with up to `count` of those that follow it."""
    waiting: deque[Record] = deque()
    for record in records:
        waiting.append(record)
        if len(waiting) > count:
            yield waiting.popleft(), waiting
    while waiting:
        yield waiting.popleft(), waiting
