import csv
import io
import math
import random
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tests.export.running import assert_agrees, chain, edge_models, module, run_python, wide_tree
from tests.random_models import random_list, random_rows, random_schema, random_tree
from treerules.data.scoring import read_inputs
from treerules.errors import TreerulesError
from treerules.export.code.python import to_python
from treerules.export.onnx.feed import to_onnx_feed
from treerules.model.conditions import Interval, Members
from treerules.model.core import RuleModel
from treerules.model.predictor import positions
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema
from treerules.read.rule_text import parse_rules

TARGET = Column("y", Kind.TEXT, ("no", "yes"))


def number_tree(seed=0):
    columns = tuple(Column(name, Kind.NUMBER) for name in ["a", "b", "float", "len", "row", "_float"])
    return random_tree(seed, 150, Schema(columns, TARGET))


@pytest.mark.parametrize("make", [random_tree, random_list])
def test_random_models(make):
    for seed in range(80):
        model = make(seed)
        rows = random_rows(seed, model.schema, 100)
        assert_agrees(model, rows, run_python(model, rows))


@pytest.mark.parametrize("model", edge_models())
def test_edge_cases(model):
    rows = random_rows(0, model.schema, 100)
    assert_agrees(model, rows, run_python(model, rows))


@pytest.mark.parametrize("left", [True, False])
def test_any_depth(left):
    model = chain(1500, left=left)
    rows = [{"x": value} for value in (None, -1.0, 0.0, 700.5, 1499.0, 1e9)]
    assert_agrees(model, rows, run_python(model, rows))


def test_thousands_of_leaves_and_rules():
    for model in wide_tree(5000), random_list(0, 5000):
        rows = random_rows(0, model.schema, 30)
        assert_agrees(model, rows, run_python(model, rows))


def test_the_answers_are_the_same_whatever_holds_the_numbers():
    model, rng = number_tree(), random.Random(0)
    for hold in float, np.float64, np.float32, repr, lambda number: Decimal(repr(number)), round:
        rows = random_rows(0, model.schema, 300)
        held = [
            {
                name: math.nan if value is None else rng.choice([float, hold])(value)
                for name, value in row.items()
            }
            for row in rows
        ]
        plain = [
            {name: None if value != value else float(value) for name, value in row.items()} for row in held
        ]
        assert_agrees(model, plain, run_python(model, held))


def decision(column, condition):
    """A model, and its export as a function: 1 if a value passes, 2 if it is missing, else 0."""
    absent = (
        Interval.nothing("x", missing=True)
        if column.kind.is_ordered
        else Members("x", frozenset(), missing=True)
    )
    rules = (Rule(1, ((condition,),), "yes"), Rule(2, ((absent,),), "no"), else_rule("no"))
    model = RuleModel(Schema((column,), TARGET), rules)
    code = module(to_python(model))
    return model, lambda value: code.rule_id({"x": value})


NUMBER = Column("x", Kind.NUMBER, missing_codes=(-200.0, "?")), Interval("x", high=0.3)
LARGE = Column("x", Kind.NUMBER), Interval("x", high=2.0**53)
TEXT = Column("x", Kind.TEXT, ("7", "a"), ("?",)), Members("x", frozenset({"7", "a"}))
CODE = Column("x", Kind.TEXT, ("007",)), Members("x", frozenset({"007"}))
INTEGER = Column("x", Kind.INTEGER, (1, 2**53), (-9, "?")), Members("x", frozenset({1, 2**53}))
BOOLEAN = Column("x", Kind.BOOLEAN, (False, True)), Members("x", frozenset({True}))
DATE = Column("x", Kind.DATE, missing_codes=("9999-12-31", "-200")), Interval("x", high=1.0)
NAIVE = Column("x", Kind.TIMESTAMP), Interval("x", high=0.0)
AWARE = Column("x", Kind.TIMESTAMP_UTC), Interval("x", high=0.0)
EPOCH = datetime(1970, 1, 1)


