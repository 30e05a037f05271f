"""Where tensors live, and how many cores each stage may take."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch

from streamdeid.errors import StreamdeidError


def choose_device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index, count = int(name.partition(":")[2] or 0), torch.cuda.device_count()
    if index >= count:
        found = f"only {count} CUDA devices" if count else "no CUDA device"
        raise StreamdeidError(f"device {name} was asked for, but PyTorch finds {found}; use --device cpu")
    return torch.device("cuda", index)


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
