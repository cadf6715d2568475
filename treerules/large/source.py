"""An engine as a source of training data. The learner is the same one that works in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from treerules.feedback import progress
from treerules.large.binning import Binning
from treerules.large.engine import Block, Cells, Engine
from treerules.large.histograms import Layout
from treerules.large.rows import CountedRows
from treerules.learn.objective import N_POWERS, Objective
from treerules.learn.rows import Rows
from treerules.learn.settings import Settings
from treerules.learn.source import Part, Tally, tally
from treerules.model.flow import tree_flow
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
        weights = np.ones(len(block.y)) if block.weights is None else block.weights / self.unit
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
        binning: Binning,
        settings: Settings,
        rows: Selection,
        validation: Dataset | None,
    ) -> None:
        self.schema, self._engine, self._binning, self._validation = (
            engine.schema,
            engine,
            binning,
            validation,
        )
        # Sums are 64-bit whole numbers, with as many binary places as the largest possible total leaves.
        scale = 2.0 ** np.floor(61 - np.log2(engine.n_rows * binning.max_weight))
        starts = np.append(0, np.cumsum(binning.n_bins + 2))
        n_classes = len(self.schema.classes)
        self._layout = Layout(starts, n_classes, scale, binning.center, binning.radius, settings.spreads)
        root = self._counts(rows, Tree.from_nodes([Node(0, [0])]), binning.center)[0]
        weight = float(root.sum() if n_classes else root[0])
        self.unit = 1.0 if binning.max_weight == 1 else min(1.0, weight / engine.n_rows)
        self.totals = (
            root / self.unit
            if n_classes
            else np.array([weight / self.unit, binning.center + root[1] / weight])
        )
        self._rows, self._layout = (
            replace(rows, unit=self.unit),
            self._layout._replace(scale=scale * self.unit),
        )

    def everything(self) -> Part:
        return self._part(self._rows, self._rows)

    def holdout(self, share: float) -> Part:
        """The share was fixed when the blocks were made."""
        if self._validation is not None:
            return replace(self.everything(), tally=partial(tally, self._validation))
        part = self._part(replace(self._rows, pruning=False), replace(self._rows, pruning=True))
        # A hash can hold out all of a few rows.
        return part if next(part.rows.lists()).starts[0, -1] else self.everything()

    def folds(self, n_folds: int) -> Iterator[tuple[Rows, list[Tally]]]:
        raise AssertionError("an engine prefers a holdout")

    def _part(self, grown: Selection, tallied: Selection) -> Part:
        def count(tree: Tree, objective: Objective) -> Floats:
            return self._counts(tallied, tree, objective.center)

        return Part(CountedRows(self._engine, self._binning, self._layout, grown), count, lambda: None)

    def _counts(self, rows: Selection, tree: Tree, center: float) -> Floats:
        progress("Counting the rows of each leaf")
        layout = self._layout
        (cells,) = self._engine.count_blocks(
            partial(_count_leaves, self._binning, layout.scale, rows, tree, center)
        )
        counts = cells.dense(tree.n_nodes, layout.n_classes or N_POWERS) / layout.scale
        return tree.sum_leaves(
            counts if layout.n_classes else counts * (2 * layout.radius) ** np.arange(N_POWERS)
        )


def _count_leaves(
    binning: Binning, scale: float, rows: Selection, tree: Tree, center: float, blocks: Iterator[Block]
) -> list[Cells]:
    n_classes = len(binning.schema.classes)
    counts = np.zeros((tree.n_nodes, n_classes or N_POWERS), np.int64)
    flow = tree_flow(tree, binning.schema.columns, np.arange(tree.n_nodes))
    for block in blocks:
        weights = rows(block)
        if tree.n_nodes == 1:
            leaves: Ints = np.zeros(len(weights), np.intp)
            y = block.y
        else:
            data = binning.decode(block, weights)
            leaves, y, weights = flow.run(data.table), data.y, weights[weights > 0]
        amounts, first = weights * scale, leaves.astype(np.intp) * counts.shape[1]
        for place in [y.astype(np.intp)] if n_classes else range(N_POWERS):
            np.add.at(counts.reshape(-1), first + place, np.rint(amounts).astype(np.int64))
            amounts = amounts if n_classes else amounts * (y - center) / (2 * binning.radius)
    return [Cells.of(counts)]
