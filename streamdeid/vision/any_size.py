"""Free an ONNX model from the picture size or batch size that it declares, where none of its layers needs that."""

from typing import Any

# The few fields of onnx.proto that lead to a declared size: name, number, message type. Protobuf carries the rest
# through unread. The `onnx` package would do this too, but importing it takes 1.3 s of processor time (onnx 1.24,
# nearly all in ml_dtypes), against 0.02 s for protobuf and 2 s for torch. Every run with YuNet would pay that.
_SCHEMA = {
    "Model": [("graph", 7, "Graph")],
    "Graph": [("input", 11, "Value"), ("output", 12, "Value"), ("value_info", 13, "Value")],
    "Value": [("type", 2, "Type")],
    "Type": [("tensor_type", 1, "Tensor")],
    "Tensor": [("shape", 2, "Shape")],
    "Shape": [("dim", 1, "Dimension")],
    "Dimension": [],
}
_REPEATED = {"input", "output", "value_info", "dim"}


def for_any_size(serialised: bytes) -> bytes:
    """The model's first input must be N x C x H x W."""
    return _without_sides(serialised, slice(2, None))


def for_any_batch(serialised: bytes) -> bytes:
    return _without_sides(serialised, slice(1))


def _without_sides(serialised: bytes, sides: slice) -> bytes:
    model = _model_class().FromString(serialised)
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    for side in model.graph.input[0].type.tensor_type.shape.dim[sides]:
        side.Clear()
    return bytes(model.SerializeToString())


def _model_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory  # only YuNet and a GPU need it

    file, kinds = descriptor_pb2.FileDescriptorProto(name="sizes.proto"), descriptor_pb2.FieldDescriptorProto
    for message, fields in _SCHEMA.items():
        added = file.message_type.add(name=message)
        for name, number, holds in fields:
            label = kinds.LABEL_REPEATED if name in _REPEATED else kinds.LABEL_OPTIONAL
            added.field.add(name=name, number=number, label=label, type=kinds.TYPE_MESSAGE, type_name=f".{holds}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
