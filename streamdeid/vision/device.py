"""Where tensors live."""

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
