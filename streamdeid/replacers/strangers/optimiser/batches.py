"""Work through faces in batches that fit the device's memory."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class Batches:
    def __init__(self, size: int) -> None:
        self.size = size

    def run(self, work: Callable[[Sequence[Item]], object], items: Sequence[Item]) -> None:
        """Out of memory, a batch is halved, now and from now on. If one item does not fit, the error is raised."""
        while items:
            import torch  # not before there is work, since a run without a stranger never loads it

            batch = items[: self.size]
            try:
                work(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.size = len(batch) // 2
            else:
                items = items[len(batch) :]
