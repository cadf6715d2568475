"""Faults that users have met in other tools' exports, each on a small input, through every export."""

import math
from functools import cache

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treerules
from tests.export.sql.running import fetch, make_table
from tests.servers import EVERY_ENGINE, on
from treerules.export.sql import to_sql
from treerules.review.verify.rows import Answers, probe_rows
from treerules.review.verify.runners import Select, model_runner, onnx_runner, python_runner, sql_runner

NAN = math.nan
TRAPS = {}


def trap(build):
    """`build` gives a model, columns of rows to try, and the right predictions if they are plain to see."""
    TRAPS[build.__name__] = cache(build)
    return build


def grown(y, algorithm="cart", task="classification", **columns):
    """An unpruned tree. Each row is there twice, so that no column looks like an identifier."""
    data = {name: [*values] * 2 for name, values in {**columns, "y": y}.items()}
    return treerules.train(data, target="y", task=task, algorithm=algorithm, prune="none", min_samples_leaf=1)


def imported(x, y, tried, learner=DecisionTreeClassifier):
    tree = learner(random_state=0).fit(np.reshape(x, (-1, 1)), y)
    model = treerules.from_sklearn(tree)
    return model, {model.schema.columns[0].name: tried}, tree.predict(np.reshape(tried, (-1, 1))).tolist()


def around(number):
    return [math.nextafter(number, -math.inf), number, math.nextafter(number, math.inf)]


@trap
def float32_comparison():
    return imported([0.1, 0.2], [0, 1], [*around(0.15), *around(float(np.float32(0.15)))])


@trap
def float32_comparison_at_a_short_midpoint():
    return imported([1.8, 2.0], [0, 1], [*around(1.9), *around(float(np.float32(1.9)))])


@trap
def leaf_value_in_float32():
    values = [0.1, 526225.988222]
    return grown(values, task="regression", x=[1.5, 2.5]), {"x": [1.5, 2.5]}, values


@trap
def leaf_value_in_float32_from_scikit_learn():
    return imported([1, 2], [0.1, 526225.988222], [1.0, 2.0], DecisionTreeRegressor)


@trap
def threshold_rounded_in_the_text():
    x = [0.000001, 0.000003]
    return grown([0, 1], x=x), {"x": x}, [0, 1]


@trap
def strict_for_inclusive():
    model = treerules.parse_rules("IF x < 0.1 THEN y = 1\nIF x <= 0.3 THEN y = 2\nELSE y = 3")
    return model, {"x": [*around(0.1), *around(0.3)]}, [1, 2, 2, 2, 2, 3]


@trap
def missing_direction():
    return grown([0, 1, 1, 0], x=[1.0, 2.0, 3.0, NAN]), {"x": [NAN, None, 1.0, 3.0]}, [0, 0, 0, 1]


@trap
def missing_direction_from_scikit_learn():
    return imported([1, 2, 3, NAN], [0, 1, 1, 0], [NAN, 1.0, 3.0])


@trap
def missing_or_not():
    return grown([0, 0, 1, 1], x=[1.0, 2.0, NAN, NAN]), {"x": [NAN, None, 1.0, 1e30]}, [1, 1, 0, 0]


@trap
def missing_or_not_from_scikit_learn():
    return imported([1, 2, NAN, NAN], [0, 0, 1, 1], [NAN, 1.0, 1e30])


@trap
def c45_with_the_roots_column_missing():
    model = grown([0] * 6 + [1] * 4 + [0], "c45", x=[*"aaaaaabbbb", None])
    return model, {"x": [None, "", "b"]}, [0, 0, 1]


@trap
def null_spreads_through_a_rule():
    text = 'IF x != "a" THEN y = 1\nIF z NOT IN ("a", "b") THEN y = 2\nIF f > 0 THEN y = 3\nELSE y = 4'
    rows = {"x": [None, None, "b", "a"], "z": [None, "c", None, ""], "f": [NAN, None, None, 1.0]}
    return treerules.parse_rules(text), rows, [4, 2, 1, 3]


@trap
def no_branch_for_a_category():
    return grown([0, 0, 1], "id3", x=[*"aab"]), {"x": ["c", "b"]}, [0, 1]


@trap
def a_category_that_never_reached_the_node():
    model = grown([0, 0, 1, 2, 2, 2, 2], "id3", x=[*"pppqqqq"], z=[*"aababcc"])
    return model, {"x": ["p", "p"], "z": ["c", "b"]}, [0, 1]


