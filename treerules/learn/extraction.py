"""Learning a short model from another model's answers, on real rows and on mixtures of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from treerules.errors import TreerulesError
from treerules.learn.fitting import fit
from treerules.learn.settings import Settings
from treerules.model.core import RuleModel
from treerules.model.schema import Column, Floats, Ints
from treerules.model.table import Dataset, Table

_MOST_REAL, _N_INVENTED = 20_000, 20_000
# The share of an invented row's cells that come from other rows, and of those, from beside a threshold.
_MIXED, _AT_THRESHOLDS = 0.2, 0.25
# Of the invented rows, this share begins as a row of the third that the teacher is least sure of.
_DOUBTFUL = 0.4


class Answers(NamedTuple):
    """A teacher's predictions in the target's float form, or NaN if they have none, and any probabilities."""

    y: Floats
    rates: Floats | None = None


@dataclass(frozen=True, eq=False)
class Teacher:
    """A model that can be asked about mixtures of the rows of `table`.

    Attributes:
        ask: Answers for some rows, given as the row of `table` that each cell comes from: (columns, rows).
        thresholds: By column, those that the model is known to test.
    """

    table: Table
    target: Column
    ask: Callable[[Ints], Answers]
    thresholds: Mapping[str, Floats] = field(default_factory=dict)

    def about(self, rows: Ints) -> Answers:
        """Its answers for rows as they are."""
        return self.ask(np.tile(rows, (len(self.table.columns), 1)))


def mixed(table: Table, donors: Ints) -> Table:
    """The rows that `Teacher.ask` is asked about."""
    pairs = zip(table.values, donors, strict=True)
    return Table(table.columns, tuple(values[rows] for values, rows in pairs), donors.shape[1])


def lessons(teacher: Teacher, rows: Ints, rng: np.random.Generator) -> Dataset:
    """These rows and mixtures of them, with the teacher's answers. No cell comes from any other row."""
    table, is_known = teacher.table, np.ones(teacher.table.n_rows, bool)
    for column, values in zip(table.columns, table.values, strict=True):
        is_known &= column.kind.is_ordered or values != len(column.categories)
    if not len(rows := rng.permutation(rows[is_known[rows]])[:_MOST_REAL]):
        raise TreerulesError("Every row has a category that the model never saw. Give rows like its own.")
    bases = rng.choice(rows, _N_INVENTED)
    if (rates := teacher.about(rows).rates) is not None and rates.shape[1] > 1:
        leads = np.diff(np.sort(rates)[:, -2:])[:, 0]
        doubtful = rows[np.argsort(leads, kind="stable")[: len(rows) // 3 + 1]]
        bases = np.where(rng.random(len(bases)) < _DOUBTFUL, rng.choice(doubtful, len(bases)), bases)
    donors = []
    for column, values in zip(table.columns, table.values, strict=True):
        others, draws = rng.choice(rows, len(bases)), rng.random(len(bases))
        if len(cuts := teacher.thresholds.get(column.name, np.zeros(0))):
            order = rows[np.argsort(values[rows], kind="stable")]
            beside = np.searchsorted(values[order], rng.choice(cuts, len(bases)), "right")
            near = order.take(beside - rng.integers(0, 2, len(bases)), mode="clip")
            others = np.where(draws < _MIXED * _AT_THRESHOLDS, near, others)
        donors.append(np.concatenate([rows, np.where(draws < _MIXED, others, bases)]))
    y = teacher.ask(np.array(donors)).y
    return Dataset(mixed(table, np.array(donors)), teacher.target, y).take(np.isfinite(y))


def student(data: Dataset, settings: Settings, size: int) -> RuleModel:
    """The model of at most `size` conditions."""
    if not settings.method.is_tree:
        return fit(data, replace(settings, max_conditions=size))
    # Every leaf repeats the tests above it, so a tree has room for few.
    leaves = size // 2 + 1
    while (model := fit(data, replace(settings, max_leaf_nodes=leaves, prune="none"))).n_conditions > size:
        leaves = min(leaves - 1, max(int(leaves * (size / model.n_conditions) ** 0.5), 1))
    return model
