"""How many cores each stage may take."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

import cv2


@contextmanager
def cores_shared_between_stages(*, uses_torch: bool = True) -> Iterator[Callable[[], None]]:
    """The stages already run side by side, and a pool per library on top of them only spins.

    Whoever loads torch only later calls what this gives.
    """
    share = min(4, max(1, cv2.getNumberOfCPUs() // 4))
    with ExitStack() as restore:
        restore.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(share)

        def include_torch() -> None:
            torch = import_module("torch")
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(share)

        if uses_torch:
            include_torch()
        yield include_torch