@trap
def codes_rebuilt_from_the_batch():
    return grown([0, 1, 2], x=[*"abc"]), {"x": ["c"]}, [2]


@trap
def tie():
    return grown(["no", "yes"] * 5 + ["yes"] * 3, x=[0.5] * 10 + [1.5] * 3), {"x": [0.5]}, None


@trap
def integer_labels():
    return grown([10, 20], x=[0.5, 1.5]), {"x": [0.5, 1.5]}, [10, 20]


@trap
def boolean_labels():
    return grown([True, False], x=[0.5, 1.5]), {"x": [0.5, 1.5]}, [True, False]


@trap
def one_leaf():
    return grown(["same", "same"], x=[0.5, 1.5]), {"x": [0.5, None]}, ["same", "same"]


@trap
def two_names_cleaned_into_one():
    columns = {"age (years)": [0.5, 0.5, 1.5, 1.5], "age-years": [0.5, 1.5, 0.5, 1.5]}
    return grown([1, 2, 3, 4], **columns), columns, [1, 2, 3, 4]


@trap
def micro_sign_and_mu():
    columns = {"\u00b5": [0.5, 0.5, 1.5, 1.5], "\u03bc": [0.5, 1.5, 0.5, 1.5]}
    return grown([1, 2, 3, 4], **columns), columns, [1, 2, 3, 4]


@trap
def names_and_values_that_break_syntax():
    values = ["O'Brien", "a,a", "back\\slash", "line\nbreak"]
    columns = {"select": values * 2, "a=b": [0.5] * 4 + [1.5] * 4}
    labels = [*values, *(f"{value}!" for value in values)]
    return grown(labels, **columns), columns, labels


@trap
def nesting_limit():
    x = [float(n) for n in range(110)]
    return imported(x, [n % 2 for n in range(110)], x)


@trap
def collation():
    return grown([1, 2, 3], x=["a", "A", "a "]), {"x": ["a", "A", "a "]}, [1, 2, 3]


@trap
def close_values():
    return grown([0, 1], x=[0.0, 1e-7]), {"x": [0.0, 1e-7]}, [0, 1]


@trap
def large_values():
    x = [1700000000.0, 1700000060.0]
    return grown([0, 1], x=x), {"x": x}, [0, 1]


@trap
def threshold_equal_to_the_leaf_marker():
    return imported([-3, -1], [0, 1], [-3.0, *around(-2.0), -1.0])


def assert_escapes(name, runner_for):
    model, columns, right = TRAPS[name]()
    tried = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    own = model.predict(columns).tolist()
    assert own == (right or own)
    rows = tried + probe_rows(model)
    expected, found = Answers.of_rows(model, rows), runner_for(model).run(rows)
    assert list(found.predictions) == own + expected.predictions[len(own) :]
    assert list(found.numbers) == expected.numbers
    return found.predictions[0], own[0]


@pytest.mark.parametrize("name", TRAPS)
@pytest.mark.parametrize("target", ["rules", "python", "onnx"])
def test_code_and_rule_text(name, target):
    runners = {
        "rules": lambda model: model_runner(treerules.parse_rules(model.to_rules())),
        "python": lambda model: python_runner(model.to_python()),
        "onnx": lambda model: onnx_runner(model, model.to_onnx().SerializeToString()),
    }
    found, own = assert_escapes(name, runners[target])
    assert type(found) is type(own)


@on(*EVERY_ENGINE)
@pytest.mark.parametrize("name", TRAPS)
def test_sql(engine, name):
    # These engines cannot have a table with such names.
    columns = {
        ("micro_sign_and_mu", "spark"): {"\u03bc": "mu"},
        ("micro_sign_and_mu", "trino"): {"\u03bc": "mu"},
        ("two_names_cleaned_into_one", "bigquery"): {"age (years)": "age"},
    }.get((name, engine.dialect.name), {})
    assert_escapes(name, lambda model: sql_runner(Select.exported(model, engine, columns)))


@on("duckdb", "postgres", "mysql", "spark", "clickhouse")
def test_a_literal_is_not_read_as_a_decimal(engine):
    model = treerules.parse_rules("IF x <= 0.1 THEN y = 1\nELSE y = 2")
    make_table(engine, "float4" if engine.dialect.name == "postgres" else "FLOAT", ["0.1"])
    own = model.predict({"x": np.float32([0.1])}).tolist()
    assert fetch(engine, to_sql(model, engine.dialect.name))["prediction"] == own == [2]
