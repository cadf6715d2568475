"""Rows made from the rules: one for each rule, and those at the edges."""

import math
from collections.abc import Iterator

from treerules.model.conditions import Condition, Interval
from treerules.model.core import RuleModel
from treerules.model.regions.bitsets import below
from treerules.model.regions.decisions import Decisions
from treerules.model.regions.space import Box, Row
from treerules.model.regions.values import after, before, extremes, unseen_label
from treerules.model.schema import Column, Kind, Value
from treerules.model.values import coded_values

# Past this many conditions, one that many rules repeat, as a tree's leaves do, is probed in the first alone.
_PROBE_EVERY_CONDITION = 3_000
# How many categories to try on each condition. Every category is also tried once for its column.
_CATEGORIES_A_CONDITION = 24


def boundary_rows(model: RuleModel) -> list[Row]:
    """Rows over `model.inputs` on which a faulty export would go wrong, each once.

    One reaches each alternative that can be reached. Others change one of its columns: to each threshold and
    the values either side, to missing, to each missing code and category, and to a category never seen. Where
    it can be done, the other columns are set so that this one condition settles which rule decides.
    """
    decisions = Decisions.of_models(model)
    space = decisions.space
    rows: list[Row] = []
    probed: set[Condition] = set()
    thorough = model.n_conditions <= _PROBE_EVERY_CONDITION
    alternatives = (alternative for rule in model.rules for alternative in rule.alternatives)
    for position, alternative in enumerate(alternatives):
        reached = decisions.escape(decisions[position], below(position))
        if reached is None:
            continue
        rows.append(space.row(reached))
        # Keeping clear of earlier rules takes a search for each value.
        earlier = below(position) if thorough else 0
        for condition in alternative:
            if thorough or condition not in probed:
                probed.add(condition)
                rows.extend(_probes(decisions, position, earlier, reached, condition))
    usual = space.row({})
    rows.append(dict.fromkeys(usual))
    for column in space.columns:
        rows.extend({**usual, column.name: value} for value in (*column.categories, *oddities(column)))
    return list({tuple(row.values()): row for row in rows if "" not in row.values()}.values())


def _probes(
    decisions: Decisions, position: int, earlier: int, reached: Box, test: Condition
) -> Iterator[Row]:
    space = decisions.space
    row = space.row(reached)
    axis = space.positions[test.column]
    column = space.columns[axis]
    rows: dict[int, Row] = {}
    for value in (*_edges(column, test), *oddities(column)):
        atom = space.axes[axis].atom(value)
        if atom not in rows:
            rows[atom] = row
            if earlier & decisions.meeting({**reached, axis: atom}):
                clear = decisions.quick_escape({**decisions[position], axis: atom}, earlier)
                rows[atom] = row if clear is None else space.row(clear)
        yield {**rows[atom], column.name: value}


def _edges(column: Column, condition: Condition) -> list[Value]:
    if isinstance(condition, Interval):
        least, greatest = extremes(column)
        bounds = [bound for bound in (condition.low, condition.high) if math.isfinite(bound)]
        near = [value for bound in bounds for value in (before(column, bound), bound, after(column, bound))]
        return [column.decode(value) for value in near if math.isfinite(value) and least <= value <= greatest]
    named = sorted(condition.values)[:_CATEGORIES_A_CONDITION]
    return [*named, *column.categories[:_CATEGORIES_A_CONDITION]]


def oddities(column: Column) -> list[Value | None]:
    """Missing in each of its spellings, and a category never seen."""
    if column.is_score:
        return []
    unseen = [unseen_label(column)] if column.kind in (Kind.TEXT, Kind.INTEGER) else []
    codes = coded_values(column).values()
    return [
        None,
        *(column.decode(float(code)) if column.kind.is_ordered else code for code in codes),
        *unseen,
    ]
