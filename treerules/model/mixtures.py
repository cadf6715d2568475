"""Rows on which a faulty export or import of a model with scores would go wrong."""

import math
import random
from dataclasses import replace
from itertools import cycle

import numpy as np

from treerules.model.core import RuleModel
from treerules.model.ensembles import thresholds_of
from treerules.model.regions.rows import boundary_rows, oddities
from treerules.model.regions.space import Row
from treerules.model.results import Results
from treerules.model.schema import Value
from treerules.model.table import table_of_rows

_N_MIXTURES = 5_000
# For each column of an ensemble, how many of its thresholds are tried.
_N_THRESHOLDS = 100


def scored_rows(model: RuleModel) -> list[Row]:
    """The boundary rows of each term, split and deciding rule, and then random mixtures of their values.

    Of the mixtures, those are kept whose scores lie nearest to each bound on them, and some others.
    """
    if model.link:
        found = _near_splits(model)
    else:
        parts = [*map(model.with_only, model.terms), replace(model, scorecards=())]
        found = [row for part in parts for row in boundary_rows(part)]
    choices = {
        column.name: [*dict.fromkeys(row[column.name] for row in found if column.name in row)] or [None]
        for column in model.inputs
    }
    rng = random.Random(0)
    picks = {name: rng.choices(values, k=_N_MIXTURES) for name, values in choices.items()}
    mixtures = [{name: values[place] for name, values in picks.items()} for place in range(_N_MIXTURES)]
    totals = Results.of(model, table_of_rows(model.inputs, mixtures)).scores
    kept = {*range(_N_MIXTURES // 20)}
    for test in {test for rule in model.rules for tests in rule.alternatives for test in tests}:
        for bound in filter(math.isfinite, test.cuts if test.column in totals else ()):  # type: ignore[union-attr]
            order = np.argsort(totals[test.column], kind="stable")
            middle = int(np.searchsorted(totals[test.column][order], bound, "right"))
            kept.update(order[max(middle - 5, 0) : middle + 5].tolist())
    filled = [
        {name: row.get(name, other[name]) for name in choices} for row, other in zip(found, cycle(mixtures))
    ]
    return list(
        {tuple(row.values()): row for row in (*filled, *(mixtures[at] for at in sorted(kept)))}.values()
    )


def _near_splits(model: RuleModel) -> list[Row]:
    """Parts of rows, each of one column: at and just above thresholds, each category, and missing."""
    thresholds = thresholds_of(model)
    parts: list[Row] = []
    for column in model.inputs:
        cuts = np.unique(thresholds[column.name])
        cuts = cuts[:: len(cuts) // _N_THRESHOLDS + 1]
        values: list[Value | None] = [
            *cuts.tolist(),
            *np.nextafter(cuts, np.inf).tolist(),
            *column.categories,
        ]
        parts += [
            {column.name: value} for value in (*values, *[0.0] * column.kind.is_ordered, *oddities(column))
        ]
    return parts
