"""Tiny ONNX files with the shapes of real detectors."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIDE_PX, CELLS = 64, 8 * 8 + 4 * 4 + 2 * 2


def write_yolo(path, rows=None, input_shape=(1, 3, SIDE_PX, SIDE_PX)):
    """It gives `rows` times the first value of its input over 255, so only a full first channel shows them."""
    rows = one_person() if rows is None else rows
    constants = {"rows": rows[None].astype(np.float32) / 255, "flat": np.array([-1]), "first": np.array(0)}
    nodes = [
        helper.make_node("Reshape", ["images", "flat"], ["values"]),
        helper.make_node("Gather", ["values", "first"], ["value"]),
        helper.make_node("Mul", ["rows", "value"], ["output"]),
    ]
    ends = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("images", input_shape), ("output", None))
    )
    graph = helper.make_graph(nodes, "yolo", *ends, [numpy_helper.from_array(v, k) for k, v in constants.items()])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def one_person():
    """From (16, 8) to (32, 56), in the second cell of the third row at stride 16; and a car."""
    rows = np.zeros((CELLS, 85))
    rows[64 + 2 * 4 + 1, :6] = 0.5, 0, 0, np.log(3), 0.9, 1
    rows[3, [4, 7]] = 1
    return rows
