"""Ordered categories are learned as their ranks, which are numbers, and stored as sets of levels."""

from dataclasses import replace

import numpy as np

from treerules.model.conditions import Condition, Interval, Members
from treerules.model.core import RuleModel
from treerules.model.rule import Rule
from treerules.model.schema import Column, Kind, Schema
from treerules.model.table import Dataset, Table
from treerules.model.tree import Tree


def has_levels(schema: Schema) -> bool:
    return any(column.is_ordinal for column in schema.columns)


def rank_column(column: Column) -> Column:
    """A level's float form is already its rank, so only the column changes."""
    return Column(column.name, Kind.NUMBER) if column.is_ordinal else column


def as_ranks(data: Dataset) -> Dataset:
    """The same rows, with a number column in place of each ordered one."""
    return replace(data, table=replace(data.table, columns=tuple(map(rank_column, data.table.columns))))


def from_ranks(data: Dataset, schema: Schema) -> Dataset:
    """The reverse. A value just above a cut point takes the same branches as the next rank."""
    if not has_levels(schema):
        return data
    pairs = zip(schema.columns, data.table.values, strict=True)
    values = tuple(np.ceil(ranks) if column.is_ordinal else ranks for column, ranks in pairs)
    return replace(data, table=Table(schema.columns, values, data.table.n_rows))


def as_levels(condition: Condition, column: Column) -> Condition:
    """A test of ranks as one of levels. A value that is no level goes with the column's stand-in."""
    if not (column.is_ordinal and isinstance(condition, Interval)):
        return condition
    passing = frozenset(level for level, rank in column.codes.items() if condition.holds(rank))
    if column.other_as in passing:
        return Members(column.name, frozenset(column.categories) - passing, True, condition.missing)
    return Members(column.name, passing, False, condition.missing)


def with_levels(model: RuleModel, data: Dataset) -> RuleModel:
    """A model that was learned on ranks, on the columns of `data`. That may be a sample of the rows."""
    if not has_levels(data.schema):
        return model
    columns = [_restored(learned, data) for learned in model.schema.columns]
    schema = replace(model.schema, columns=tuple(columns))
    if model.tree:
        return replace(model, schema=schema, logic=_routed(model.tree, schema))

    def on_levels(rule: Rule) -> Rule:
        each = (tuple(as_levels(test, schema[test.column]) for test in tests) for tests in rule.alternatives)
        return replace(rule, alternatives=tuple(each))

    return replace(model.with_rules(on_levels), schema=schema)


def _restored(learned: Column, data: Dataset) -> Column:
    """The stand-in is the middle level. A column with missing values has the commonest, for new ones only."""
    column = data.schema[learned.name]
    if not column.is_ordinal:
        return learned
    middle = None if learned.missing_as is None else column.categories[int(learned.missing_as)]
    ranks = data.table[column.name]
    present = ~np.isnan(ranks)
    commonest = np.bincount(ranks[present].astype(np.intp), data.row_weights[present], 1).argmax()
    other = column.categories[commonest] if middle is None else middle
    return replace(column, missing_as=middle, other_as=other, missing_rate=learned.missing_rate)


def _routed(tree: Tree, schema: Schema) -> Tree:
    """The tree with a route in place of each threshold on a rank."""
    threshold, route_start = tree.threshold.copy(), tree.route_start.copy()
    routes: list[int] = []
    for node in np.flatnonzero(tree.column >= 0).tolist():
        column = schema.columns[tree.column[node]]
        if column.kind.is_ordered:
            continue
        route_start[node] = len(routes)
        if column.is_ordinal:
            ranks = [*column.codes.values(), column.codes[column.other_as]]
            routes += [int(rank > threshold[node]) for rank in ranks]
            threshold[node] = np.nan
        else:
            routes += tree.route(node, schema)
    return replace(tree, threshold=threshold, route_start=route_start, routes=np.array(routes, np.int32))
