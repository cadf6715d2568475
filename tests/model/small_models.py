"""Models on domains so small that every row can be tried."""

import math
import random
from dataclasses import replace
from functools import cache
from itertools import product

from tests.random_models import cuts, decide, probes, random_list, random_schema, random_tree
from treerules.model.conditions import Interval
from treerules.model.core import RuleModel
from treerules.model.schema import value_text


def small_model(seed, n_rules=6):
    """A list for an even seed, and a tree for an odd one."""
    rng = random.Random(seed)
    schema = random_schema(rng, 2 + (seed % 3 == 0))
    return (random_tree if seed % 2 else random_list)(seed, n_rules, schema)


def as_list(model, rules=None):
    return RuleModel(model.schema, tuple(model.rules if rules is None else rules))


def with_stand_ins(model):
    """The model as a list in which missing values follow a stand-in on every ordered column."""
    columns = [replace(c, missing_as=cuts(c)[1]) if c.kind.is_ordered else c for c in model.schema.columns]
    schema = replace(model.schema, columns=tuple(columns))

    def lowered(test):
        if not isinstance(test, Interval) or test.no_value or test.any_value:
            return test
        return replace(test, missing=test.holds(schema[test.column].missing_as))

    rules = [
        replace(rule, alternatives=tuple(tuple(map(lowered, tests)) for tests in rule.alternatives))
        for rule in model.rules
    ]
    return RuleModel(schema, tuple(rules))


@cache
def _probes(column):
    return probes(column)


def every_row(*models):
    """One row for each way of passing and failing the models' conditions."""
    choices = {}
    for name in dict.fromkeys(column.name for model in models for column in model.schema.columns):
        versions = [(m.schema[name], m.rules) for m in models if name in m.schema.positions]
        tests = [
            (column, test)
            for column, rules in versions
            for test in {
                t for rule in rules for tests in rule.alternatives for t in tests if t.column == name
            }
        ]
        values = [value for column, _ in versions for value in _probes(column)]
        choices[name] = {tuple(_passes(*test, value) for test in tests): value for value in values}.values()
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _passes(column, test, value):
    if value is None or value in column.missing_codes:
        return test.missing, None
    if column.kind.is_ordered:
        return test.holds(column.encode(value)), column.encode(value) >= test.high
    return test.holds(value), False


def outcome(model, row):
    rule = decide(model, row)
    return None if rule is None else value_text(rule.outcome)


def edited(model, seed):
    """The model after one random edit, which may or may not change a decision."""
    rng = random.Random(seed)
    *rules, last = model.rules
    schema, spot = model.schema, rng.randrange(len(rules))
    match rng.randrange(6):
        case 0:
            del rules[spot]
        case 1:
            rules.insert(rng.randrange(len(rules)), rules.pop(spot))
        case 2:
            rules.insert(spot, replace(random_list(seed + 1000, 1, schema).rules[0], number=99))
        case 3:
            rules[spot] = replace(rules[spot], outcome=last.outcome)
        case 4:
            schema = replace(schema, columns=tuple(replace(c, missing_codes=()) for c in schema.columns))
        case 5:
            return RuleModel(schema, tuple(rules))
    return RuleModel(schema, (*rules, last))


def loosened(alternative):
    """The alternative without each of its bounds in turn."""
    for spot, test in enumerate(alternative):
        halves = [()]
        if test.size == 2:
            halves = [
                (replace(test, low=-math.inf, low_closed=True),),
                (replace(test, high=math.inf, high_closed=True),),
            ]
        yield from ((*alternative[:spot], *half, *alternative[spot + 1 :]) for half in halves)
