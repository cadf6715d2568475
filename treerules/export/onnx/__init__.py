"""A model as an ONNX graph.

The tree operator gives only a rule's place in constant tables, which hold everything else: its own
outputs are 32-bit floats, and its classifier form returns wrong labels for some two-class models.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.errors import TreerulesError
from treerules.export.checksums import ONNX, blank_seal
from treerules.export.onnx.feed import input_columns, matrix_name
from treerules.export.onnx.messages import attribute, element_type, pb, tensor, value_info
from treerules.export.onnx.trees import Ensemble, TreeInput
from treerules.export.rule_text import to_rules
from treerules.model.core import RuleModel
from treerules.model.schema import Cleaning, Column, Kind
from treerules.model.values import MISSING_WORDS, OTHER_SPACES, coded_values, spellings

_ML = "ai.onnx.ml"
# Version 4 is the first to look up doubles, and the last with TreeEnsembleRegressor.
_OPSETS = {"": 17, _ML: 4}
_PATTERN_OPSET, _IR_VERSION = 20, 9


def to_onnx(model: RuleModel, *, matrix: bool = False, all_columns: bool = False) -> pb.ModelProto:
    """The graph, with an input of shape [N, 1] for each column that the rules use.

    Args:
        matrix: Take one input of shape [N, columns] instead, with every column of the schema in order.
        all_columns: Give every column of the schema an input, used or not.
    """
    fed = input_columns(model, matrix=matrix, all_columns=all_columns)
    graph = _Graph([column.name for column in model.schema.columns])
    if matrix:
        inputs = [value_info(matrix_name(model), pb.TensorProto.DOUBLE, len(fed))]
    else:
        types = [
            pb.TensorProto.STRING if column.kind is Kind.TEXT else pb.TensorProto.DOUBLE for column in fed
        ]
        inputs = [value_info(column.name, kind, 1) for column, kind in zip(fed, types, strict=True)]

    # A tree's rule numbers serve as places in the tables, which saves looking them up.
    places = model.numbers if model.tree else np.arange(len(model.numbers))
    tested = model.inputs or fed[:1]
    if matrix and all(column.kind.is_ordered and not coded_values(column) for column in tested):
        ensemble, features = Ensemble(model, fed, places.tolist()), inputs[0].name
    else:
        ensemble = Ensemble(model, tested, places.tolist())
        positions = model.schema.positions
        sources = {
            column.name: graph.add("Gather", inputs[0].name, np.array([positions[column.name]]), axis=1)
            if matrix
            else column.name
            for column in tested
        }
        features = _features(graph, tested, sources, list(ensemble.features))
    outputs = _outputs(graph, model, _run(graph, ensemble, features), np.argsort(places))

    metadata = {"fingerprint": model.fingerprint, "rules": to_rules(model), "schema": _schema_json(model)}
    opsets = _OPSETS | ({"": _PATTERN_OPSET} if any(map(_may_stop, tested)) else {})
    # The checksum comes last, and so stands at the very end of the file.
    metadata["checksum"] = blank_seal(model)
    proto = pb.ModelProto(
        graph=pb.GraphProto(
            name="treerules", node=graph.nodes, input=inputs, output=outputs, initializer=graph.constants
        ),
        opset_import=[
            pb.OperatorSetIdProto(domain=domain, version=version) for domain, version in opsets.items()
        ],
        ir_version=_IR_VERSION,
        producer_name="treerules",
        metadata_props=[pb.StringStringEntryProto(key=key, value=value) for key, value in metadata.items()],
    )
    sealed = ONNX.applied(proto.SerializeToString(deterministic=True))
    proto.metadata_props[-1].value = sealed[-len(metadata["checksum"]) :].decode()
    return proto


class _Graph:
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


def _features(
    graph: _Graph, columns: Sequence[Column], sources: dict[str, str], features: Sequence[TreeInput]
) -> str:
    """The matrix of doubles that the trees test."""
    values = {
        column.name: (_without_codes if column.kind.is_ordered else _places)(
            graph, column, sources[column.name]
        )
        for column in columns
    }
    ordered = {column.name for column in columns if column.kind.is_ordered}
    parts = []
    for feature in features:
        value = values[feature.column]
        if feature.numbers:
            value = graph.add("Gather", np.array(feature.numbers, np.float64), value)
        elif feature.column not in ordered:
            value = graph.add("Cast", value, to=pb.TensorProto.DOUBLE)
        parts.append(value)
    return graph.add("Concat", *parts, axis=1)


def _without_codes(graph: _Graph, column: Column, value: str) -> str:
    """The value, or NaN where it is a declared missing code."""
    for code in coded_values(column).values():
        is_code = graph.add("Equal", value, np.array(code, np.float64))
        value = graph.add("Where", is_code, np.array(np.nan), value)
    return value


def _places(graph: _Graph, column: Column, value: str) -> str:
    """Each category's position; then come the places of one never seen and of a missing value."""
    unseen = len(column.categories)
    is_text = column.kind is Kind.TEXT
    keys = [category if is_text else float(category) for category in column.categories]
    places: dict[object, int] = {key: place for place, key in enumerate(keys)}
    if len(places) < unseen:
        raise TreerulesError(
            f'ONNX takes column "{column.name}" as 64-bit floats, which cannot tell its largest '
            "categories apart. Store the column as text, and train again."
        )
    places |= dict.fromkeys(["" if is_text else np.nan, *coded_values(column).values()], unseen + 1)
    found = graph.add(
        "LabelEncoder",
        value,
        domain=_ML,
        keys_tensor=np.array(list(places), object if is_text else np.float64),
        values_tensor=np.array(list(places.values()), np.int64),
        default_tensor=np.array([unseen], np.int64),
    )
    if not _may_stop(column):
        return found
    # A graph cannot clean text. It stops where that could matter, by looking past the end of a table.
    is_doubtful = graph.add("RegexFullMatch", value, pattern=_doubtful_text(column))
    is_stopped = graph.add("And", is_doubtful, graph.add("Equal", found, np.array(unseen)))
    place = graph.add("Where", is_stopped, np.array(unseen + 2), found)
    return graph.add("Gather", np.arange(unseen + 2), place, label=f"give_{column.name}_through_feed")


