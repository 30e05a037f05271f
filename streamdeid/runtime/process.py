"""Set up a process that is streamdeid's alone. A caller's own process is never changed."""

import ctypes
import gc
import os
import platform

# By glibc's environment variable: the same setting's number for mallopt, and its value.
_ALLOCATOR = {
    # A frame is made by one stage and freed by another. With a heap for each thread, each keeps its own peak.
    "MALLOC_ARENA_MAX": (-8, 1),
    # Otherwise a picture's memory goes back to the kernel, which must map and clear it again for the next frame.
    "MALLOC_MMAP_THRESHOLD_": (-3, 32 << 20),
    "MALLOC_TRIM_THRESHOLD_": (-1, 256 << 20),
}
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # at Python's 700, importing torch spends 0.4 s looking for garbage


def tune_process() -> None:
    """Call before NumPy is imported. Workers inherit the environment, and what the user has set there wins."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and its idle threads spin
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if platform.libc_ver()[0] == "glibc":
        for name, (number, value) in _ALLOCATOR.items():
            if name not in os.environ:
                os.environ[name] = str(value)
                ctypes.CDLL(None).mallopt(number, value)
