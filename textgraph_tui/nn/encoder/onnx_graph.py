"""Reading an ONNX graph that cannot be trusted.

ONNX lets a graph name files to read, and operators that load libraries. So a graph is parsed by a
schema that lacks every field for those, and ONNX Runtime gets only what that schema kept. It is
also far quicker than importing `onnx`.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

# The part of onnx.proto that an encoder needs: each field's number and type. A * repeats it.
_TENSOR = {
    "dims": (1, "*int64"),
    "data_type": (2, "int32"),
    "name": (8, "string"),
    "raw_data": (9, "bytes"),
}
_SCHEMA = {
    "Model": {"ir_version": (1, "int64"), "graph": (7, "Graph"), "opset_import": (8, "*Opset")},
    "Opset": {"domain": (1, "string"), "version": (2, "int64")},
    "Graph": {
        "node": (1, "*Node"),
        "name": (2, "string"),
        "initializer": (5, "*Initializer"),
        "input": (11, "*Value"),
        "output": (12, "*Value"),
    },
    "Node": {
        "input": (1, "*string"),
        "output": (2, "*string"),
        "op_type": (4, "string"),
        "attribute": (5, "*Attribute"),
        "domain": (7, "string"),
    },
    "Attribute": {
        "name": (1, "string"),
        "f": (2, "float"),
        "i": (3, "int64"),
        "s": (4, "bytes"),
        "t": (5, "Tensor"),
        "floats": (7, "*float"),
        "ints": (8, "*int64"),
        "type": (20, "int32"),
    },
    "Tensor": _TENSOR,
    # Only `for_runtime` may set these two.
    "Initializer": _TENSOR | {"external_data": (13, "*Entry"), "data_location": (14, "int32")},
    "Entry": {"key": (1, "string"), "value": (2, "string")},
    "Value": {"name": (1, "string"), "type": (2, "Type")},
    "Type": {"tensor_type": (1, "TensorType")},
    "TensorType": {"elem_type": (1, "int32"), "shape": (2, "Shape")},
    "Shape": {"dim": (1, "*Dimension")},
    "Dimension": {"dim_value": (1, "int64"), "dim_param": (2, "string")},
}
# The one operator from outside the standard, as its domain and name.
INTEGER_PRODUCT = "com.microsoft", "MatMulIntegerToFloat"
_EXTERNAL = 1


def stripped(content: bytes) -> bytes:
    """The graph without any other field. The exporter's notes name folders of this machine."""
    model = _model_class().FromString(content)
    model.DiscardUnknownFields()
    return bytes(model.SerializeToString())


def for_runtime(content: bytes) -> tuple[bytes, list[str]]:
    """The graph for ONNX Runtime, and the names of the weights that it must be handed.

    Those are the initialisers that have no data.

    Raises:
        ValueError: The graph has something that no exported encoder has.
    """
    model = _model_class().FromString(content)
    size, initializers = model.ByteSize(), model.graph.initializer
    model.DiscardUnknownFields()
    if model.ByteSize() != size or any(x.external_data or x.data_location for x in initializers):
        raise ValueError("it has a subgraph, a function or a reference to a file")
    for node in model.graph.node:
        if node.domain and (node.domain, node.op_type) != INTEGER_PRODUCT:
            raise ValueError("it has an operator from outside the standard")
    if len({each.name for each in initializers}) < len(initializers):
        raise ValueError("two of its weights have one name")
    weights = [each for each in initializers if not each.HasField("raw_data")]
    for each in weights:
        each.data_location = _EXTERNAL
        each.external_data.add(key="location", value="in-memory")
    return model.SerializeToString(), [each.name for each in weights]


@cache
def _model_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="textgraph.proto", package="textgraph")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind.startswith("*") else field.LABEL_OPTIONAL
            if (kind := kind.removeprefix("*")) in _SCHEMA:
                field.type, field.type_name = field.TYPE_MESSAGE, f".textgraph.{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file])["textgraph.Model"]
