"""Rewrite the int8 people detector so that it computes chosen cells only, and remembers all the others.

`streamdeid/vision/people/cell_network.py` runs the result. The weights stay as they are. A
convolution becomes one of 1 x 1 over a list of cells, each with its neighbours gathered into its channels.
"""

import itertools
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from streamdeid.vision.people.cell_network import CELLS, RENEWED, STRIDES, TABLE

_PIXELS = 4  # along a row, gathered as one: fewer and longer copies


def write_by_cell(source: Path, target: Path) -> None:
    model = onnx.load(source)
    _Rewriter(model.graph).rewrite()
    graph = model.graph
    ends = ([value.name for value in values] for values in (graph.input, graph.output))
    onnx.save(onnx.utils.Extractor(model).extract_model(*ends), target)


class _Rewriter:
    """Between the layers, a map of 1 x C x H x W becomes a list of 1 x C x 1 x N."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph, self._nodes = graph, list(graph.node)
        self._makers = {node.output[0]: node for node in self._nodes}
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._strides = {graph.input[0].name: 1}  # by tensor
        self._tables: dict[str, str] = {}  # by the list that is written into it
        self._indices: dict[tuple[int, int], str] = {}
        self._places: dict[int, str] = {}
        self._numbers = itertools.count()

    def rewrite(self) -> None:
        graph = self._graph
        del graph.node[:], graph.value_info[:]
        graph.input.extend(helper.make_tensor_value_info(f"{CELLS}{n}", TensorProto.INT64, [None, 2]) for n in STRIDES)
        for node in self._nodes:
            stride = self._strides.get(node.input[0], 0) if node.input else 0
            if node.op_type == "Conv":
                stride = self._convolve(node, stride)
            elif node.op_type == "Resize":
                stride //= 2
                self._gather_before(node, 2 * stride, stride)
                graph.node.append(helper.make_node("Identity", node.input[:1], node.output))
            else:
                graph.node.append(node)
            self._strides[node.output[0]] = stride

    def _convolve(self, node: onnx.NodeProto, from_stride: int) -> int:
        (step, _), (side, _) = (helper.get_node_attr_value(node, name) for name in ("strides", "kernel_shape"))
        stride = from_stride * step
        if side > 1:
            self._gather_before(node, from_stride, stride)
            tensor = self._constants[self._makers[node.input[1]].input[0]]
            weights = numpy_helper.to_array(tensor).transpose(0, 2, 3, 1)
            if from_stride == 1:
                weights = np.pad(weights, [(0, 0), (0, 0), (0, -side % _PIXELS), (0, 0)])
            tensor.CopyFrom(numpy_helper.from_array(weights.reshape(len(weights), -1, 1, 1), tensor.name))
        if "head" in node.name:
            self._write_whole(node, stride)
        else:
            self._graph.node.append(helper.make_node("Conv", node.input, node.output))
        return stride

    def _write_whole(self, head: onnx.NodeProto, stride: int) -> None:
        """The network's answers are maps again."""
        channels = self._constants[head.input[1]].dims[0]
        table = self._table(self._add("Conv", *head.input), stride, channels, TensorProto.FLOAT)
        inside = self._add("Slice", table, [1, 1], [-1, -1], [0, 1])
        maps = self._add("Transpose", inside, perm=[2, 0, 1])
        self._graph.node.append(helper.make_node("Unsqueeze", [maps, self._constant([0])], head.output))

    def _gather_before(self, node: onnx.NodeProto, from_stride: int, stride: int) -> None:
        """Feed the node what each of its cells needs of the layer before. That is gathered while it is still bytes."""
        listed, *scaling = self._makers[node.input[0]].input
        if from_stride == 1:
            grey = self._constant(numpy_helper.to_array(self._constants[scaling[1]]))
            padded = self._add("Pad", self._graph.input[0].name, [0, 1, 1, 0, 0, 1, _PIXELS - 1, 0], grey)
            channels = 3 * _PIXELS
            table = self._add("Squeeze", self._add("Reshape", padded, [1, 0, -1, channels]), [0])
        else:
            assert not numpy_helper.to_array(self._constants[scaling[1]]), "a table's border must stand for zero"
            channels = self._channels(listed)
            table = self._table(listed, from_stride, channels, TensorProto.UINT8)
        rows = self._add("Reshape", table, [-1, channels])
        gathered = self._add("Gather", rows, self._index(table, from_stride, stride))
        as_list = self._add("Transpose", self._add("Reshape", gathered, [1, 1, 0, -1]), perm=[0, 3, 1, 2])
        node.input[0] = self._add("DequantizeLinear", as_list, *scaling)

    def _index(self, table: str, from_stride: int, stride: int) -> str:
        """1 x 1 x N x neighbours: places in the flattened table, which has a border."""
        if (from_stride, stride) not in self._indices:
            cells = self._add("Cast", f"{CELLS}{stride}", to=TensorProto.DOUBLE)  # ONNX Runtime is slow with integers
            if from_stride == 1:
                steps, around = (stride, 1), list(np.ndindex(stride + 2, 2))
            elif from_stride > stride:
                cells, steps, around = self._add("Floor", self._add("Mul", cells, 0.5)), (1, 1), [(1, 1)]
            else:
                steps, around = (stride // from_stride,) * 2, list(np.ndindex(3, 3))
            width = self._add("Cast", self._add("Shape", table, start=1, end=2), to=TensorProto.DOUBLE)
            flat = self._add("Concat", width, [1.0], axis=0)
            factors = self._add("Mul", self._add("Unsqueeze", flat, [1]), np.outer(steps, np.ones(len(around))))
            places = self._add("Gemm", cells, factors, self._add("MatMul", np.array(around, float), flat))
            whole = self._add("Cast", places, to=TensorProto.INT32)
            self._indices[from_stride, stride] = self._add("Unsqueeze", whole, [0, 1])
        return self._indices[from_stride, stride]

    def _table(self, listed: str, stride: int, channels: int, kind: int) -> str:
        if listed not in self._tables:
            name, shape = f"{TABLE}{len(self._tables)}_{stride}", [None, None, channels]
            values = self._add("Reshape", self._add("Transpose", listed, perm=[0, 2, 3, 1]), [-1, channels])
            if stride not in self._places:
                self._places[stride] = self._add("Add", f"{CELLS}{stride}", [1])
            places = self._places[stride]
            self._graph.node.append(helper.make_node("ScatterND", [name, places, values], [RENEWED + name]))
            self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
            self._graph.output.append(helper.make_tensor_value_info(RENEWED + name, kind, shape))
            self._tables[listed] = RENEWED + name
        return self._tables[listed]

    def _channels(self, tensor: str) -> int:
        while (node := self._makers[tensor]).op_type != "Conv":
            tensor = node.input[0]
        return int(self._constants[self._makers[node.input[1]].input[0]].dims[0])

    def _add(self, operation: str, *inputs: object, **attributes: object) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{operation}_{next(self._numbers)}"
        self._graph.node.append(helper.make_node(operation, names, [output], **attributes))  # type: ignore[arg-type]
        return output

    def _constant(self, values: object) -> str:
        self._graph.initializer.append(numpy_helper.from_array(np.array(values), f"constant_{next(self._numbers)}"))
        return str(self._graph.initializer[-1].name)
