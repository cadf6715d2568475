"""A graph under construction."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from treerules.export.onnx.messages import attribute, pb, tensor

ML = "ai.onnx.ml"


class Graph:
    """Nodes and constants, under names that no column has."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.nodes: list[pb.NodeProto] = []
        self.constants: list[pb.TensorProto] = []
        self._prefix = "treerules/"
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"

    def add(
        self,
        operator: str,
        *inputs: str | NDArray[Any],
        output: str = "",
        domain: str = "",
        label: str = "",
        **attributes: Any,
    ) -> str:
        """Add a node, whose inputs are names or constant arrays, and give the name of its output."""
        name = f"{self._prefix}{label or operator}_{len(self.nodes)}"
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        node = pb.NodeProto(op_type=operator, domain=domain, name=name, input=names, output=[output or name])
        node.attribute.extend(attribute(*pair) for pair in attributes.items())
        self.nodes.append(node)
        return output or name

    def _constant(self, array: NDArray[Any]) -> str:
        self.constants.append(tensor(array, f"{self._prefix}table_{len(self.constants)}"))
        return self.constants[-1].name
