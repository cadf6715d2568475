"""The interface through which a tree learner reads rows, and its implementation in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Protocol

import numpy as np

from treerules.learn.objective import Objective, require_modest
from treerules.learn.prune.outliers import Bounds, capped
from treerules.learn.settings import Settings
from treerules.learn.tree.memory import MemoryRows
from treerules.learn.tree.rows import Rows
from treerules.learn.validation.folds import Observations, WeightScale
from treerules.model.predictor import tree_predictor
from treerules.model.schema import Floats, Schema
from treerules.model.table import Dataset
from treerules.model.tree import Tree

# From this much weight up, one holdout judges a subtree as well as folds do, at a tenth of the cost.
LARGE = 100_000
# Once this much weight has been held out, further folds add nothing.
ENOUGH_HELD_OUT = LARGE // 5

CountNodes = Callable[[Tree, Objective], Floats]


@dataclass(frozen=True, eq=False)
class Part:
    """Rows to grow on, and those held out of them.

    Attributes:
        tally: For each node of a tree, the held-out rows that reach it; see `Objective`.
        data: The rows to grow on as a table, if they are in memory.
    """

    rows: Rows
    tally: CountNodes
    data: Callable[[], Dataset | None]


class Source(Protocol):
    schema: Schema

    @property
    def totals(self) -> Floats:
        """The weight in each class or, in regression, the weight and the mean."""

    @property
    def scale(self) -> WeightScale:
        """How the weights that the source gives relate to the user's."""

    @property
    def prefers_holdout(self) -> bool:
        """Whether alpha must be chosen on `holdout`, and never on `folds`."""

    @property
    def targets(self) -> tuple[Floats, Floats | None]:
        """The targets and weights of all the rows, or of a sample and the two extremes."""

    def capped(self, bounds: Bounds) -> "Source":
        """The same rows, with a number target held within `bounds`."""

    def count(self, tree: Tree, objective: Objective) -> Floats:
        """The tally of all the rows."""

    def everything(self) -> Part:
        """All the rows, with a tally of the same. Growing on them may use them up."""

    def holdout(self, share: float) -> Part: ...

    def folds(self, n_folds: int, n_used: int) -> Iterator[tuple[Rows, list[CountNodes]]]:
        """The first `n_used` folds, some at a time: a root for each, and the tally of what each holds out."""


class MemorySource:
    """Implements `Source`. With `validation`, those rows are the holdout and none are split off."""

    def __init__(self, rows: Observations, settings: Settings, validation: Dataset | None = None) -> None:
        self.data = data = rows.data
        self.targets = (data.y, data.weights)
        self.schema, self.scale = data.schema, rows.scale
        self._observations, self._settings, self._validation = rows, settings, validation
        self.prefers_holdout = validation is not None
        if self.schema.is_regression:
            require_modest(data.target.name, float(np.abs(data.y).max()))
            self.totals = np.array([self.data.total_weight, np.average(data.y, weights=data.weights)])
        else:
            self.totals = (
                np.bincount(data.y.astype(np.intp), self.data.weights, len(self.schema.classes)) * 1.0
            )

    @cached_property
    def rows(self) -> MemoryRows:
        return MemoryRows.of(
            self.data, multiway=self._settings.method.multiway, spread=self._settings.spreads
        )

    def capped(self, bounds: Bounds) -> "MemorySource":
        validation = self._validation and capped(self._validation, bounds)
        return MemorySource(self._observations.capped(bounds), self._settings, validation)

    def count(self, tree: Tree, objective: Objective) -> Floats:
        return tally(self.data, tree, objective)

    def everything(self) -> Part:
        return Part(self.rows, self.count, lambda: self.data)

    def holdout(self, share: float) -> Part:
        if self._validation is not None:
            return replace(self.everything(), tally=partial(tally, self._validation))
        held = self._observations.holdout(share, self._settings.seed)
        kept = self.data.row_weights - held
        return Part(self.rows.subsets(kept[None]), self._tally(held), lambda: self.data.weighted(kept))

    def folds(self, n_folds: int, n_used: int) -> Iterator[tuple[Rows, list[CountNodes]]]:
        folds = islice(self._observations.folds(n_folds, self._settings.seed), n_used)
        while batch := list(islice(folds, self.rows.batch_size)):
            yield self.rows.subsets(self.data.row_weights - np.array(batch)), list(map(self._tally, batch))

    def _tally(self, held: Floats) -> CountNodes:
        return partial(tally, self.data.weighted(held))


def tally(data: Dataset, tree: Tree, objective: Objective) -> Floats:
    """For each node, the rows of `data` that reach it."""
    leaves = tree_predictor(tree, data.table.columns, np.arange(tree.n_nodes)).run(data.table)
    if not objective.is_regression:
        return tree.sum_leaves(data.tally(leaves, tree.n_nodes))
    powers = objective.powers(data.y) * (1 if data.weights is None else data.weights)
    return tree.sum_leaves(np.column_stack([np.bincount(leaves, power, tree.n_nodes) for power in powers]))
