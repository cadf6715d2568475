"""Learning a tree: grow, stop, prune, then count the rows as a prediction would route them."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from treerules.declarations import given
from treerules.feedback import note, option
from treerules.learn.objective import MEAN, SQUARES, WEIGHT, Objective
from treerules.learn.prune.cost_complexity import Nesting, PruningPath
from treerules.learn.prune.methods import (
    prune_mdl,
    prune_reduced_error,
    stop_by_chi_square,
    stop_by_validation,
)
from treerules.learn.prune.outliers import UNBOUNDED, Bounds, middle_range, prune_around_outliers, tame_range
from treerules.learn.prune.pessimistic import prune_pessimistic
from treerules.learn.prune.selection import Trial, choose_leaf_size, choose_subtree
from treerules.learn.ranks import as_ranks
from treerules.learn.settings import Settings
from treerules.learn.source import ENOUGH_HELD_OUT, LARGE, CountNodes, MemorySource, Part, Source
from treerules.learn.tree.criteria import SLACK
from treerules.learn.tree.grower import Grower
from treerules.learn.tree.reshaping import improvement, monotone, without_thin_branches
from treerules.learn.tree.rows import Rows
from treerules.learn.tree.stand_ins import routed_by_stand_ins, with_stand_ins
from treerules.learn.validation.folds import Observations
from treerules.model.core import RuleModel
from treerules.model.record import CurvePoint, Training
from treerules.model.schema import Floats, Schema
from treerules.model.table import Dataset, sums_by
from treerules.model.thresholds import rounded
from treerules.model.tree import Tree

N_FOLDS = 10
CONFIDENCE = 0.25
# Means keep this many digits, so that the order in which floats were added does not show in them.
MEAN_DIGITS = 12
# A node is not opened if it holds under this share of the impurity that the tree cannot explain.
_NEGLIGIBLE = 2e-4
_PILOT_FOLDS = 3
# With less weight than this, a fold holds too few rows to tell a tree from a guess.
_TOO_FEW = 30


def learn(rows: Observations, settings: Settings, validation: Dataset | None) -> RuleModel:
    """Learn a tree from rows in memory, and prune it on `validation` if there is any."""
    return TreeLearner(MemorySource(rows, settings, validation), settings).fit()


class TreeLearner:
    """After `fit`, `bounds` is the range that a number target was held to while the tests were chosen."""

    def __init__(self, source: Source, settings: Settings) -> None:
        objective = Objective.of(source.schema, source.totals, settings)
        weight = float(objective.weight(source.totals[None])[0])
        if (
            weight < _TOO_FEW
            and not (objective.is_regression or source.prefers_holdout)
            and _is_default(settings)
        ):
            settings = replace(settings, prune="pessimistic")
            note(
                "There are too few rows to prune by cross-validation, so the tree was pruned as C4.5 prunes."
            )
        if settings.chooses_alpha and settings.criterion is None and not objective.is_regression:
            # Gini spends its splits on slivers with one or two rows of a rare class; entropy finds segments.
            objective = replace(objective, criterion="entropy")
        self._source, self._settings, self._objective = source, settings, objective
        self._weight = weight
        self._min_leaf = self._given_leaf = source.scale.least_weight(settings.min_samples_leaf, weight)
        prefers_holdout = source.prefers_holdout or settings.validation_fraction is not None
        prefers_holdout |= self._weight >= LARGE and settings.n_folds is None
        self._holds_out = settings.needs_holdout or (settings.chooses_alpha and prefers_holdout)
        self._curve: tuple[CurvePoint, ...] = ()
        self.bounds: Bounds = UNBOUNDED

    def fit(self) -> RuleModel:
        source, settings, objective = self._source, self._settings, self._objective
        validates_means = objective.is_regression and settings.chooses_alpha
        self.bounds = tame_range(source.targets[0]) if validates_means else UNBOUNDED
        tree, schema = self._learned()
        if validates_means and tree.n_nodes == 1 and objective.is_mixed(tree.counts)[0]:
            self.bounds = middle_range(*source.targets)
            tree, schema = self._learned()
        elif self.bounds != UNBOUNDED:
            tree = prune_around_outliers(tree)
        if objective.is_constrained:
            tree = monotone(tree, objective)
        if tree.n_nodes == 1 and objective.is_mixed(tree.counts)[0] and settings.pruner != "none":
            note(
                "No split held up under pruning, so one rule decides every row. "
                f"More rows may help; {option('prune', 'none')} shows the tree as grown."
            )
        training = Training(
            settings.algorithm,
            self._weight * source.scale.unit,
            importances=self._importances(tree, schema),
            curve=self._curve,
            chosen=self._chosen(),
        )
        return RuleModel(schema, self._final(tree), training)

    def path(self) -> PruningPath:
        return Nesting(self._grown(self._source.everything(), 0.0), self._objective).path()

    def _learned(self) -> tuple[Tree, Schema]:
        """A tree grown and pruned on targets held within `bounds`, with the true counts, and its schema."""
        settings, is_capped = self._settings, self.bounds != UNBOUNDED
        source = self._source.capped(self.bounds) if is_capped else self._source
        self._min_leaf = self._given_leaf
        part = (
            source.holdout(holdout_share(settings, self._weight)) if self._holds_out else source.everything()
        )
        schema = with_stand_ins(source.schema, part.rows, settings)
        tree = self._validated(source, part) if settings.chooses_alpha else self._pruned(part)
        tree = routed_by_stand_ins(tree, schema)
        if self._holds_out or settings.spreads or settings.pruner == "pessimistic" or is_capped:
            tree = self._recounted(tree, schema)
        return tree, schema

    def _chosen(self) -> dict[str, object]:
        """The options that validation settled, with which `ccp_alpha` gives any point of the curve."""
        if not self._curve:
            return {}
        scale = self._source.scale
        size = max(round(self._min_leaf * scale.unit / scale.row, 6), 1)
        chosen = {
            "criterion": self._objective.criterion,
            "min_samples_leaf": int(size) if size % 1 == 0 else size,
        }
        return {name: value for name, value in chosen.items() if getattr(self._settings, name) is None}

    def _grower(self, min_leaf: float) -> Grower:
        settings, source = self._settings, self._source
        # scikit-learn's default of 2 sets no limit, whatever the weights.
        least = None if settings.min_samples_split == 2 else settings.min_samples_split
        min_split = source.scale.least_weight(least, self._weight)
        return Grower(source.schema, self._objective, settings, self._weight, min_leaf, min_split)

    def _grown(self, part: Part, min_alpha: float) -> Tree:
        (tree,) = self._grown_together(part.rows, min_alpha, self._min_leaf)
        if self._settings.early_stopping:
            return stop_by_validation(tree, self._objective, part.tally(tree, self._objective))
        return tree

    def _grown_together(self, rows: Rows, min_alpha: float, min_leaf: float) -> list[Tree]:
        trees, level = self._grower(min_leaf).grow(rows, min_alpha=min_alpha), self._settings.chi_square
        return trees if level is None else [stop_by_chi_square(tree, level) for tree in trees]

    def _pruned(self, part: Part) -> Tree:
        settings, objective = self._settings, self._objective
        tree = self._grown(part, settings.ccp_alpha or 0.0)
        if settings.ccp_alpha:
            return Nesting(tree, objective).at(settings.ccp_alpha)
        if settings.pruner == "reduced-error":
            return prune_reduced_error(tree, objective, part.tally(tree, objective))
        if settings.pruner == "mdl":
            return prune_mdl(tree, objective)
        if settings.pruner == "pessimistic":
            # Raising a subtree would move its tests out from under the bounds that they were grown in.
            data = None if objective.is_constrained else part.data()
            confidence = settings.confidence or CONFIDENCE
            return prune_pessimistic(tree, objective, confidence, data, settings.spreads)
        return tree

    def _validated(self, source: Source, part: Part) -> Tree:
        objective, settings = self._objective, self._settings
        root = self._grower(0.0).root_stats(part.rows)
        min_alpha = _NEGLIGIBLE * float(objective.impurity(root)[0] / objective.mass(root)[0])

        def folds(n_folds: int) -> Iterable[tuple[Rows, list[CountNodes]]]:
            return source.folds(
                n_folds, settings.n_folds or math.ceil(n_folds * ENOUGH_HELD_OUT / self._weight)
            )

        def pilot(min_leaf: float) -> list[Trial]:
            return self._trials(folds(_PILOT_FOLDS), min_alpha, min_leaf * (1 - 1 / _PILOT_FOLDS))

        # In a large table, a leaf that is worth its price is not thin.
        if self._weight < LARGE:
            total = self._weight if settings.min_samples_leaf is None else 0.0
            size, noise = choose_leaf_size(pilot, total)
            self._min_leaf, min_alpha = self._min_leaf or size, min_alpha * noise
        trials = self._trials(
            () if self._holds_out else folds(settings.n_folds or N_FOLDS), min_alpha, self._min_leaf
        )
        main = Nesting(self._grown(part, min_alpha), objective)
        if self._holds_out:
            trials = [(main, part.tally(main.tree, objective))]
        if not any(tally[0].any() for _, tally in trials):
            return main.tree
        tree, self._curve = choose_subtree(main, trials)
        return tree

    def _trials(
        self, folds: Iterable[tuple[Rows, list[CountNodes]]], min_alpha: float, min_leaf: float
    ) -> list[Trial]:
        return [
            (Nesting(tree, self._objective), tally(tree, self._objective))
            for rows, tallies in folds
            for tree, tally in zip(self._grown_together(rows, min_alpha, min_leaf), tallies, strict=True)
        ]

    def _recounted(self, tree: Tree, schema: Schema) -> Tree:
        """Count all the rows, each on its one path. A branch that they leave too thin goes."""
        objective, tally = self._objective, self._source.count
        least = max(self._min_leaf - SLACK, 1e-300)
        while True:
            stats = tally(tree, objective)
            trimmed = without_thin_branches(tree, objective.weight(stats), least, schema)
            if trimmed is tree:
                break
            tree = trimmed
        if objective.is_regression:
            weight, first, second = stats.T
            stats = np.empty((len(stats), 3))
            stats[:, WEIGHT], stats[:, MEAN] = weight, objective.center + first / weight
            stats[:, SQUARES] = np.maximum(second - first**2 / weight, 1e-300)
        return replace(tree, counts=stats, outcome=objective.outcome(stats))

    def _importances(self, tree: Tree, schema: Schema) -> dict[str, float]:
        tests = tree.column >= 0
        gain = np.maximum(improvement(tree, self._objective.impurity(tree.counts)), 0)
        return shares(schema, sums_by(tree.column[tests], gain[tests], len(schema.columns)))

    def _final(self, tree: Tree) -> Tree:
        counts, outcome = tree.counts, tree.outcome
        if self._objective.is_regression:
            outcome = np.where(counts[:, SQUARES] > 0, rounded(outcome, MEAN_DIGITS), outcome)
            counts = counts[:, :1]
        return replace(tree, counts=tidy_counts(counts * self._source.scale.unit), outcome=outcome)


def _is_default(settings: Settings) -> bool:
    """Whether alpha is to be validated, and the user said nothing about how."""
    return settings.chooses_alpha and given(settings).keys().isdisjoint(
        {"prune", "n_folds", "validation_fraction"}
    )


def holdout_share(settings: Settings, total_weight: float) -> float:
    return settings.validation_fraction or (0.2 if total_weight >= LARGE else 0.3)


def shares(schema: Schema, amounts: Floats) -> dict[str, float]:
    """The columns with any amount, largest first, with their share of the total."""
    parts = amounts / max(amounts.sum(), 1e-300)
    order = np.argsort(-parts.round(10), kind="stable")
    return {
        schema.columns[column].name: round(float(parts[column]), 10) for column in order if parts[column] > 0
    }


def tidy_counts(counts: Floats) -> Floats:
    """Counts without the noise that adding fractional weights leaves in their last digits."""
    if np.array_equal(counts, np.rint(counts)):
        return counts
    return rounded(counts.ravel(), MEAN_DIGITS - 2).reshape(counts.shape)


def path_of(data: Dataset, settings: Settings) -> PruningPath:
    """The pruning path of the whole tree that these rows grow."""
    return TreeLearner(MemorySource(Observations.of(as_ranks(data)), settings), settings).path()
