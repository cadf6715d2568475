import random
from dataclasses import replace

import numpy as np
import pytest

from tests.random_models import (
    as_table,
    decide,
    matches,
    probes,
    random_condition,
    random_list,
    random_rows,
    random_schema,
    random_tree,
)
from treerules.model.core import RuleModel
from treerules.model.predictor import positions
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Kind, value_text


@pytest.mark.parametrize("make", [random_tree, random_list])
def test_the_kernel_agrees_with_reading_the_rules(make):
    for seed in range(60):
        model = make(seed)
        rows = random_rows(seed, model.schema)
        found = positions(model, as_table(rows, model.schema.columns))
        expected = [decide(model, row) for row in rows]
        assert model.numbers[found].tolist() == [rule.number for rule in expected]
        assert model.outcomes[found].tolist() == [rule.outcome for rule in expected]
        assert model.counts[found].tolist() == [list(rule.counts) for rule in expected]


def test_exactly_one_leaf_matches_each_row():
    for seed in range(30):
        model = random_tree(seed)
        for row in random_rows(seed, model.schema, 50):
            assert sum(matches(rule, model.schema, row) for rule in model.rules[:-1]) == 1


def test_an_intersection_holds_where_both_conditions_do():
    rng = random.Random(0)
    for _ in range(500):
        schema = random_schema(rng, 1)
        one, other = (random_condition(rng, schema.columns[0]) for _ in range(2))
        both, merged = Rule(1, ((one, other),), 0), Rule(1, ((one.intersect(other),),), 0)
        for row in ({one.column: value} for value in probes(schema.columns[0])):
            assert matches(both, schema, row) == matches(merged, schema, row)


def test_the_fingerprint_follows_the_logic_alone():
    tree = random_tree(1)
    first, *others = tree.rules

    def fingerprint(**changes):
        return RuleModel(tree.schema, (replace(first, **changes), *others)).fingerprint

    assert (
        fingerprint(counts=None, note="seen", alternatives=(first.alternatives[0][::-1],)) == tree.fingerprint
    )
    assert fingerprint(number=99) != tree.fingerprint
    assert fingerprint(outcome=123) != tree.fingerprint
    assert fingerprint(alternatives=others[0].alternatives) != tree.fingerprint


def test_outcomes_of_mixed_types_become_text():
    model = random_list(0)
    schema = replace(model.schema, target=replace(model.schema.target, kind=Kind.INTEGER, categories=(0, 1)))
    mixed = RuleModel(schema, (Rule(1, model.rules[0].alternatives, "refer"), else_rule(0)))
    assert mixed.outcomes.tolist() == ["refer", "0"]
    assert np.isnan(mixed.probabilities).all()


@pytest.mark.parametrize(
    ("number", "text"), [(37.0, "37"), (0.1, "0.1"), (2e-6, "0.000002"), (1e30, "1e+30")]
)
def test_numbers_print_in_full(number, text):
    assert value_text(number) == text
