"""Write the exported detector's int8 copy, `python -m pipelines.training.quantise`, and the gate's for `export`."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, QuantType, quantize_static

from pipelines.training import data
from streamdeid.vision.faces.detectors.embedded import EMBEDDED_FILE, INT8_FILE
from streamdeid.vision.faces.gate import GATE_FILE
from streamdeid.vision.pyramid import halved

CALIBRATION_SCENES, CALIBRATION_PX = 64, 256
MIDDLE_GREY = 115  # the network subtracts 0.45 of 255


class Scenes(CalibrationDataReader):
    def __init__(self, inputs: Iterator[dict[str, np.ndarray]]) -> None:
        self._inputs = inputs

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def _face_scenes() -> Iterator[np.ndarray]:
    for picture, _ in itertools.islice(data.scenes("train"), CALIBRATION_SCENES):
        yield cv2.resize(picture[:320, :320], (CALIBRATION_PX, CALIBRATION_PX))


def _quantise(source: Path, target: Path, scenes: Scenes, *, overrides: dict[str, Any], **nodes: list[str]) -> None:
    logging.disable(logging.WARNING)  # it advises a preparation that the export has already done
    quantize_static(
        source,
        target,
        scenes,
        op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
        activation_type=QuantType.QUInt8,
        calibrate_method=CalibrationMethod.Percentile,  # finer steps than the extremes give, which dim faces need
        per_channel=True,
        reduce_range=True,  # AVX2 without VNNI adds pairs of products in 16 bits, which 8-bit weights would overflow
        extra_options={"TensorQuantOverrides": overrides, "CalibPercentile": 99.999},
        **nodes,
    )


def quantise_gate(exported: Path) -> None:
    """Only the trunk: before it, contrast has not been taken out, and darkness needs finer steps than bytes have."""
    greys = (halved(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) for rgb in _face_scenes())
    scenes = Scenes({"grey": grey.astype(np.float32)[None, None]} for grey in greys)
    trunk = [node.name for node in onnx.load(exported).graph.node if "trunk" in node.name]
    _quantise(exported, GATE_FILE, scenes, overrides={}, nodes_to_quantize=trunk)


def quantise_detector(source: Path, target: Path, pictures: Iterator[np.ndarray]) -> None:
    nodes = onnx.load(source).graph.node
    centred = next(node.output[0] for node in nodes if node.op_type == "Sub")
    as_bytes = {"scale": np.array(1 / 255, np.float32), "zero_point": np.array(MIDDLE_GREY, np.uint8)}
    heads = [node.name for node in nodes if "head" in node.name]  # one scale cannot suit all their maps
    scenes = Scenes({"rgb": rgb[None]} for rgb in pictures)
    _quantise(source, target, scenes, overrides={centred: [as_bytes]}, nodes_to_exclude=heads)
    model = onnx.load(target)
    _feed_bytes_directly(model.graph, centred)
    onnx.save(onnx.utils.Extractor(model).extract_model(["rgb"], [out.name for out in model.graph.output]), target)


def _feed_bytes_directly(graph: onnx.GraphProto, centred: str) -> None:
    """The picture's bytes are already the first layer's quantised input, so the way through floats is left out."""
    transposed = next(node.output[0] for node in graph.node if node.input[:1] == ["rgb"])
    quantised = next(node.output[0] for node in graph.node if node.input[:1] == [centred])
    next(node for node in graph.node if node.input[:1] == [quantised]).input[0] = transposed


if __name__ == "__main__":
    quantise_detector(EMBEDDED_FILE, INT8_FILE, _face_scenes())
