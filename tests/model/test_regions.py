import math
import random
from dataclasses import replace
from datetime import date
from itertools import combinations

import pytest

from tests.model.small_models import as_list, edited, every_row, outcome, small_model, with_stand_ins
from tests.random_models import decide, matches
from treerules.errors import TreerulesError
from treerules.model.conditions import Interval, Members, is_missing
from treerules.model.core import RuleModel
from treerules.model.regions.bitsets import below
from treerules.model.regions.changes import differing_row
from treerules.model.regions.decisions import Decisions
from treerules.model.regions.examples import row_text, uncovered_row
from treerules.model.regions.rows import boundary_rows
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema

TARGET = Column("y", Kind.TEXT, ("a", "b"))
X = Column("x", Kind.NUMBER)


def reaching_rows(model):
    """For each position in `model.rules`, a row over `model.inputs` that the rule decides, if any."""
    decisions = Decisions.of_models(model)
    rows = [None] * len(model.rules)
    for position, rule in enumerate(decisions.rules):
        if rule < len(rows) and rows[rule] is None:
            found = decisions.example(decisions[position], below(position))
            rows[rule] = None if found is None else decisions.space.row(found)
    return rows


def gap(column, *conditions):
    rules = [Rule(n, ((test,),), "a") for n, test in enumerate((is_missing(column), *conditions), 1)]
    return uncovered_row(Schema((column,), TARGET), rules)


def models(n):
    for seed in range(n):
        yield with_stand_ins(small_model(seed)) if seed % 5 == 0 else small_model(seed)


def test_uncovered_and_reaching_rows_agree_with_brute_force():
    for model in models(200):
        reached = {decide(model, row).number for row in every_row(model)}
        row = uncovered_row(model.schema, model.rules[:-1])
        assert (row is not None) == (0 in reached)
        assert row is None or decide(model, row).is_else
        for rule, row in zip(model.rules, reaching_rows(model), strict=True):
            assert (row is not None) == (rule.number in reached)
            assert row is None or (decide(model, row) is rule and list(row) == [c.name for c in model.inputs])


def test_the_equivalence_check_agrees_with_brute_force():
    verdicts = set()
    for seed, old in enumerate(models(300)):
        new = edited(old, seed)
        same = all(outcome(old, row) == outcome(new, row) for row in every_row(old, new))
        row = differing_row(old, new)
        assert (row is None) == same
        assert same or outcome(old, row) != outcome(new, row)
        verdicts.add(same)
    assert verdicts == {True, False}


def test_nothing_lies_between_neighbouring_floats_or_days():
    following = math.nextafter(0.1, 1)
    assert gap(X, Interval("x", high=0.1), Interval("x", low=following)) is None
    assert gap(X, Interval("x", high=0.1), Interval("x", low=following, low_closed=False)) == {"x": following}
    day = Column("d", Kind.DATE)
    assert gap(day, Interval("d", high=10), Interval("d", low=11)) is None
    assert gap(day, Interval("d", high=10), Interval("d", low=12)) == {"d": date(1970, 1, 12)}


def test_a_missing_code_is_no_value_and_infinity_is_one():
    around = Interval("x", high=-200, high_closed=False), Interval("x", low=-200, low_closed=False)
    assert gap(X, *around) == {"x": -200}
    assert gap(replace(X, missing_codes=(-200,)), *around) is None
    assert gap(X, Interval("x", high=1.7976931348623157e308)) == {"x": math.inf}


def test_only_booleans_have_no_unseen_value():
    assert gap(Column("b", Kind.BOOLEAN, (False, True)), Members("b", frozenset({False, True}))) is None
    assert gap(Column("t", Kind.TEXT, ("other",)), Members("t", frozenset({"other"}))) == {"t": "other 2"}


@pytest.mark.parametrize(
    ("covered", "example"),
    [
        ([Interval("x", high=30000)], 31000),
        ([Interval("x", high=0.45)], 0.46),
        ([Interval("x", high=5)], 6),
        ([Interval("x", low=18)], 17),
        ([Interval("x", high=1), Interval("x", low=1.05)], 1.01),
    ],
)
def test_examples_are_round(covered, example):
    assert gap(X, *covered) == {"x": example}


