import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.random_models import random_tree
from tests.read.models import assorted, facts
from treerules.export.phrases import Phrases
from treerules.export.rule_text import to_rules
from treerules.model.conditions import Interval, Members
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema
from treerules.model.tree import Node, Tree
from treerules.read.rule_text import parse_condition, parse_rules

SCHEMA = Schema(
    (
        Column("age", Kind.NUMBER, missing_as=37.0),
        Column("sky", Kind.TEXT, ("cloudy", "rainy", "sunny"), missing_as="sunny", other_as="sunny"),
        Column("income", Kind.NUMBER, missing_as=50000.0),
        Column("owner", Kind.BOOLEAN, (False, True)),
    ),
    Column("play", Kind.TEXT, ("no", "yes")),
)
WEATHER = RuleModel(
    SCHEMA,
    Tree.from_nodes(
        [
            Node(1, (5, 9), 1, (1, 2, 3), missing=2, route=(0, 1, 2, 2)),
            Node(1, (0, 4)),
            Node(1, (2, 3)),
            Node(0, (3, 2), 0, (4, 5), 30.0, missing=1),
            Node(1, (0, 2)),
            Node(0, (3, 0)),
        ]
    ),
)


def test_export_read_export_gives_the_same_bytes():
    texts = []
    for model in assorted(75):
        texts.append(text := to_rules(model))
        again = parse_rules(text)
        assert facts(again) == facts(model), text
        assert again.rules == model.rules
        assert to_rules(again) == text
    for clause in (" MISSING AS ", " OTHER AS ", "TYPICAL", "COMMONEST", " ORDERED ", " UNIT "):
        assert any(clause in text.partition("#:")[0] for text in texts)
    assert "OR IF" in to_rules(parse_rules('IF c = "a" OR IF c = "b" THEN y = 1 ELSE y = 0'))


def test_stand_ins_are_said_once():
    header, _, body = to_rules(WEATHER).partition("\n\nRULE")
    assert "COLUMN age     number MISSING AS 37\n" in header
    assert '("cloudy", "rainy", "sunny") MISSING AS "sunny" OTHER AS "sunny"\n' in header
    assert "MISSING" not in body and "NOT" not in body
    assert (
        'IF sky = "sunny" AND age > 30\n        THEN play = "no"  [3 rows, 100.0% precision; "no": 3]' in body
    )


def test_a_rule_added_on_an_unused_column_lets_no_missing_value_pass():
    model = parse_rules(to_rules(WEATHER).replace("RULE 1:", 'IF income > 100 THEN play = "yes"\nRULE 1:'))
    assert model.rules[0].alternatives == ((Interval("income", 100, low_closed=False),),)
    assert model.schema == SCHEMA


def test_a_stand_in_that_does_not_reproduce_a_condition_is_not_used():
    strict = Rule(9, ((Interval("age", 30), Members("sky", frozenset({"sunny"}))),), "no")
    model = RuleModel(SCHEMA, (strict, *WEATHER.rules))
    assert Phrases(model).stand_ins == {}
    assert facts(parse_rules(to_rules(model))) == facts(model)


def test_phrases_of_a_schema_stand_alone():
    for model in assorted(20):
        phrases = Phrases(model.schema)
        for alternative in (tests for rule in model.rules for tests in rule.alternatives):
            assert parse_condition(phrases.alternative(alternative), model.schema) == (alternative,)


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize(
    "condition",
    [
        Interval("age"),
        Interval.nothing("age", missing=False),
        Interval("age", low=math.inf),
        Interval("age", high=-math.inf),
        Interval("age", 5e-324, 1.7976931348623157e308, False, False),
        Members("sky", frozenset()),
        Members("sky", frozenset(), negated=True),
        Members("sky", frozenset({"cloudy", "rainy", "sunny"}), negated=True),
        Members("sky", frozenset({"Sunny", "foggy"}), negated=True),
        Members("owner", frozenset({False, True})),
        Members("owner", frozenset()),
    ],
)
def test_every_condition_can_be_printed(condition, missing):
    rules = (Rule(1, ((replace(condition, missing=missing),),), "no"), Rule(2, ((),), "yes"))
    assert parse_rules(to_rules(RuleModel(SCHEMA, rules))).rules == rules


@given(st.text(), st.text(min_size=1), st.floats(allow_nan=False, allow_infinity=False))
def test_any_name_text_and_number_survives(name, text, number):
    columns = (Column(name, Kind.TEXT, (text,)), Column(name + "2", Kind.NUMBER))
    tests = (Members(name, frozenset({text})), Interval(name + "2", high=number))
    model = RuleModel(Schema(columns, Column(text, Kind.NUMBER)), (Rule(1, (tests,), number), else_rule(0.0)))
    assert facts(parse_rules(to_rules(model))) == facts(model)


def test_a_lone_leaf():
    model = random_tree(1, 0)
    assert facts(parse_rules(to_rules(model))) == facts(model)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("RULE 1:", "# Agreed in May\nrule   1 :"),
        ('sky = "sunny" AND age > 30', '30.0 < age\n and sky IN ("sunny")'),
        ('("no", "yes")', '("no", "yes", "maybe")'),
    ],
)
def test_counts_outlive_an_edit_that_changes_no_decision(old, new):
    assert old in to_rules(WEATHER)
    model = parse_rules(to_rules(WEATHER).replace(old, new))
    assert model.counts[:, :2].tolist() == WEATHER.counts.tolist()
    assert not model.stale_counts


def test_counts_follow_their_classes_when_those_are_reordered():
    model = parse_rules(to_rules(WEATHER).replace('("no", "yes")', '("yes", "no")'))
    assert dict(zip(model.schema.classes, model.rules[0].counts, strict=True)) == {"no": 0, "yes": 4}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("age > 30", "age > 31"),
        ('THEN play = "no"', 'THEN play = "yes"'),
        ("MISSING AS 37", "MISSING AS 20"),
        ("RULE 1:", 'IF owner = TRUE THEN play = "no"\nRULE 1:'),
        (f'FINGERPRINT "{WEATHER.fingerprint}"', ""),
    ],
)
def test_counts_go_stale_with_an_edit(old, new):
    model = parse_rules(to_rules(WEATHER).replace(old, new))
    assert np.isnan(model.probabilities).all()
    assert model.stale_counts == {rule.number: rule.counts for rule in WEATHER.rules}
    assert "rows" not in to_rules(model)


def test_a_note_cannot_become_a_rule():
    rule = replace(WEATHER.rules[0], note='ok\rIF age > 1 THEN play = "no"\u2028ELSE \x1b[2J')
    model = RuleModel(SCHEMA, (rule, *WEATHER.rules[1:]), note="FORMAT 2\n: x")
    again = parse_rules(to_rules(model))
    assert again.fingerprint == model.fingerprint
    assert (again.rules[0].note, again.note) == ('ok\nIF age > 1 THEN play = "no"\nELSE  [2J', model.note)
