import copy
import json
import math
import random
from dataclasses import replace

import pytest

import treerules
from tests.random_models import random_list, random_tree
from tests.read.models import assorted, facts
from treerules.errors import TreerulesError
from treerules.export.model_json import to_json
from treerules.export.rule_text import to_rules
from treerules.model.record import CurvePoint, Training
from treerules.model.schema import Column, Kind, Schema
from treerules.read.model_json import from_json
from treerules.read.rule_text import parse_rules

SCHEMA = Schema(
    (Column("x", Kind.NUMBER), Column("c", Kind.TEXT, ("a", "b"))), Column("y", Kind.INTEGER, (0, 1))
)


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_export_read_export_gives_the_same_bytes():
    for model in assorted(60):
        text = to_json(model)
        strict(text)
        again = from_json(text)
        assert facts(again) == facts(model)
        assert (again.rules, again.tree is None, to_json(again)) == (model.rules, model.tree is None, text)


def test_the_record_of_training_survives(loans_csv):
    model = treerules.train(loans_csv, target="status", max_depth=2, prune="none", assess=True)
    again = from_json(to_json(model))
    assert again.training == model.training
    assert [column.missing_rate for column in again.schema.columns] == [
        column.missing_rate for column in model.schema.columns
    ]


def test_notes_stale_counts_and_infinities_survive():
    training = Training(
        "cart", 3.0, {"ignore": ["a"], "cost": {"b": 1.5}}, curve=(CurvePoint(1, 0, None, math.inf),)
    )
    model = replace(random_list(1), training=training, stale_counts={}, note="seen\n<b>")
    model = replace(model, stale_counts={4: model.rules[0].counts})
    strict(to_json(model))
    again = from_json(to_json(model))
    assert (again.training, again.stale_counts, again.note) == (training, model.stale_counts, model.note)


def _tree_document():
    document = json.loads(to_json(random_tree(1, 4, SCHEMA)))
    tests = {node.get("column"): node for node in document["tree"]}
    return document, tests["x"], tests["c"]


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (lambda file, x, c: x.update(children=[0, 1]), "in a circle"),
        (lambda file, x, c: x.update(children=[x["children"][0]] * 2), "twice"),
        (lambda file, x, c: x.update(children=[-1, 99]), "has no node -1"),
        (lambda file, x, c: x.update(missing=2), "child that it does not have"),
        (lambda file, x, c: x.update(column="z"), "not among"),
        (lambda file, x, c: x.update(threshold="NaN"), "no number"),
        (lambda file, x, c: x.update(threshold=math.nan), "not JSON"),
        (lambda file, x, c: x.update(threshold=123.0), "fingerprint"),
        (lambda file, x, c: x.update(counts=[1]), "one count a class"),
        (lambda file, x, c: x.update(counts=[1, -1]), "negative"),
        (lambda file, x, c: x.update(outcome=7), "not a class"),
        (lambda file, x, c: x.update(extra=1), "unknown field `extra`"),
        (lambda file, x, c: c.update(route=[0, 1]), "route each category"),
        (lambda file, x, c: c.update(route=[0, 1, 5]), "child that it does not have"),
        (lambda file, x, c: file["tree"].pop(), "has no node"),
        (lambda file, x, c: file["columns"][0].update(kind="real"), "columns[0].kind"),
        (lambda file, x, c: file["columns"].append(file["columns"][0]), "two columns of one name"),
        (lambda file, x, c: file.pop("target"), "missing required field `target`"),
        (lambda file, x, c: file.update(version=3, tree="new"), "Upgrade treerules"),
        (lambda file, x, c: file.pop("format"), "not a treerules model"),
    ],
)
def test_a_tampered_file_is_refused(tamper, message):
    document, x, c = _tree_document()
    tamper(document, x, c)
    with pytest.raises(TreerulesError) as caught:
        from_json(json.dumps(document))
    assert message in str(caught.value)


@pytest.mark.parametrize("text", [to_json(random_tree(0))[:-40], "[" * 100_000, b"\xff\xfe\xfd", "1" * 5000])
def test_what_is_not_json_is_refused(text):
    with pytest.raises(TreerulesError, match="not JSON, or is cut short"):
        from_json(text)


def _places(document):
    pending = [document]
    while pending:
        holder = pending.pop()
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            if isinstance(holder[key], dict | list):
                pending.append(holder[key])


def test_any_one_changed_value_is_refused_or_gives_the_same_logic():
    rng = random.Random(0)
    odd = [
        None,
        True,
        -1,
        0,
        1,
        2**70,
        0.5,
        1e308,
        "",
        "x",
        "NaN",
        "Infinity",
        "\ud800",
        [],
        [[]],
        {},
        [0],
        "2024-01-01",
    ]
    for model in assorted(12):
        original = json.loads(to_json(model))
        for _ in range(60):
            document = copy.deepcopy(original)
            holder, key = rng.choice(list(_places(document)))
            holder[key] = rng.choice(odd)
            try:
                read = from_json(json.dumps(document))
            except TreerulesError:
                continue
            assert parse_rules(to_rules(read)).fingerprint == model.fingerprint
