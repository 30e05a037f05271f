"""Run by root, SVT-AV1 gives real-time priority to its caller and its own threads. They can then freeze the machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def keeping_priority() -> Iterator[None]:
    """Round the opening of an encoder. This thread, and those that it starts, end up scheduled as it was."""
    if sys.platform != "linux":
        yield
        return
    policy, priority, threads = os.sched_getscheduler(0), os.sched_getparam(0), _threads()
    try:
        yield
    finally:
        if os.sched_getscheduler(0) != policy:
            for thread in (*_threads() - threads, 0):
                with suppress(ProcessLookupError):
                    os.sched_setscheduler(thread, policy, priority)


def _threads() -> set[int]:
    return set(map(int, os.listdir("/proc/self/task")))  # noqa: PTH208
