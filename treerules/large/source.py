"""An engine as a source of training data. The learner is the same one that works in memory."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from treerules.feedback import progress
from treerules.large.binning import Binning
from treerules.large.engine import Block, Engine, SparseArray
from treerules.large.histograms import HistogramLayout
from treerules.large.rows import CountedRows
from treerules.large.sampling import Summary
from treerules.learn.objective import N_POWERS, Objective
from treerules.learn.prune.outliers import Bounds, capped
from treerules.learn.settings import Settings
from treerules.learn.source import CountNodes, Part, tally
from treerules.learn.tree.rows import Rows
from treerules.model.predictor import tree_predictor
from treerules.model.schema import Floats, Ints
from treerules.model.table import Dataset
from treerules.model.tree import Node, Tree


@dataclass(frozen=True)
class Selection:
    """Which rows to take: for each of a block's two holdouts, those in it (True), the rest, or all (None)."""

    pruning: bool | None = None
    scoring: bool | None = None
    unit: float = 1.0

    def __call__(self, block: Block) -> Floats:
        weights = (np.ones(len(block.y)) if block.weights is None else block.weights) / self.unit
        for held, wanted in zip(block.held, (self.pruning, self.scoring), strict=True):
            if wanted is not None:
                weights = weights * (held if wanted else Block.WHOLE - held) / Block.WHOLE
        return weights


class EngineSource:
    """Implements `Source`, over an engine that keeps the blocks of `binning`."""

    prefers_holdout = True

    def __init__(
        self,
        engine: Engine,
        summary: Summary,
        settings: Settings,
        rows: Selection,
        validation: Dataset | None,
    ) -> None:
        binning = self._binning = summary.binning
        self.schema, self.scale = binning.schema, summary.scale
        self._engine, self._validation, self._sample = engine, validation, summary.sample
        self._rows = replace(rows, unit=self.scale.unit)
        # Sums are 64-bit whole numbers, with as many binary places as the largest possible total leaves.
        scale = 2.0 ** np.floor(61 - np.log2(engine.n_rows * binning.max_weight / self.scale.unit))
        starts, n_classes = np.append(0, np.cumsum(binning.n_bins + 2)), len(self.schema.classes)
        self._layout = HistogramLayout(starts, n_classes, scale, *binning.target_range, settings.spreads)
        center = self._layout.center
        root = self._counts(self._rows, Tree.from_nodes([Node(0, [0])]), center)[0]
        self.weight = float(root.sum() if n_classes else root[0])
        self.totals = root if n_classes else np.array([root[0], center + root[1] / max(root[0], 1e-300)])

    @property
    def targets(self) -> tuple[Floats, Floats]:
        extremes = self._binning.target_range
        return np.append(self._sample.y, extremes), np.append(self._sample.row_weights, (0, 0))

    def capped(self, bounds: Bounds) -> "EngineSource":
        source = copy(self)
        low, high = np.clip(self._binning.target_range, *bounds).tolist()
        source._layout = self._layout._replace(low=low, high=high)
        source._validation = self._validation and capped(self._validation, bounds)
        return source

    def count(self, tree: Tree, objective: Objective) -> Floats:
        return self._counts(self._rows, tree, objective.center)

    def everything(self) -> Part:
        return self._part(self._rows, self._rows)

    def holdout(self, share: float) -> Part:
        """The share was fixed when the blocks were made."""
        if self._validation is not None:
            return replace(self.everything(), tally=partial(tally, self._validation))
        part = self._part(replace(self._rows, pruning=False), replace(self._rows, pruning=True))
        # A hash can hold out all of a few rows.
        return part if next(part.rows.lists()).starts[0, -1] else self.everything()

    def folds(self, n_folds: int, n_used: int) -> Iterator[tuple[Rows, list[CountNodes]]]:
        """Just the one holdout, since each fold would cost as many passes again."""
        part = self.holdout(1 / n_folds)
        yield part.rows, [part.tally]

    def _part(self, grown: Selection, tallied: Selection) -> Part:
        def count(tree: Tree, objective: Objective) -> Floats:
            return self._counts(tallied, tree, objective.center)

        return Part(CountedRows(self._engine, self._binning, self._layout, grown), count, lambda: None)

    def _counts(self, rows: Selection, tree: Tree, center: float) -> Floats:
        progress("Counting the rows of each leaf")
        layout = self._layout
        reach = 2.0 ** np.ceil(np.log2(max(center - layout.low, layout.high - center, 1e-300)))
        count = partial(_count_leaves, self._binning, layout, rows, tree, center, reach)
        (cells,) = self._engine.count_blocks(count)
        counts = cells.dense(tree.n_nodes, layout.n_classes or N_POWERS) / layout.scale
        return tree.sum_leaves(counts if layout.n_classes else counts * reach ** np.arange(N_POWERS))


def _count_leaves(
    binning: Binning,
    layout: HistogramLayout,
    rows: Selection,
    tree: Tree,
    center: float,
    reach: float,
    blocks: Iterator[Block],
) -> list[SparseArray]:
    """Each leaf's tally. In regression, distances from `center` are in units of `reach`."""
    n_classes = layout.n_classes
    counts = np.zeros((tree.n_nodes, n_classes or N_POWERS), np.int64)
    predictor = tree_predictor(tree, binning.schema.columns, np.arange(tree.n_nodes))
    for block in blocks:
        weights = rows(block)
        if tree.n_nodes == 1:
            leaves: Ints = np.zeros(len(weights), np.intp)
            y = block.y
        else:
            data = binning.decode(block, weights)
            leaves, y, weights = predictor.run(data.table), data.y, weights[weights > 0]
        amounts, first = weights * layout.scale, leaves.astype(np.intp) * counts.shape[1]
        for place in [y.astype(np.intp)] if n_classes else range(N_POWERS):
            np.add.at(counts.reshape(-1), first + place, np.rint(amounts).astype(np.int64))
            amounts = amounts if n_classes else amounts * (layout.targets(y) - center) / reach
    return [SparseArray.of(counts)]
