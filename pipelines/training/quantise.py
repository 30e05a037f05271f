"""Write the int8 copy of the exported detector: `python -m pipelines.training.quantise`."""

import itertools
import logging
from collections.abc import Iterator

import cv2
import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, QuantType, quantize_static

from pipelines.training import data
from streamdeid.detection.embedded import EMBEDDED_FILE, INT8_FILE

CALIBRATION_SCENES, CALIBRATION_PX = 64, 256
MIDDLE_GREY = 115  # the network subtracts 0.45 of 255


class Scenes(CalibrationDataReader):
    def __init__(self) -> None:
        self._pictures: Iterator[tuple[np.ndarray, object]] = itertools.islice(data.scenes("train"), CALIBRATION_SCENES)

    def get_next(self) -> dict[str, np.ndarray] | None:
        for picture, _ in self._pictures:
            return {"rgb": cv2.resize(picture[:320, :320], (CALIBRATION_PX, CALIBRATION_PX))[None]}
        return None


def main() -> None:
    logging.disable(logging.WARNING)  # it advises a preparation that the export has already done
    nodes = onnx.load(EMBEDDED_FILE).graph.node
    centred = next(node.output[0] for node in nodes if node.op_type == "Sub")
    as_bytes = {"scale": np.array(1 / 255, np.float32), "zero_point": np.array(MIDDLE_GREY, np.uint8)}
    quantize_static(
        EMBEDDED_FILE,
        INT8_FILE,
        Scenes(),
        op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
        nodes_to_exclude=[node.name for node in nodes if "head" in node.name],  # one scale cannot suit all seven maps
        activation_type=QuantType.QUInt8,
        calibrate_method=CalibrationMethod.Percentile,  # finer steps than the extremes give, which dim faces need
        per_channel=True,
        reduce_range=True,  # AVX2 without VNNI adds pairs of products in 16 bits, which 8-bit weights would overflow
        extra_options={"TensorQuantOverrides": {centred: [as_bytes]}, "CalibPercentile": 99.999},
    )
    model = onnx.load(INT8_FILE)
    _feed_bytes_directly(model.graph, centred)
    onnx.save(onnx.utils.Extractor(model).extract_model(["rgb"], [out.name for out in model.graph.output]), INT8_FILE)


def _feed_bytes_directly(graph: onnx.GraphProto, centred: str) -> None:
    """The picture's bytes are already the first layer's quantised input, so the way through floats is left out."""
    transposed = next(node.output[0] for node in graph.node if node.input[:1] == ["rgb"])
    quantised = next(node.output[0] for node in graph.node if node.input[:1] == [centred])
    next(node for node in graph.node if node.input[:1] == [quantised]).input[0] = transposed


if __name__ == "__main__":
    main()
