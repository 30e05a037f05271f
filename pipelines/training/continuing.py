"""Go on training from an exported network, whose batch norms were folded into its convolutions."""

from functools import partial
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import nn

from streamdeid.replacers.packs.compact.layers import Conv


@torch.no_grad()
def continue_from(path: Path, network: nn.Module, pictures: torch.Tensor) -> None:
    """The batch norms are set so that they change nothing on `pictures`. Layers that the file lacks start afresh."""
    exported = {
        tensor.name.removeprefix("network."): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load(path).graph.initializer
    }
    for name, parameter in network.named_parameters():
        if (weight := exported.get(name)) is not None and weight.shape == parameter.shape:
            parameter.copy_(weight)
        elif weight is not None:  # an output layer that has grown: its new inputs count for nothing at first
            parameter.zero_()[(slice(None), *map(slice, weight.shape[1:]))] = weight
    hooks = []
    for name, block in network.named_modules():
        if isinstance(block, Conv) and (bias := exported.get(f"{name}.conv.bias")) is not None:
            lengths = block.conv.weight.flatten(1).norm(dim=1) + 1e-8
            block.conv.weight /= lengths[:, None, None, None]  # Muon's steps suit filters of about unit length
            hooks.append(block.norm.register_forward_pre_hook(partial(_unfold, lengths, bias)))
    network.train()(pictures)
    for hook in hooks:
        hook.remove()


def _unfold(lengths: torch.Tensor, bias: torch.Tensor, norm: nn.BatchNorm2d, inputs: tuple[torch.Tensor]) -> None:
    variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3), correction=0)
    norm.weight.copy_(lengths * (variance + norm.eps).sqrt())
    norm.bias.copy_(lengths * mean + bias)
