"""A model as an ONNX graph.

The tree operator gives only a rule's place in constant tables, which hold everything else: its own
outputs are 32-bit floats, and its classifier form returns wrong labels for some two-class models.
"""

import json

import numpy as np

from treerules.export.checksums import ONNX, blank_seal
from treerules.export.onnx.answers import add_answers
from treerules.export.onnx.features import Features, may_stop
from treerules.export.onnx.feed import input_columns, matrix_name
from treerules.export.onnx.graph import ML, Graph
from treerules.export.onnx.messages import pb, value_info
from treerules.export.onnx.sums import add_sums
from treerules.export.rule_text import to_rules
from treerules.model.core import RuleModel
from treerules.model.schema import Column, Kind
from treerules.model.values import coded_values

# Version 4 is the first to look up doubles, and the last with TreeEnsembleRegressor.
_OPSETS = {"": 17, ML: 4}
_PATTERN_OPSET, _IR_VERSION = 20, 9


def to_onnx(model: RuleModel, *, matrix: bool = False, all_columns: bool = False) -> pb.ModelProto:
    """The graph, with an input of shape [N, 1] for each column that the rules use.

    Args:
        matrix: Take one input of shape [N, columns] instead, with every column of the schema in order.
        all_columns: Give every column of the schema an input, used or not.
    """
    fed = input_columns(model, matrix=matrix, all_columns=all_columns)
    graph = Graph([*model.schema.testable])
    if matrix:
        inputs = [value_info(matrix_name(model), pb.TensorProto.DOUBLE, len(fed))]
    else:
        types = [
            pb.TensorProto.STRING if column.kind is Kind.TEXT else pb.TensorProto.DOUBLE for column in fed
        ]
        inputs = [value_info(column.name, kind, 1) for column, kind in zip(fed, types, strict=True)]

    tested = model.inputs or fed[:1]
    if matrix and all(column.kind.is_ordered and not coded_values(column) for column in tested):
        features = Features(graph, fed, {}, inputs[0].name)
    else:
        positions = model.schema.positions
        sources = {
            column.name: graph.add("Gather", inputs[0].name, np.array([positions[column.name]]), axis=1)
            if matrix
            else column.name
            for column in tested
        }
        features = Features(graph, tested, sources)
    outputs = (add_sums if model.link else add_answers)(graph, model, features)

    rules = {} if model.link else {"rules": to_rules(model)}
    metadata = {"fingerprint": model.fingerprint, **rules, "schema": _schema_json(model)}
    opsets = _OPSETS | ({"": _PATTERN_OPSET} if any(map(may_stop, tested)) else {})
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


def _schema_json(model: RuleModel) -> str:
    def entry(column: Column) -> dict[str, object]:
        return {
            field: getattr(column, field)
            for field in ("name", "kind", "categories", "missing_codes", "cleaning", "unit")
        }

    schema = {"columns": list(map(entry, model.schema.columns)), "target": entry(model.schema.target)}
    return json.dumps(schema, ensure_ascii=False)
