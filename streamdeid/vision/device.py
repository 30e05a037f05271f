"""Where tensors live."""

import ctypes
import sys
from typing import TYPE_CHECKING

from streamdeid.errors import StreamdeidError

if TYPE_CHECKING:
    import torch


def usable_gpus() -> int:
    """PyTorch's own count includes devices that CUDA cannot start, as with too old a driver."""
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def choose_device(name: str) -> "torch.device":
    import torch

    if name == "cpu" or (name == "auto" and not usable_gpus()):
        return torch.device("cpu")
    index, count = int(name.partition(":")[2] or 0), usable_gpus()
    if index >= count:
        found = f"only {count} CUDA devices" if count else "no CUDA device that it can use"
        raise StreamdeidError(f"device {name} was asked for, but PyTorch finds {found}; use --device cpu")
    return torch.device("cuda", index)


def cuda_index(name: str) -> int | None:
    """That of `choose_device`. Without NVIDIA's driver it does not import torch, which the mask modes do not need."""
    if name == "cpu" or (name == "auto" and "torch" not in sys.modules and not _has_driver()):
        return None
    return choose_device(name).index


def _has_driver() -> bool:
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return False