def test_a_row_reads_plainly():
    assert row_text({"a": 1.0, "b": 'x"', "c": None, "d": True}) == 'a = 1, b = "x\\"", c missing, d = TRUE'


def test_a_column_of_two_kinds_cannot_be_compared():
    one = RuleModel(Schema((X,), TARGET), (Rule(1, ((Interval("x", 1),),), "a"), else_rule("b")))
    other = replace(one, schema=Schema((Column("x", Kind.DATE),), TARGET))
    with pytest.raises(TreerulesError, match='"x" is number in one and date in the other'):
        differing_row(one, other)


def _slips(test):
    yield replace(test, missing=not test.missing)
    if isinstance(test, Interval) and not test.no_value:
        yield from [replace(test, low_closed=not test.low_closed)] * test.has_low
        yield from [replace(test, high_closed=not test.high_closed)] * test.has_high


def test_boundary_rows_expose_every_slip_in_one_condition():
    n_exposed = 0
    for model in models(40):
        rows, everything = boundary_rows(model), every_row(model)
        assert {decide(model, row).number for row in rows} == {
            decide(model, row).number for row in everything
        }
        for spot, (rule, reached) in enumerate(zip(model.rules, reaching_rows(model), strict=True)):
            if reached is None or len(rule.alternatives) > 1 or rule.is_else:
                continue
            first, *others = rule.alternatives[0]
            for slip in _slips(first):
                wrong = replace(rule, alternatives=((slip, *others),))
                faulty = as_list(model, (*model.rules[:spot], wrong, *model.rules[spot + 1 :]))

                def exposes(row, model=model, faulty=faulty):
                    return decide(model, row).number != decide(faulty, row).number

                if any(map(exposes, every_row(model, faulty))):
                    n_exposed += 1
                    assert any(map(exposes, rows))
    assert n_exposed > 100


def big_tree_rules(n_leaves, n_columns=20, seed=0):
    """The leaves of a random tree on number columns, and their schema."""
    rng = random.Random(seed)
    leaves = [{}]
    while len(leaves) < n_leaves:
        path, name = leaves.pop(rng.randrange(len(leaves))), f"x{rng.randrange(n_columns)}"
        known = path.get(name, Interval(name, missing=True))
        cut, left = rng.uniform(max(known.low, 0), min(known.high, 1)), rng.random() < 0.5
        for test in (
            Interval(name, high=cut, missing=left),
            Interval(name, cut, math.inf, False, True, not left),
        ):
            leaves.append({**path, name: known.intersect(test)})
    schema = Schema(tuple(Column(f"x{n}", Kind.NUMBER) for n in range(n_columns)), TARGET)
    return schema, [Rule(n, (tuple(path.values()),), rng.choice("ab")) for n, path in enumerate(leaves, 1)]


def test_a_trees_leaves_in_any_order_take_a_few_steps_each():
    schema, rules = big_tree_rules(2000)
    decisions = Decisions.of_rules(schema, rules)
    budget = decisions.steps_left
    assert decisions.escape({}, decisions.everything >> 1) is None
    assert budget - decisions.steps_left < 5 * len(rules)
    assert matches(rules[700], schema, uncovered_row(schema, rules[:700] + rules[701:]))


def pigeonholes(n_holes):
    """Rules that cover every row only because one more pigeon than holes must share."""
    holes = tuple(range(n_holes))
    columns = tuple(Column(f"p{n}", Kind.INTEGER, holes) for n in range(n_holes + 1))
    tests = [(Members(column.name, frozenset(holes), True, True),) for column in columns]
    tests += [
        tuple(Members(column.name, frozenset({hole})) for column in pair)
        for pair in combinations(columns, 2)
        for hole in holes
    ]
    return RuleModel(Schema(columns, TARGET), tuple(Rule(n, (t,), "a") for n, t in enumerate(tests, 1)))


def test_a_pathological_list_is_refused(monkeypatch):
    pigeonholes(5).require_complete()
    monkeypatch.setattr("treerules.model.regions.boxes.SEARCH_STEPS", 0)
    with pytest.raises(TreerulesError, match="too many ways"):
        pigeonholes(12).require_complete()
