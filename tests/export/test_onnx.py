import json
import random
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from onnx import TensorProto

from tests.export.running import assert_agrees, chain, edge_models, module, run_onnx, session, wide_tree
from tests.random_models import probes, random_list, random_rows, random_schema, random_tree
from treerules.errors import TreerulesError
from treerules.export.code.python import to_python
from treerules.export.onnx import to_onnx
from treerules.export.onnx.feed import to_onnx_feed
from treerules.model.conditions import Members
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema
from treerules.model.tree import Node, Tree
from treerules.read.rule_text import parse_rules

LENDING = """
IF income <= 30000 AND region IN ("North", "East") THEN decision = "decline"
IF opened < 2024-01-01 OR owner = TRUE THEN decision = "approve"
ELSE decision = "refer"
"""


@pytest.mark.parametrize("make", [random_tree, random_list])
def test_random_models(make):
    for seed in range(80):
        model = make(seed)
        rows = random_rows(seed, model.schema, 100)
        assert_agrees(model, rows, run_onnx(model, rows, all_columns=seed % 3 == 0))


@pytest.mark.parametrize("make", [random_tree, random_list])
@pytest.mark.parametrize(
    "kinds", [[Kind.NUMBER, Kind.DATE], [kind for kind in Kind if kind is not Kind.TEXT]]
)
def test_one_matrix(make, kinds):
    for seed in range(15):
        model = make(seed, 3, random_schema(random.Random(seed), kinds=kinds))
        rows = random_rows(seed, model.schema, 100)
        assert_agrees(model, rows, run_onnx(model, rows, matrix=True))


@pytest.mark.parametrize("model", edge_models())
def test_edge_cases(model):
    rows = random_rows(0, model.schema, 100)
    assert_agrees(model, rows, run_onnx(model, rows))


@pytest.mark.parametrize("width", [2, 5, 300])
def test_many_categories(width):
    rng = random.Random(width)
    column = Column("code", Kind.INTEGER, tuple(range(300)))
    route = [*range(width), *(rng.randrange(width) for _ in range(301 - width))]
    nodes = [Node(0, [1], 0, range(1, width + 1), route=route), *(Node(leaf, [1]) for leaf in range(width))]
    tree = RuleModel(Schema((column,), Column("y", Kind.NUMBER)), Tree.from_nodes(nodes))
    rows = [{"code": value} for value in [*probes(column), -0.0, 1000]]
    for model in tree, RuleModel(tree.schema, tree.rules):
        assert_agrees(model, rows, run_onnx(model, rows))


def test_large_models():
    for model in wide_tree(5000), chain(1500), chain(1500, left=True), random_list(0, 1000):
        rows = random_rows(0, model.schema, 50)
        assert_agrees(model, rows, run_onnx(model, rows))


@pytest.mark.parametrize("n_rows", [0, 1, 3])
def test_shapes_and_types(n_rows):
    model = parse_rules(LENDING)
    runtime = session(to_onnx(model))
    assert [(value.name, value.type, value.shape) for value in runtime.get_inputs()] == [
        ("income", "tensor(double)", ["N", 1]),
        ("region", "tensor(string)", ["N", 1]),
        ("opened", "tensor(double)", ["N", 1]),
        ("owner", "tensor(double)", ["N", 1]),
    ]
    assert [value.name for value in runtime.get_outputs()] == ["prediction", "rule_id", "probabilities"]
    outputs = runtime.run(None, module(to_onnx_feed(model)).feed(random_rows(0, model.schema, n_rows)))
    assert [output.shape for output in outputs] == [(n_rows,), (n_rows,), (n_rows, 3)]
    assert [output.dtype for output in outputs] == [object, np.int64, np.float64]


def test_the_graph_itself_honours_missing_codes():
    for seed in range(30):
        model = random_list(seed)
        coded = [column for column in model.inputs if column.missing_codes]
        rows = [row | {column.name: None for column in coded} for row in random_rows(seed, model.schema, 20)]
        feed = module(to_onnx_feed(model)).feed(rows)
        for column in coded:
            feed[column.name][:] = column.missing_codes[0]
        assert_agrees(model, rows, [output.tolist() for output in session(to_onnx(model)).run(None, feed)])


def test_outputs_give_way_to_columns():
    model = parse_rules("IF prediction > 1 AND rule_id > 1 THEN y = 0.5\nELSE y = 0.1")
    graph = to_onnx(model).graph
    assert [value.name for value in graph.output] == ["prediction_", "rule_id_"]
    assert graph.output[0].type.tensor_type.elem_type == TensorProto.DOUBLE


def test_versions_and_metadata():
    model = parse_rules(LENDING)
    graph = to_onnx(model)
    assert (graph.ir_version, [opset.version for opset in graph.opset_import]) == (9, [17, 4])
    metadata = session(graph).get_modelmeta().custom_metadata_map
    assert parse_rules(metadata["rules"]).fingerprint == metadata["fingerprint"] == model.fingerprint
    assert [column["kind"] for column in json.loads(metadata["schema"])["columns"]] == [
        "number",
        "text",
        "date",
        "boolean",
    ]


def test_the_same_model_gives_the_same_bytes_in_any_process():
    script = (
        "from tests.export.running import to_onnx, to_python; from tests.random_models import random_list;"
        "model = random_list(3, 30); print(ascii([to_onnx(model).SerializeToString(), to_python(model)]))"
    )
    other = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True)
    model = random_list(3, 30)
    assert other.strip() == ascii([to_onnx(model).SerializeToString(), to_python(model)])


@pytest.mark.parametrize("frame", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_the_feed_takes_rows_and_frames(frame):
    rows = [
        {"income": 1.5, "region": "None", "opened": date(1970, 1, 3), "owner": True},
        {"income": None, "region": None, "opened": None, "owner": None},
    ]
    feed = module(to_onnx_feed(parse_rules(LENDING))).feed(frame(rows))
    assert feed.pop("region").tolist() == [["None"], [""]]
    np.testing.assert_array_equal(np.hstack(list(feed.values())), [[1.5, 2, 1], [np.nan] * 3])


def test_refusals():
    with pytest.raises(TreerulesError, match='column "region" is text'):
        to_onnx(parse_rules(LENDING), matrix=True)
    with pytest.raises(TreerulesError, match="No rule decides"):
        to_onnx(parse_rules("IF x > 1 THEN y = 1"))
    with pytest.raises(KeyError, match="no column 'region'"):
        module(to_onnx_feed(parse_rules(LENDING))).feed([{"income": 1}])
    schema = Schema((Column("id", Kind.INTEGER, (2**53, 2**53 + 1)),), Column("y", Kind.NUMBER))
    rules = Rule(1, ((Members("id", frozenset({2**53})),),), 1.0), else_rule(0.0)
    with pytest.raises(TreerulesError, match="cannot tell its largest categories apart"):
        to_onnx(RuleModel(schema, rules))
