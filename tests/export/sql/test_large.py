"""Large models, and real files as databases import them."""

import csv
import random
from functools import cache

import pytest

import treerules
from tests.export.sql.running import execute, fetch
from tests.random_models import random_rows, random_schema, random_tree
from tests.servers import on
from treerules.export.code.python import to_python
from treerules.export.onnx import to_onnx
from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema
from treerules.review.verify.rows import Answers
from treerules.review.verify.runners import Select, onnx_runner, python_runner, sql_runner


@cache
def large(name):
    """A model, and rows that spread over its rules."""
    rng = random.Random(0)
    schema = Schema(tuple(Column(f"x{n}", Kind.NUMBER) for n in range(12)), Column("y", Kind.INTEGER, (0, 1)))
    if name == "list":
        boxes = ([(c.name, rng.random()) for c in rng.sample(schema.columns, 3)] for _ in range(1000))
        tests = (tuple(Interval(name, low, low + 0.15) for name, low in box) for box in boxes)
        rules = (Rule(n, (alternative,), n % 2) for n, alternative in enumerate(tests, 1))
        rows = [{column.name: rng.random() for column in schema.columns} for _ in range(300)]
        return RuleModel(schema, (*rules, else_rule(0))), rows
    schema = random_schema(rng, 19, (Kind.NUMBER,) * 4 + (Kind.TEXT, Kind.DATE))
    tree = random_tree(0, 5000, schema)
    assert tree.n_rules >= 5000
    return tree if name == "tree" else RuleModel(schema, tree.rules), random_rows(0, schema, 300)


def assert_runs(name, runner_for):
    model, rows = large(name)
    expected, found = Answers.of_rows(model, rows), runner_for(model).run(rows)
    assert (list(found.predictions), list(found.numbers)) == (expected.predictions, expected.numbers)
    assert len(set(found.numbers)) > 100


@on("sqlite", "duckdb", "postgres")
@pytest.mark.parametrize("name", ["tree", "list", pytest.param("rules of the tree", marks=pytest.mark.full)])
def test_large_models_run_in_sql(engine, name):
    assert_runs(name, lambda model: sql_runner(Select.exported(model, engine, {})))


@pytest.mark.parametrize("name", ["tree", "list"])
def test_large_models_run_in_python_and_onnx(name):
    assert_runs(name, lambda model: python_runner(to_python(model)))
    assert_runs(name, lambda model: onnx_runner(model, to_onnx(model).SerializeToString()))


@on("sqlite", "duckdb")
def test_telco_imported_as_text_or_by_guesswork(engine, public_data):
    path = public_data / "files" / "Telco-Customer-Churn.csv"
    model = treerules.train(path, target="Churn", prune="none", max_depth=8)
    assert {"TotalCharges", "PaperlessBilling"} <= {column.name for column in model.inputs}
    with path.open(newline="") as file:
        names, *rows = csv.reader(file)
    engine.load(
        {"id": Kind.INTEGER} | dict.fromkeys(names, Kind.TEXT), [[i, *row] for i, row in enumerate(rows)]
    )
    tables = ["treerules_rows"]
    if engine.dialect.name == "duckdb":
        execute(engine, f"CREATE TABLE guessed AS SELECT row_number() OVER () AS id, * FROM '{path}'")
        tables.append("guessed")
    for table in tables:
        assert (
            fetch(engine, model.to_sql(engine.dialect.name, table))["rule_id"] == model.apply(path).tolist()
        )
