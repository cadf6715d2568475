"""Seeded random models with awkward names and values, rows that probe them, and a slow, plain interpreter."""

import math
import random
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np

from treerules.model.conditions import Interval, Members, is_missing, is_present
from treerules.model.core import RuleModel
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Column, Kind, Schema
from treerules.model.table import Table
from treerules.model.tree import Node, Tree

NAMES = [
    "age (years)", "age-years", "select", "a=b", "年龄", 'say "hi"', "back`tick", "<script>", "=1+1", "a|b",
    "it's", "x", "prediction", "100%", "{{ x }}", "AND", "back\\slash", "a.b", "[x]",
]  # fmt: skip
TEXTS = [
    "O'Brien", "a,a", "back\\slash", "line\nbreak", "a", "A", "a ", "青绿", '"quoted"', "<script>", "=1+1",
    "a|b", "None", "NA", "00123", "é", "e", "TRUE", "${x}", "50%", "*/ --", "😀", "{{ x }}", "“curly” ≤",
]  # fmt: skip
NUMBERS = [-1e30, -2.0, 0.0, 1e-7, 0.000002, 0.1, 0.15, 0.41000000000000003, 1.9, 37.0, 1700000030.0, 2.0**53]
MOMENTS = [datetime(1969, 12, 31, 23, 59, 59), datetime(2024, 1, 1), datetime(2024, 3, 31, 2, 30, 0, 1)]
CUTS = {
    Kind.NUMBER: NUMBERS,
    Kind.DATE: [date(1969, 12, 31), date(2024, 1, 1), date(2024, 2, 29)],
    Kind.TIMESTAMP: MOMENTS,
    Kind.TIMESTAMP_UTC: [moment.replace(tzinfo=UTC) for moment in MOMENTS],
    Kind.TIME: [timedelta(hours=-26), timedelta(), timedelta(hours=13, minutes=8), timedelta(45, 1, 1)],
}
TARGETS = [
    Column("decision", Kind.TEXT, ("<b>", "O'Neil", "买")),
    Column("the label", Kind.INTEGER, (10, 20)),
    Column("flag", Kind.BOOLEAN, (False, True)),
    Column("price", Kind.NUMBER),
]


def random_schema(rng, n_columns=5, kinds=(*Kind, Kind.NUMBER, Kind.TEXT)):
    columns = []
    for name in rng.sample(NAMES, n_columns):
        kind = rng.choice(kinds)
        categories = {
            Kind.TEXT: sorted(rng.sample(TEXTS, rng.randint(2, 5))),
            Kind.INTEGER: [-1, 0, 1, 7],
            Kind.BOOLEAN: [False, True],
        }.get(kind, ())
        code = {Kind.NUMBER: -200.0, Kind.TEXT: "?", Kind.INTEGER: -9}.get(kind)
        column = Column(name, kind, tuple(categories), (code,) if code and rng.random() < 0.3 else ())
        if kind is Kind.TEXT and len(categories) > 3:
            column = replace(column, categories=column.categories[::-1], is_ordinal=True)
        columns.append(replace(column, unit="$") if kind is Kind.NUMBER and len(name) == 4 else column)
    return Schema(tuple(columns), rng.choice(TARGETS))


def cuts(column):
    return [column.encode(value) for value in CUTS[column.kind]]


def _outcome_and_counts(rng, schema):
    if schema.is_regression:
        return rng.choice([0.1, 526225.988222, -3.0, rng.random()]), (float(rng.randint(1, 9)),)
    return float(rng.randrange(len(schema.classes))), tuple(float(rng.randint(1, 9)) for _ in schema.classes)


def random_condition(rng, column):
    missing = rng.random() < 0.3
    if rng.random() < 0.12:
        return rng.choice([is_missing, is_present])(column)
    if not column.kind.is_ordered:
        values = frozenset(rng.sample(column.categories, rng.randint(1, len(column.categories) - 1)))
        return Members(column.name, values, column.kind is not Kind.BOOLEAN and rng.random() < 0.4, missing)
    low, high = sorted(rng.sample(cuts(column), 2))
    above = {"low": low, "low_closed": rng.random() < 0.5}
    below = {"high": high, "high_closed": rng.random() < 0.5}
    bounds = rng.choice([above, above, below, below, above | below, {"low": low, "high": low}])
    return Interval(column.name, missing=missing, **bounds)


