"""Put a small ONNX graph together in memory. The `onnx` package would, but takes over a second to import."""

from collections.abc import Sequence

import numpy as np
import onnxruntime

# The numbers below are those of the fields in onnx.proto.
_FLOAT, _INTS = 1, 7
_IR_VERSION, _OPSET = 8, 17


class Graph:
    """Every value is float32, and is known by the name that the method which made it returns."""

    def __init__(self) -> None:
        self._fields: list[bytes] = []
        self.inputs: list[str] = []

    def input(self) -> str:
        self.inputs.append(name := self._new_name())
        self._fields.append(_field(11, _value_info(name)))
        return name

    def constant(self, values: np.ndarray) -> str:
        name, dims = self._new_name(), b"".join(_field(1, side) for side in values.shape)
        data_type, raw_data = _field(2, _FLOAT), _field(9, values.astype("<f4", copy=False).tobytes())
        self._fields.append(_field(5, dims + data_type + _field(8, name) + raw_data))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Sequence[int]) -> str:
        output = self._new_name()
        fields = [*(_field(1, name) for name in inputs), _field(2, output), _field(4, operator)]
        for name, values in attributes.items():
            ints, kind = b"".join(_field(8, value) for value in values), _field(20, _INTS)
            fields.append(_field(5, _field(1, name) + ints + kind))
        self._fields.append(_field(1, b"".join(fields)))
        return output

    def session(self, outputs: Sequence[str], threads: int) -> onnxruntime.InferenceSession:
        graph = _field(7, b"".join([*self._fields, *(_field(12, _value_info(name)) for name in outputs)]))
        ir_version, opset_import = _field(1, _IR_VERSION), _field(8, _field(2, _OPSET))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False  # they would hold the largest batch's memory
        return onnxruntime.InferenceSession(ir_version + opset_import + graph, options, ["CPUExecutionProvider"])

    def _new_name(self) -> str:
        return f"value{len(self._fields)}"


def _value_info(name: str) -> bytes:
    tensor_type = _field(1, _field(1, _FLOAT))
    return _field(1, name) + _field(2, tensor_type)


def _field(number: int, value: int | str | bytes) -> bytes:
    """In protobuf's encoding."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
