"""Write a trained network as an ONNX file."""

import warnings
from pathlib import Path

import torch
from torch import nn

from streamdeid.replacers.packs.compact.layers import freeze


def write_onnx(
    model: nn.Module, side_px: int, path: Path, axes: dict[str, dict[int, str]], *, grey: bool = False
) -> None:
    """`axes` names the input, then the outputs. The input is RGB bytes, or one channel of floats."""
    freeze(model)
    example = torch.zeros(1, 1, side_px, side_px) if grey else torch.zeros(1, side_px, side_px, 3, dtype=torch.uint8)
    names = list(axes)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        warnings.filterwarnings("ignore", "Constant folding")  # of a padding's sizes, which ONNX Runtime folds
        # The newer exporter writes the paths of the source files into the model.
        torch.onnx.export(
            model,
            (example,),
            path,
            input_names=names[:1],
            output_names=names[1:],
            dynamic_axes=axes,
            dynamo=False,
            opset_version=17,
        )
