"""Write the trained people detector into the package, in float32 and in int8."""

import numpy as np
import torch
from torch import nn

from pipelines.training import loop
from pipelines.training.onnx_export import write_onnx
from pipelines.training.people.network import PeopleNetwork
from pipelines.training.people.samples import Sampler, as_surveillance, load
from pipelines.training.people.train import Student
from pipelines.training.quantise import quantise_detector
from streamdeid.vision.people.detectors.embedded import FLOAT_FILE, INT8_FILE, OUTPUT_STRIDES

CALIBRATION_PICTURES = 48


class ShippedPeopleDetector(nn.Module):
    """Takes 1 x H x W x 3 bytes, with sides that are multiples of 32."""

    def __init__(self, network: PeopleNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: torch.Tensor) -> list[torch.Tensor]:
        return self.network(rgb.permute(0, 3, 1, 2).float() / 255)


def main() -> None:
    loop.restore("people", student := Student())
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in OUTPUT_STRIDES}
    FLOAT_FILE.parent.mkdir(exist_ok=True)
    write_onnx(ShippedPeopleDetector(student.detector), 64, FLOAT_FILE, {"rgb": {1: "height", 2: "width"}, **axes})
    sampler, random = Sampler(load(held_out=True)), np.random.default_rng(0)
    pictures = (as_surveillance(sampler.mosaic(random).picture, random) for _ in range(CALIBRATION_PICTURES))
    quantise_detector(FLOAT_FILE, INT8_FILE, pictures)


if __name__ == "__main__":
    main()
