"""Write trained networks into the package: `python -m pipelines.training.export detector mesh traits`."""

import argparse
import warnings

import numpy as np
import torch
from torch import nn

from pipelines.training import data, loop
from pipelines.training.train_detector import DetectorNetwork
from streamdeid.detection.embedded import EMBEDDED_FILE, OUTPUT_STRIDES
from streamdeid.packs.compact.layers import freeze
from streamdeid.packs.compact.networks import MeshNetwork, TraitNetwork

TORCH_NETWORKS = {"mesh": MeshNetwork, "traits": TraitNetwork}


class ShippedDetector(nn.Module):
    """Takes 1 x H x W x 3 bytes, with sides that are multiples of 32, and gives scores in place of logits."""

    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: torch.Tensor) -> list[torch.Tensor]:
        levels = self.network(rgb.permute(0, 3, 1, 2).float() / 255)
        return [torch.cat([level[:, :1].sigmoid(), level[:, 1:]], dim=1) for level in levels]


def export_detector() -> None:
    loop.restore("detector", network := DetectorNetwork())
    freeze(network)
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in OUTPUT_STRIDES}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # The newer exporter writes the paths of the source files into the model.
        torch.onnx.export(
            ShippedDetector(network).eval(),
            (torch.zeros(1, 64, 64, 3, dtype=torch.uint8),),
            EMBEDDED_FILE,
            input_names=["rgb"],
            output_names=list(OUTPUT_STRIDES),
            dynamic_axes={"rgb": {1: "height", 2: "width"}, **axes},
            opset_version=17,
            dynamo=False,
        )


def export_torch(name: str) -> None:
    loop.restore(name, network := TORCH_NETWORKS[name]())
    arrays = {key: (value.half() if value.ndim > 1 else value).numpy() for key, value in network.state_dict().items()}
    np.savez_compressed(data.WEIGHTS / f"{name}.npz", allow_pickle=False, **arrays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="+", choices=["detector", *TORCH_NETWORKS])
    for name in parser.parse_args().networks:
        export_detector() if name == "detector" else export_torch(name)
