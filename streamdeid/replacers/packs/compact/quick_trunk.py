"""A frozen chain of `Conv` blocks and its gradient on a CPU, each as one call to ONNX Runtime.

On a face or two, torch takes over twice as long.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from streamdeid.replacers.packs.compact.layers import Conv
from streamdeid.replacers.packs.compact.onnx_graph import Graph


class QuickTrunk(nn.Module):
    """Its output is flat. Threads can share it."""

    def __init__(self, trunk: nn.Module) -> None:
        super().__init__()
        blocks, threads = [each for each in trunk.modules() if isinstance(each, Conv)], min(4, torch.get_num_threads())
        forwards, backwards = Graph(), Graph()
        self._forwards = forwards.session(_add_forwards(forwards, blocks), threads)
        self._backwards = backwards.session([_add_backwards(backwards, blocks)], threads)
        self._input, self._backward_inputs = forwards.inputs[0], backwards.inputs
        self._sum_of_weights = float(sum(weights.sum() for weights in trunk.parameters()))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = _Through.apply(pictures, self)
        # ONNX Runtime's ReLU can turn NaN into 0, and the likeness check must fail on NaN.
        return output.flatten(1) + (pictures.detach().sum(dim=(1, 2, 3))[:, None] + self._sum_of_weights) * 0

    def activations(self, pictures: np.ndarray) -> list[np.ndarray]:
        return list(self._forwards.run(None, {self._input: pictures}))

    def gradient(self, of_output: np.ndarray, activations: list[np.ndarray]) -> np.ndarray:
        inputs = dict(zip(self._backward_inputs, [of_output, *reversed(activations)], strict=True))
        return np.asarray(self._backwards.run(None, inputs)[0])


class _Through(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pictures: torch.Tensor, trunk: QuickTrunk) -> torch.Tensor:
        ctx.trunk, ctx.activations = trunk, trunk.activations(pictures.contiguous().numpy())
        return torch.from_numpy(ctx.activations[-1])

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return torch.from_numpy(ctx.trunk.gradient(gradient.contiguous().numpy(), ctx.activations)), None


def _add_forwards(graph: Graph, blocks: list[Conv]) -> list[str]:
    values = [graph.input()]
    for block in blocks:
        weights = (graph.constant(tensor.numpy()) for tensor in block.conv.parameters())
        convolved = graph.node("Conv", values[-1], *weights, **_layout(block))
        values.append(graph.node("Relu", graph.node("Add", convolved, values[-1]) if block.skip else convolved))
    return values[1:]


def _add_backwards(graph: Graph, blocks: list[Conv]) -> str:
    """Its inputs are the output's gradient, and then each block's activations, from the last."""
    gradient = graph.input()
    for block in reversed(blocks):
        passed = graph.node("Mul", gradient, graph.node("Sign", graph.input()))
        weight, layout = block.conv.weight.numpy(), _layout(block)
        if (stride := layout["strides"][0]) == 1:  # a transposed convolution too, in the form that runs fastest
            gradient = graph.node("Conv", passed, graph.constant(weight.swapaxes(0, 1)[..., ::-1, ::-1]), **layout)
        else:
            rim = [stride + 2 * layout["pads"][0] - weight.shape[-1]] * 2
            gradient = graph.node("ConvTranspose", passed, graph.constant(weight), **layout, output_padding=rim)
        if block.skip:
            gradient = graph.node("Add", gradient, passed)
    return gradient


def _layout(block: Conv) -> dict[str, list[int]]:
    return {"strides": list(block.conv.stride), "pads": [int(side) for side in block.conv.padding] * 2}
