"""A forest of our own trees. Its paths are the candidate rules, and its votes tell signal from noise."""

import numpy as np

from treerules.learn.objective import MEAN, WEIGHT, Objective
from treerules.learn.settings import Settings
from treerules.learn.tree.grower import Grower
from treerules.learn.tree.memory import MemoryRows
from treerules.learn.validation.folds import Observations
from treerules.model.predictor import tree_predictor
from treerules.model.schema import Floats, Ints
from treerules.model.table import Dataset, Table
from treerules.model.tree import Tree

_N_TREES, _DEPTH = 48, 14
# Each tree sees this share of the rows, and at most about this many.
_SHARE_A_TREE, _ROWS_A_TREE = 0.6, 5_000
# An invented row mixes two rows that stand within this share of the table of each other, in a tree's order.
_REACH = 0.03


class Forest:
    """A vote is the mean statistics of the leaves that a row reaches, each leaf scaled to a weight of 1.

    Attributes:
        unseen_votes: For each training row, the vote of the trees that were grown without it.
    """

    def __init__(self, sample: Observations, objective: Objective, rng: np.random.Generator) -> None:
        data = sample.data
        self._data, self._objective, self._rng = data, objective, rng
        n_rows = data.table.n_rows
        # A tree has not seen a row only if it has seen none of that row's group.
        groups, places = np.unique(sample.groups, return_inverse=True)
        drawn = (rng.random((_N_TREES, len(groups))) < min(_SHARE_A_TREE, _ROWS_A_TREE / n_rows))[:, places]
        drawn[:, 0] |= ~drawn.any(axis=1)
        min_leaf = 5.0 if objective.is_regression else 0.0
        grower = Grower(data.schema, objective, Settings(max_depth=_DEPTH), data.total_weight, min_leaf)
        rows = MemoryRows.of(data)
        step = max(int(rows.batch_size / drawn.mean()), 1)
        batches = (
            rows.subsets(drawn[start : start + step] * data.row_weights) for start in range(0, _N_TREES, step)
        )
        self.trees = [tree for batch in batches for tree in grower.grow(batch, rng=rng)]
        self._predictors = [
            tree_predictor(tree, data.table.columns, np.arange(tree.n_nodes)) for tree in self.trees
        ]
        self._votes = [self._node_votes(tree) for tree in self.trees]
        self._leaves = [predictor.run(data.table) for predictor in self._predictors]

        # A row that every tree saw gets the vote of a root.
        votes = 1e-6 * np.tile(self._votes[0][0], (n_rows, 1))
        for node_votes, leaves, seen in zip(self._votes, self._leaves, drawn, strict=True):
            votes += node_votes.take(leaves, axis=0) * ~seen[:, None]
        self.unseen_votes: Floats = votes / objective.weight(votes)[:, None]

    def _node_votes(self, tree: Tree) -> Floats:
        votes: Floats = tree.counts / self._objective.weight(tree.counts)[:, None]
        if self._objective.is_regression:
            votes[:, WEIGHT], votes[:, MEAN] = 1, tree.counts[:, MEAN]
        return votes

    def invent(self, n_rows: int) -> tuple[Dataset, Floats]:
        """Rows between the real ones with the forest's outcomes, and its votes on them.

        Many lists fit a small table equally well. These rows favour the ones that agree with the forest in
        the gaps. Each takes a real row's categories or a neighbour's, and numbers between the two.
        """
        data, rng = self._data, self._rng
        matrix = np.column_stack(data.table.values).astype(np.float64, copy=False)
        base = rng.permutation(max(n_rows, len(matrix)))[:n_rows] % len(matrix)
        partner = np.concatenate(
            [self._neighbours(tree, rows) for tree, rows in enumerate(np.array_split(base, 16))]
        )
        own, other = matrix[base], matrix[partner]
        with np.errstate(invalid="ignore", over="ignore"):
            between = own + (other - own) * (0.7 * rng.random((n_rows, 1)) + 0.2 * rng.normal(size=own.shape))
        blends = np.array([column.kind.is_ordered for column in data.table.columns]) & np.isfinite(between)
        mixed = np.where(blends, between, np.where(rng.random(own.shape) < 0.5, other, own))
        table = Table(data.table.columns, tuple(mixed.T), n_rows, mixed)
        pairs = zip(self._votes, self._predictors, strict=True)
        votes = np.mean(
            [node_votes.take(predictor.run(table), axis=0) for node_votes, predictor in pairs], axis=0
        )
        return Dataset(table, data.target, self._objective.outcome(votes), data.row_weights[base]), votes

    def _neighbours(self, tree: int, rows: Ints) -> Ints:
        """For each row, one that shares most of its path in a tree."""
        place = np.zeros(self.trees[tree].n_nodes)
        place[self.trees[tree].leaves] = np.arange(self.trees[tree].n_leaves)
        order = np.argsort(place[self._leaves[tree]] + self._rng.random(self._data.table.n_rows))
        reach = max(int(_REACH * len(order)), 2)
        return order.take(
            np.argsort(order)[rows] + self._rng.integers(-reach, reach + 1, len(rows)), mode="clip"
        )
