"""Use 16-bit arithmetic where it is faster."""

import torch


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on GPUs that have it in hardware. It has float32's range, so gradients need no scaling."""
    has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    return torch.bfloat16 if has_bfloat16 else torch.float32
