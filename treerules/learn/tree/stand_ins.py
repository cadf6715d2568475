"""Stand-ins: one value for each column that says where missing values and new categories go."""

from dataclasses import replace

import numpy as np

from treerules.learn.settings import Settings
from treerules.learn.tree.criteria import weight_of
from treerules.learn.tree.lists import KEY_SHIFT, MISSING_KEY, ROW_MASK, Words
from treerules.learn.tree.rows import Rows
from treerules.learn.tree.shrinkage import MANY_CATEGORIES
from treerules.model.schema import Column, Floats, Ints, Kind, Schema
from treerules.model.thresholds import readable
from treerules.model.tree import Tree
from treerules.parallel import in_parts, kernel


def with_stand_ins(schema: Schema, rows: Rows, settings: Settings) -> Schema:
    """The schema with each column's missing rate and stand-ins, from rows that are still at the root.

    A number's stand-in is a short decimal near its median, and a category's is the commonest. A column
    with missing values gets none for those, since each node learns where they go. Among very many
    categories none is typical, so a new one gets no stand-in, and takes the largest branch.
    """
    lists, n_columns = next(rows.lists()), len(schema.columns)
    typical, missing_rate = np.zeros((n_columns, 3), np.uint64), np.zeros(n_columns)
    ordered = np.array([column.kind.is_ordered for column in schema.columns])

    def describe(start: int, stop: int) -> None:
        part = slice(start, stop)
        _describe(
            lists.entries[part],
            lists.starts[part],
            lists.weights,
            ordered[part],
            typical[part],
            missing_rate[part],
        )

    in_parts(describe, n_columns, lists.entries.size)
    middle = np.zeros(n_columns)
    complete = np.flatnonzero(ordered & (missing_rate == 0))
    low, high = rows.gap(complete, typical[complete, 0], typical[complete, 1])
    kinds = [schema.columns[column].kind for column in complete.tolist()]
    middle[complete] = np.where(low < high, readable(low, high, rows.whole[complete], kinds), low)
    middle[~np.isfinite(middle)] = 0
    commonest = (typical[:, 2] >> KEY_SHIFT).tolist()
    many = [settings.shrinks and len(column.categories) > MANY_CATEGORIES for column in schema.columns]
    columns = map(_described, schema.columns, missing_rate.tolist(), middle.tolist(), commonest, many)
    return Schema(tuple(columns), schema.target)


def _described(column: Column, missing_rate: float, middle: float, commonest: int, many: bool) -> Column:
    usual = None if column.kind.is_ordered or missing_rate == 1 else column.categories[commonest]
    missing_as = None if missing_rate > 0 else middle if column.kind.is_ordered else usual
    if missing_as in column.missing_codes:
        missing_as = None
    other_as = None if column.kind is Kind.BOOLEAN or many else usual
    return replace(column, missing_as=missing_as, other_as=other_as, missing_rate=round(missing_rate, 6))


def routed_by_stand_ins(tree: Tree, schema: Schema) -> Tree:
    """The tree in which missing values and new categories follow their stand-ins at every node."""
    missing, routes = tree.missing.copy(), tree.routes.copy()
    missing_as, other_as, n_categories = np.array(
        [
            (
                np.nan if column.missing_as is None else column.encode(column.missing_as),
                np.nan if column.other_as is None else column.encode(column.other_as),
                len(column.categories),
            )
            for column in schema.columns
        ]
    )[tree.column].T
    by_value = (tree.threshold < np.inf) & ~np.isnan(missing_as)
    missing[by_value] = missing_as[by_value] > tree.threshold[by_value]
    nodes = (tree.route_start >= 0) & ~np.isnan(missing_as)
    missing[nodes] = routes[tree.route_start[nodes] + missing_as[nodes].astype(int)]
    nodes = (tree.route_start >= 0) & ~np.isnan(other_as)
    start = tree.route_start[nodes]
    routes[start + n_categories[nodes].astype(int)] = routes[start + other_as[nodes].astype(int)]
    return replace(tree, missing=missing, routes=routes)


@kernel
def _describe(
    entries: Words, starts: Ints, weights: Floats | None, ordered: Ints, typical: Words, missing_rate: Floats
) -> None:
    """Find each column's entries at 45% and 55% of the weight, its commonest, and its share missing."""
    for column in range(len(entries)):
        words = entries[column, : starts[column, 1]]
        total = float(len(words))
        if weights is not None:
            total = 0.0
            for word in words:
                total += weights[word & ROW_MASK]
        passed = run = most = 0.0
        previous = words[0]
        for word in words:
            weight = weight_of(weights, word & ROW_MASK)
            if word >> KEY_SHIFT == MISSING_KEY:
                missing_rate[column] += weight
            elif ordered[column]:
                for side in range(2):
                    if passed < (0.45 + 0.1 * side) * total * (1 - 1e-9):
                        typical[column, side] = word
            else:
                run = weight + run * ((word ^ previous) <= ROW_MASK)
                if run > most * (1 + 1e-9):
                    most, typical[column, 2] = run, word
            passed += weight
            previous = word
        missing_rate[column] /= passed
