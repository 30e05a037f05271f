"""Set up a process that is streamdeid's alone. A caller's own process is never changed."""

import ctypes
import gc
import os
import platform
import sys
import threading
import time
from contextlib import suppress

# By glibc's environment variable: the same setting's number for mallopt, and its value.
_ALLOCATOR = {
    # A frame is made by one stage and freed by another. With a heap for each thread, each keeps its own peak.
    "MALLOC_ARENA_MAX": (-8, 1),
    # Otherwise a picture's memory goes back to the kernel, which must map and clear it again for the next frame.
    "MALLOC_MMAP_THRESHOLD_": (-3, 32 << 20),
    "MALLOC_TRIM_THRESHOLD_": (-1, 256 << 20),
}
_CORE_SECONDS_BETWEEN_TRIMS = 5.0
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # at Python's 700, importing torch spends 0.4 s looking for garbage
_tuned = threading.Event()


def tune_process() -> None:
    """Call before NumPy is imported. Workers inherit the environment, and what the user has set there wins."""
    _tuned.set()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and its idle threads spin
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        # Python's lock wakes a thread hundreds of times a frame. Each would otherwise push another off its core.
        with suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for name, (number, value) in _ALLOCATOR.items():
            if name not in os.environ:
                os.environ[name] = str(value)
                libc.mallopt(number, value)
        threading.Thread(target=_give_back_gaps, args=(libc,), name="trim", daemon=True).start()


def is_ours_alone() -> bool:
    """In a caller's program, `sys.executable` may not be Python, and a child would lack what the caller changed."""
    return _tuned.is_set()


def _give_back_gaps(libc: ctypes.CDLL) -> None:
    """Pictures of changing sizes leave gaps in the heap, which would add up with the length of the video."""
    trimmed_at = time.process_time()
    while True:
        time.sleep(0.5)
        if time.process_time() - trimmed_at > _CORE_SECONDS_BETWEEN_TRIMS:
            libc.malloc_trim(0)
            trimmed_at = time.process_time()
