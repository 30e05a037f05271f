"""Write trained networks into the package: `python -m pipelines.training.export NETWORK...`."""

import argparse

import numpy as np
import torch
from torch import nn

from pipelines.training import data, loop
from pipelines.training.mesh_network import MeshNetwork
from pipelines.training.onnx_export import write_onnx
from pipelines.training.quantise import quantise_gate
from pipelines.training.train_detector import DetectorNetwork
from pipelines.training.train_gate import GateNetwork
from pipelines.training.train_refiner import Pair
from pipelines.training.train_traits import Student
from pipelines.training.train_verifier import VerifierNetwork
from streamdeid.vision.faces.detectors.embedded import (
    EMBEDDED_FILE,
    OUTPUT_STRIDES,
    VERIFIER_FILE,
    VERIFIER_OUTPUTS,
    VERIFIER_PX,
)
from streamdeid.vision.mesh.fitting import MESH_OUTPUTS, MESH_PX


class ShippedDetector(nn.Module):
    """Takes 1 x H x W x 3 bytes, with sides that are multiples of 32, and gives scores in place of logits."""

    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: torch.Tensor) -> list[torch.Tensor]:
        levels = self.network(rgb.permute(0, 3, 1, 2).float() / 255)
        return [torch.cat([level[:, :1].sigmoid(), level[:, 1:]], dim=1) for level in levels]


class ShippedVerifier(nn.Module):
    """Takes N x side x side x 3 bytes, and gives the chance that each is a face, and its corrected box."""

    def __init__(self, network: VerifierNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        answers = self.network(rgb.permute(0, 3, 1, 2).float() / 255)
        centre, half = answers[:, 1:3], answers[:, 3:].exp() / 2
        return answers[:, 0].sigmoid(), torch.cat([centre - half, centre + half], dim=1)


class ShippedMesh(nn.Module):
    """Takes N x side x side x 3 bytes."""

    def __init__(self, network: MeshNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.network(rgb.permute(0, 3, 1, 2).float() / 255))


def export_detector() -> None:
    loop.restore("detector", network := DetectorNetwork())
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in OUTPUT_STRIDES}
    write_onnx(ShippedDetector(network), 64, EMBEDDED_FILE, {"rgb": {1: "height", 2: "width"}, **axes})


def export_verifier() -> None:
    loop.restore("verifier", network := VerifierNetwork())
    axes = {name: {0: "faces"} for name in ("rgb", *VERIFIER_OUTPUTS)}
    write_onnx(ShippedVerifier(network), VERIFIER_PX, VERIFIER_FILE, axes)


def export_gate() -> None:
    loop.restore("gate", network := GateNetwork())
    axes = {"grey": {2: "height", 3: "width"}, "logits": {2: "rows", 3: "columns"}}
    write_onnx(network, 64, exported := data.WORK / "gate.onnx", axes, grey=True)
    quantise_gate(exported)


def export_mesh() -> None:
    loop.restore("mesh", network := MeshNetwork())
    axes = {name: {0: "faces"} for name in ("rgb", *MESH_OUTPUTS)}
    write_onnx(ShippedMesh(network), MESH_PX, data.WEIGHTS / "mesh.onnx", axes)


def write_arrays(state: dict[str, torch.Tensor], name: str) -> None:
    arrays = {key: (value.half() if value.ndim > 1 else value).numpy() for key, value in state.items()}
    np.savez_compressed(data.WEIGHTS / name, allow_pickle=False, **arrays)


def export_traits() -> None:
    loop.restore("traits", network := Student())
    write_arrays({key: value for key, value in network.state_dict().items() if "hints" not in key}, "traits.npz")


def export_refiner() -> None:
    loop.restore("refiner", pair := Pair())
    write_arrays(pair.refiner.state_dict(), "refiner.npz")


if __name__ == "__main__":
    exports = {
        "detector": export_detector,
        "verifier": export_verifier,
        "gate": export_gate,
        "mesh": export_mesh,
        "traits": export_traits,
        "refiner": export_refiner,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="+", choices=exports)
    for name in parser.parse_args().networks:
        exports[name]()