def random_list(seed, n_rules=6, schema=None):
    rng = random.Random(seed)
    schema = schema or random_schema(rng)
    rules = []
    for number in rng.sample(range(1, 3 * n_rules), n_rules):
        alternatives = tuple(
            tuple(random_condition(rng, column) for column in rng.sample(schema.columns, width))
            for width in (rng.randint(1, min(3, len(schema.columns))) for _ in range(rng.choice([1, 1, 2])))
        )
        outcome, counts = _outcome_and_counts(rng, schema)
        rules.append(Rule(number, alternatives, schema.target.decode(outcome), counts))
    outcome, counts = _outcome_and_counts(rng, schema)
    return RuleModel(schema, (*rules, else_rule(schema.target.decode(outcome), counts)))


def _random_test(rng, schema, outcome, counts, first_child):
    position = rng.randrange(len(schema.columns))
    column = schema.columns[position]
    if column.kind.is_ordered:
        threshold = rng.choice([*cuts(column), math.inf])
        missing = 1 if threshold == math.inf else rng.randrange(2)
        return Node(outcome, counts, position, (first_child, first_child + 1), threshold, missing)
    width = rng.randint(2, len(column.categories))
    route = [branch % width for branch in range(len(column.categories))]
    rng.shuffle(route)
    children = range(first_child, first_child + width)
    return Node(
        outcome,
        counts,
        position,
        children,
        missing=rng.randrange(width),
        route=[*route, rng.randrange(width)],
    )


def random_tree(seed, n_splits=7, schema=None):
    """A tree with up to `n_splits` tests, in which some row reaches every leaf."""
    rng = random.Random(seed)
    schema = schema or random_schema(rng)
    nodes, paths, leaves = [Node(*_outcome_and_counts(rng, schema))], [{}], [0]
    for _ in range(20 * n_splits):
        if len(nodes) - len(leaves) == n_splits:
            break
        leaf = rng.choice(leaves)
        test = _random_test(rng, schema, nodes[leaf].outcome, nodes[leaf].counts, len(nodes))
        name = schema.columns[test.column].name
        stump = Tree.from_nodes([test] + [Node(0, test.counts)] * test.children[-1])
        branches = [paths[leaf].get(name, branch).intersect(branch) for branch in stump.branches(0, schema)]
        if any(branch.no_value and not branch.missing for branch in branches):
            continue
        nodes[leaf] = test
        leaves.remove(leaf)
        leaves.extend(test.children)
        nodes.extend(Node(*_outcome_and_counts(rng, schema)) for _ in branches)
        paths.extend({**paths[leaf], name: branch} for branch in branches)
    return RuleModel(schema, Tree.from_nodes(nodes))


def probes(column):
    """Every value that a random model can tell apart, as a user would hold it; None is missing."""
    if not column.kind.is_ordered:
        unseen = {Kind.TEXT: ["never seen"], Kind.INTEGER: [99]}.get(column.kind, [])
        return [None, *column.categories, *unseen, *column.missing_codes]
    if column.kind.is_time:
        return [None, *(column.decode(cut + step) for cut in cuts(column) for step in (-1, 0, 1))]
    near = [math.nextafter(cut, side) for cut in NUMBERS for side in (-math.inf, math.inf)]
    return [None, *NUMBERS, *near, *column.missing_codes]


def random_rows(seed, schema, n_rows=200):
    rng = random.Random(seed)
    values = {column.name: probes(column) for column in schema.columns}
    return [{name: rng.choice(choices) for name, choices in values.items()} for _ in range(n_rows)]


def _present(column, value):
    return value is not None and value not in column.missing_codes


def matches(rule, schema, row):
    def holds(condition):
        column, value = schema[condition.column], row[condition.column]
        if not _present(column, value):
            return condition.missing
        return condition.holds(column.encode(value) if column.kind.is_ordered else value)

    return any(all(map(holds, alternative)) for alternative in rule.alternatives)


def decide(model, row):
    """The rule that decides a row, found the slow and obvious way."""
    return next((rule for rule in model.rules if matches(rule, model.schema, row)), None)


def as_table(rows, columns):
    values = tuple(
        np.array(
            [
                column.encode(row[column.name]) if _present(column, row[column.name]) else np.nan
                for row in rows
            ]
        )
        for column in columns
    )
    return Table(tuple(columns), values, len(rows))