def _may_stop(column: Column) -> bool:
    return bool(column.cleaning) or column.is_untyped


def _doubtful_text(column: Column) -> str:
    """A pattern for the texts that are not categories, but may not be new ones either."""
    space = f"[ {OTHER_SPACES}]"
    if column.is_untyped:
        return f"(?i){space}*({'|'.join(map(_escaped, MISSING_WORDS))}){space}*"
    padded = f"(?s){space}.*|.*{space}"
    if column.cleaning is Cleaning.TRIMMED:
        return padded
    return f"{padded}|.*[^ -~].*|(?i:{'|'.join(map(_escaped, spellings(column)))})[.]?"


def _escaped(text: str) -> str:
    return "".join(letter if letter.isalnum() else f"\\x{{{ord(letter):x}}}" for letter in text)


def _run(graph: _Graph, ensemble: Ensemble, features: str) -> str:
    """The ensemble's result for each row, as 32-bit floats of shape [N]; whole numbers are exact to 2²⁴."""
    nodes = range(len(ensemble.tree))
    results = graph.add(
        "TreeEnsembleRegressor",
        features,
        domain=_ML,
        n_targets=1,
        aggregate_function="MIN",
        nodes_treeids=ensemble.tree,
        nodes_nodeids=nodes,
        nodes_modes=[b"LEAF" if node in ensemble.leaves else b"BRANCH_LEQ" for node in nodes],
        nodes_featureids=ensemble.feature,
        nodes_values_as_tensor=np.array(ensemble.cut, np.float64),
        nodes_truenodeids=ensemble.if_true,
        nodes_falsenodeids=ensemble.if_false,
        nodes_missing_value_tracks_true=ensemble.missing_is_true,
        target_treeids=[ensemble.tree[node] for node in ensemble.leaves],
        target_nodeids=list(ensemble.leaves),
        target_ids=[0] * len(ensemble.leaves),
        target_weights=[float(result) for result in ensemble.leaves.values()],
    )
    return graph.add("Squeeze", results, np.array([1]))


def _outputs(
    graph: _Graph, model: RuleModel, results: str, order: NDArray[np.intp]
) -> list[pb.ValueInfoProto]:
    """Look up what the rules say. `order` has the position of the rule at each place in the tables."""
    name = model.schema.output_name
    place = graph.add("Cast", results, output=name("rule_id") if model.tree else "", to=pb.TensorProto.INT64)
    if not model.tree:
        graph.add("GatherElements", model.numbers, place, output=name("rule_id"))
    graph.add("GatherElements", model.outcomes[order], place, output=name("prediction"))
    outputs = [
        value_info(name("prediction"), element_type(model.outcomes)),
        value_info(name("rule_id"), pb.TensorProto.INT64),
    ]
    if not model.schema.is_regression:
        graph.add("Gather", model.probabilities[order], place, output=name("probabilities"))
        outputs.append(value_info(name("probabilities"), pb.TensorProto.DOUBLE, len(model.schema.classes)))
    return outputs


def _schema_json(model: RuleModel) -> str:
    def entry(column: Column) -> dict[str, object]:
        return {
            field: getattr(column, field)
            for field in ("name", "kind", "categories", "missing_codes", "cleaning", "unit")
        }

    schema = {"columns": list(map(entry, model.schema.columns)), "target": entry(model.schema.target)}
    return json.dumps(schema, ensure_ascii=False)
