"""How many cores each stage may take."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch


@contextmanager
def cores_shared_between_stages() -> Iterator[None]:
    """The stages already run side by side, and a pool per library on top of them only spins."""
    torch_threads, opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
    share = min(4, max(1, cv2.getNumberOfCPUs() // 4))
    torch.set_num_threads(share)
    cv2.setNumThreads(share)
    try:
        yield
    finally:
        torch.set_num_threads(torch_threads)
        cv2.setNumThreads(opencv_threads)