@pytest.mark.parametrize(
    ("test", "passing", "failing", "missing", "refused"),
    [
        (
            NUMBER,
            [0.3, Decimal("0.3"), " 0.3 ", np.int8(0), False, -math.inf],
            [np.float32(0.3), "3e2", np.float16(0.3)],
            [" ", "?", "n/a", -200, "-200.0", Decimal("NaN")],
            ["abc", "1,5", date(2024, 1, 1), [1]],
        ),
        (LARGE, [2**53 + 1, np.int64(2**53 + 1)], [2**53 + 2], [], []),
        (TEXT, ["a", np.str_("a"), 7, 7.0], ["A", "a ", " ", "None", "nan"], ["?"], [True]),
        (CODE, ["007"], ["7"], [], [7]),
        (
            INTEGER,
            [1.0, "1", "1.0", np.int32(1), Decimal(1), True],
            [2, 2**53 + 1],
            [" ", -9.0, "-9", "?"],
            ["a"],
        ),
        (BOOLEAN, [True, np.True_, 1, 1.0, "TRUE"], [False, 0, "false"], [], [2, "perhaps"]),
        (
            DATE,
            [date(1970, 1, 2), "1970-01-02", np.datetime64("1970-01-02"), pd.Timestamp("1970-01-02")],
            [date(1970, 1, 3)],
            [" ", "-200", "9999-12-31", date.max],
            ["02/01/1970", 1, "1970-01-01T00:00Z"],
        ),
        (
            NAIVE,
            [EPOCH, "1970-01-01 00:00", date(1970, 1, 1), np.datetime64(999, "ns")],
            ["1970-01-01T00:00:00.000001", pd.Timestamp(1000)],
            [],
            [EPOCH.replace(tzinfo=UTC), "1970-01-01T00:00Z"],
        ),
        (
            AWARE,
            ["1970-01-01T00:00Z", datetime(1970, 1, 1, 1, tzinfo=timezone(timedelta(hours=1)))],
            ["1970-01-01T00:00-01:00"],
            [],
            [EPOCH, "1970-01-01T00:00"],
        ),
    ],
)
def test_values_as_users_hold_them(test, passing, failing, missing, refused):
    model, decide = decision(*test)
    missing = [*missing, None, "", math.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s")]
    for values, expected in (passing, 1), (failing, 0), (missing, 2):
        assert [decide(value) for value in values] == [expected] * len(values)
    for value in *passing, *failing, *missing:
        assert decide(value) == model.numbers[positions(model, read_inputs({"x": [value]}, model.inputs))]
    for value in refused:
        with pytest.raises(ValueError, match="Column 'x' holds"):
            decide(value)


def test_rows_from_a_csv_file():
    for seed in range(20):
        model = random_tree(seed)
        rows = random_rows(seed, model.schema, 50)
        writer = csv.DictWriter(file := io.StringIO(newline=""), list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        file.seek(0)
        assert_agrees(model, rows, run_python(model, list(csv.DictReader(file))))


@pytest.mark.parametrize("model", [number_tree(), random_tree(0, 7, number_tree().schema)])
def test_an_absent_key_is_an_error_that_names_the_column(model):
    code = module(to_python(model))
    for name in code.COLUMNS:
        with pytest.raises(KeyError, match=f"no column '{name}'"):
            code.predict({other: 1.0 for other in code.COLUMNS if other != name} | {"misspelt": 1.0})


def test_a_list_that_leaves_rows_out_is_refused():
    with pytest.raises(TreerulesError, match="No rule decides"):
        to_python(parse_rules("IF x > 1 THEN y = 1"))


def test_the_module_is_clean_and_needs_only_the_standard_library(tmp_path):
    models = [make(seed) for seed in range(8) for make in (random_tree, random_list)]
    models += [*edge_models(), number_tree(), chain(120), random_list(0, 60)]
    models += [random_list(0, 2, random_schema(random.Random(0), 1, [kind])) for kind in Kind]
    for clause in ('text ("a") TRIMMED', 'text ("A") ANY SPELLING', "unknown"):
        models.append(parse_rules(f"COLUMN x {clause}\nIF x IS MISSING THEN y = 1\nELSE y = 0"))
    for count, model in enumerate(models):
        (tmp_path / f"model_{count}.py").write_text(to_python(model), "utf-8")
        (tmp_path / f"feed_{count}.py").write_text(to_onnx_feed(model), "utf-8")
    imports = "import " + ", ".join(f"model_{count}" for count in range(len(models)))
    for arguments in (
        [
            "-m",
            "ruff",
            "check",
            "--isolated",
            "--target-version",
            "py311",
            "--extend-select",
            "E4,E7,F,I,B,UP",
        ],
        ["-m", "mypy", "--strict", "."],
        ["-S", "-c", imports],
    ):
        result = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


def test_the_module_carries_the_fingerprint_and_no_invented_probabilities():
    model = random_list(0, schema=number_tree().schema)
    edited = RuleModel(model.schema, tuple(replace(rule, counts=None) for rule in model.rules))
    code = module(to_python(edited))
    assert (model.fingerprint, model.schema.classes) == (code.FINGERPRINT, code.CLASSES)
    assert np.isnan(code.predict_proba(dict.fromkeys(code.COLUMNS))).all()
