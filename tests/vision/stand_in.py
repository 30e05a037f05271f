"""A recogniser small enough to build in a test: the band-passed pixels of the inner face."""

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_network(path, nodes, weights, side_px=112):
    graph = helper.make_graph(
        nodes,
        "stand-in",
        [helper.make_tensor_value_info("any_name", TensorProto.FLOAT, [1, 3, side_px, side_px])],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def write_recogniser(path, gain=1.0, side_px=112):
    narrow, wide = (cv2.getGaussianKernel(15, sigma) for sigma in (1.5, 3.0))
    kernel = np.broadcast_to(gain * (narrow @ narrow.T - wide @ wide.T), (1, 3, 15, 15)).astype(np.float32)
    nodes = [
        helper.make_node("Slice", ["any_name", "starts", "ends", "axes"], ["inner"]),
        helper.make_node("Conv", ["inner", "kernel"], ["band"], strides=[3, 3]),
        helper.make_node("Flatten", ["band"], ["out"]),
    ]
    limits = {"starts": np.array([34, 22]), "ends": np.array([106, 90]), "axes": np.array([2, 3])}
    return write_network(path, nodes, {"kernel": kernel, **limits}, side_px)


def write_colour_meter(path):
    """Its output is the mean of each input channel, which shows the range and order it was given."""
    return write_network(path, [helper.make_node("GlobalAveragePool", ["any_name"], ["out"])], {})
