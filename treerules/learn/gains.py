"""What each column would gain at one node: the worked table of a textbook, from the grower itself."""

from dataclasses import dataclass, replace

import numpy as np

from treerules.learn.objective import Objective
from treerules.learn.ranks import as_levels, as_ranks, rank_column
from treerules.learn.settings import Settings
from treerules.learn.source import MemorySource
from treerules.learn.tree.grower import Grower
from treerules.learn.tree.memory import MemoryRows
from treerules.learn.validation.folds import Observations
from treerules.model.conditions import Condition, Members
from treerules.model.schema import Column, Floats, Label, Schema
from treerules.model.table import Dataset, Table
from treerules.model.tree import Tree


@dataclass(frozen=True)
class BranchFigures:
    """In regression, `counts` is one total and `entropy` is None."""

    condition: Condition
    counts: tuple[float, ...]
    entropy: float | None


@dataclass(frozen=True)
class ColumnGains:
    """Figures are in bits, on the rows where the column is known; `gain` is scaled by their share.

    Attributes:
        gini_index: With one branch for each category or, for a number, at the threshold of `branches`.
        best_split: The first branch of the best binary split, by Gini or by squared error.
        best_gini: The Gini index of that split.
        variance: In regression, what is left after that split. `gain` is then what it removes.
    """

    name: str
    gain: float
    conditional_entropy: float | None = None
    split_information: float | None = None
    gain_ratio: float | None = None
    gini_index: float | None = None
    best_gini: float | None = None
    variance: float | None = None
    best_split: Condition | None = None
    branches: tuple[BranchFigures, ...] = ()


@dataclass(frozen=True)
class NodeGains:
    schema: Schema
    n_rows: float
    counts: dict[Label, float]
    entropy: float | None
    gini: float | None
    variance: float | None
    columns: tuple[ColumnGains, ...]


def node_gains(data: Dataset) -> NodeGains:
    schema = data.schema
    totals = MemorySource(Observations.of(data, examine=False), Settings()).totals
    objective = Objective.of(schema, totals, Settings())
    columns = tuple(_column_gains(data, column, objective) for column in schema.columns)
    if schema.is_regression:
        variance = float(np.average((data.y - objective.center) ** 2, weights=data.weights))
        return NodeGains(schema, data.total_weight, {}, None, None, variance, columns)
    counts = data.tally(np.zeros(len(data.y), int), 1)
    entropy, gini = (_mean_impurity(counts, objective, criterion) for criterion in ("entropy", "gini"))
    by_class = dict(zip(schema.classes, counts[0].tolist(), strict=True))
    return NodeGains(schema, data.total_weight, by_class, entropy, gini, None, columns)


def _mean_impurity(stats: Floats, objective: Objective, criterion: str) -> float:
    return (
        float(replace(objective, criterion=criterion).impurity(stats).sum() / objective.mass(stats).sum())
        + 0.0
    )


def _stump(data: Dataset, objective: Objective, algorithm: str) -> Tree:
    settings = Settings(algorithm=algorithm, prune="none", max_depth=1)
    criterion = objective.criterion if objective.is_regression else settings.method.criterion
    aim = replace(objective, criterion=criterion, direction=objective.direction[:1])
    grower = Grower(data.schema, aim, settings, data.total_weight)
    return grower.grow(MemoryRows.of(data, multiway=settings.method.multiway))[0]


def _column_gains(data: Dataset, column: Column, objective: Objective) -> ColumnGains:
    if column.is_ordinal:
        figures = _column_gains(as_ranks(data), rank_column(column), objective)
        branches = tuple(
            replace(each, condition=as_levels(each.condition, column)) for each in figures.branches
        )
        return replace(
            figures,
            best_split=figures.best_split and as_levels(figures.best_split, column),
            branches=branches,
        )
    values = data.table[column.name]
    known = replace(data, table=Table((column,), (values,), len(values))).take(~np.isnan(values))
    if not known.table.n_rows:
        return ColumnGains(column.name, 0.0)
    share = known.total_weight / data.total_weight
    binary = _stump(known, objective, "cart")
    best_split = _branches(binary, known)[0] if binary.n_nodes > 1 else None
    after_binary = _mean_impurity(binary.counts[binary.column < 0], objective, objective.criterion)
    if objective.is_regression:
        gain = share * (_mean_impurity(binary.counts[:1], objective, objective.criterion) - after_binary)
        weights = binary.counts[1:, 0].tolist()
        sides = tuple(
            BranchFigures(test, (n,), None) for test, n in zip(_branches(binary, known), weights, strict=True)
        )
        return ColumnGains(column.name, gain, variance=after_binary, best_split=best_split, branches=sides)

    stump = _stump(known, objective, "id3")
    leaves = stump.counts[stump.column < 0]
    conditional = _mean_impurity(leaves, objective, "entropy")
    gain = max(share * (_mean_impurity(stump.counts[:1], objective, "entropy") - conditional), 0.0)
    # As in C4.5, the missing rows are one more branch here.
    sizes = np.append(leaves.sum(axis=1), max(data.total_weight - known.total_weight, 0))
    information = _mean_impurity(sizes[None], replace(objective, class_mass=np.ones(len(sizes))), "entropy")
    branches = tuple(
        BranchFigures(test, tuple(counts.tolist()), _mean_impurity(counts[None], objective, "entropy"))
        for test, counts in zip(_branches(stump, known), stump.counts[1:], strict=True)
    )
    return ColumnGains(
        column.name,
        gain,
        conditional,
        information,
        gain / information if information else None,
        _mean_impurity(leaves, objective, "gini"),
        after_binary,
        best_split=best_split,
        branches=branches,
    )


def _branches(stump: Tree, data: Dataset) -> list[Condition]:
    """A stump's conditions, naming only the categories that these rows hold."""
    (column,), (values,) = data.table.columns, data.table.values
    tests = stump.branches(0, data.schema) if stump.n_nodes > 1 else []
    if column.kind.is_ordered:
        return [replace(test, missing=False) for test in tests]
    present = [column.categories[int(code)] for code in np.unique(values)]
    return [Members(column.name, frozenset(filter(test.holds, present))) for test in tests]  # type: ignore[arg-type]
