"""The onnx package's protocol buffers, and the few ways of filling them that a graph needs.

They are loaded without the rest of the package, which spends a second registering 8-bit floats with NumPy.
Protobuf keeps one class for each message, so these are the very classes that `import onnx` gives.
"""

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as pb
else:
    _spec = PathFinder.find_spec("onnx.onnx_ml_pb2", find_spec("onnx").submodule_search_locations)
    pb = module_from_spec(_spec)
    _spec.loader.exec_module(pb)

__all__ = ["attribute", "element_type", "pb", "tensor", "value_info"]

_TYPES = {
    "f": pb.TensorProto.DOUBLE,
    "i": pb.TensorProto.INT64,
    "b": pb.TensorProto.BOOL,
    "O": pb.TensorProto.STRING,
}


def element_type(array: NDArray[Any]) -> int:
    return _TYPES[array.dtype.kind]


def tensor(array: NDArray[Any], name: str = "") -> pb.TensorProto:
    made = pb.TensorProto(name=name, dims=array.shape, data_type=element_type(array))
    if array.dtype == object:
        made.string_data.extend(text.encode() for text in array.ravel())
    else:
        made.raw_data = array.astype({"f": "<f8", "i": "<i8", "b": "?"}[array.dtype.kind]).tobytes()
    return made


def value_info(name: str, elements: int, *width: int) -> pb.ValueInfoProto:
    """An input or output with any number of rows."""
    made = pb.ValueInfoProto(name=name)
    made.type.tensor_type.elem_type = elements
    made.type.tensor_type.shape.dim.add(dim_param="N")
    for size in width:
        made.type.tensor_type.shape.dim.add(dim_value=size)
    return made


def attribute(name: str, value: Any) -> pb.AttributeProto:
    """From an int, a text, an array, or a list of ints, floats or bytes that is not empty."""
    kinds = pb.AttributeProto
    if isinstance(value, np.ndarray):
        return kinds(name=name, type=kinds.TENSOR, t=tensor(value))
    if isinstance(value, str):
        return kinds(name=name, type=kinds.STRING, s=value.encode())
    if isinstance(value, int):
        return kinds(name=name, type=kinds.INT, i=value)
    if isinstance(value[0], bytes):
        return kinds(name=name, type=kinds.STRINGS, strings=value)
    if isinstance(value[0], float):
        return kinds(name=name, type=kinds.FLOATS, floats=value)
    return kinds(name=name, type=kinds.INTS, ints=list(map(int, value)))
