"""Learning a scorecard from end to end."""

import math
from dataclasses import replace

import numpy as np

from treerules.errors import TreerulesError
from treerules.feedback import option, progress
from treerules.learn.curves import fit_with_curve
from treerules.learn.objective import Objective
from treerules.learn.points.finishing import Finisher
from treerules.learn.points.search import Search
from treerules.learn.points.selection import Budget
from treerules.learn.points.smoothing import smoothed
from treerules.learn.points.targets import RateTarget, Target
from treerules.learn.points.terms import MAX_TESTS, Terms
from treerules.learn.prune.outliers import tame_range
from treerules.learn.rules.bins import Grove, bin_columns, path_rules
from treerules.learn.rules.forest import Forest
from treerules.learn.rules.sampling import search_sample
from treerules.learn.settings import Settings
from treerules.learn.source import MemorySource
from treerules.learn.tree.criteria import SLACK
from treerules.learn.tree.stand_ins import with_stand_ins
from treerules.learn.trees import shares
from treerules.learn.validation.folds import Observations
from treerules.model.core import RuleModel
from treerules.model.cutoffs import with_score_cutoff
from treerules.model.figures import THIN
from treerules.model.limits import MAX_TERMS
from treerules.model.record import Training
from treerules.model.results import Results
from treerules.model.risk import positive_class
from treerules.model.rule import else_rule
from treerules.model.schema import Floats, ScoreColumn
from treerules.model.spreads import SpreadTally, with_spread
from treerules.model.table import Dataset, sums_by

# Unless the user asks for more: for classes, and for a number, which takes many more steps to follow.
MAX_CONDITIONS, MAX_CONDITIONS_OF_NUMBER = 30, 200
# What a condition must gain in log likelihood: on smoothed classes, and on a number.
_PRICE, _PRICE_OF_NUMBER = 0.55, 8.0
_RIDGE = 1.0
# From this many rows up, a table may be judged to be noise. A column's best cut seldom gains this by chance.
_FEWEST_JUDGED, _CHANCE_GAIN = 100, 5.5


def learn(rows: Observations, settings: Settings, validation: None) -> RuleModel:
    """Learn a scorecard, and its curve if that is asked for."""
    target = rows.data.target
    if target.categories and len(target.categories) != 2:
        found = f"{len(target.categories)} classes" if target.categories[1:] else "only one class"
        raise TreerulesError(
            f"Points add up to one score, which needs two classes or a number, but {target.name} has "
            f"{found}. Give it two, or use {option('algorithm', 'rules')}."
        )
    return fit_with_curve(PointsLearner, rows, settings)


class PointsLearner:
    """Does once the work that scorecards of every size share."""

    def __init__(self, rows: Observations, settings: Settings) -> None:
        source, data = MemorySource(rows, settings), rows.data
        self._settings, self._rows, self._totals = settings, rows, source.totals
        self.objective = Objective.of(data.schema, source.totals, settings)
        schema = with_stand_ins(data.schema, source.rows, settings)
        self._name = schema.output_name("total" if schema.is_regression else "score")
        self._schema = replace(schema, scores=(ScoreColumn(self._name),))
        progress("Growing trees for candidate terms")
        sampled = search_sample(rows, settings.seed)
        sampled = sampled.capped(tame_range(sampled.data.y)) if schema.is_regression else sampled
        # Class weights and costs only set the cut-off, so that probabilities are those of the rows.
        plain, sample = Objective.of(data.schema, source.totals, Settings()), sampled.data
        forest = Forest(sampled, plain, np.random.default_rng(settings.seed))
        grove, votes = Grove.of(forest.trees, plain), plain.mean(forest.unseen_votes)
        by_position = bin_columns(sample, grove)
        binnings, n_rows = [*by_position.values()], sample.table.n_rows

        support: Floats = np.ones(n_rows)
        least = min(THIN, n_rows / 10)
        if settings.min_samples_leaf is not None:
            support = sample.row_weights
            least = rows.scale.least_weight(settings.min_samples_leaf, data.total_weight) - SLACK
        bins = [binning.of(sample.table.values[position]) for position, binning in by_position.items()]
        self._terms = Terms(binnings, self.objective.direction[[*by_position]])
        paths = self._terms.of_paths(*path_rules(grove, by_position))
        self._search = Search(
            np.array(bins, np.uint8).reshape(-1, n_rows).T, support, least, self._terms, paths
        )

        weights = _evidence(sampled, votes)
        target: Target = RateTarget(sample.y, weights, _RIDGE)
        if schema.is_regression:
            spread = float(np.std(sample.y))
            self._scale = max(math.sqrt(np.mean((sample.y - votes) ** 2)), 1e-3 * spread) or 1.0
            ridge = _RIDGE * (self._scale / max(spread, self._scale)) ** 2
            target = Target((sample.y - plain.center) / self._scale, weights, ridge)
        self._is_noise = not binnings or self._finds_nothing(target, votes)
        if not (schema.is_regression or self._is_noise):
            target = smoothed(target, self._search, binnings, votes)
        self._finisher = Finisher(sample.table, schema, binnings, target, support, least)

    def _finds_nothing(self, target: Target, votes: Floats) -> bool:
        """Whether neither the forest's votes on unseen rows nor the best term do better than chance would."""
        (own, shared), (_, voted) = np.cov(target.values, votes, aweights=target.weights, ddof=0)
        if len(votes) < _FEWEST_JUDGED or shared * math.sqrt(target.weights.sum()) > 3 * math.sqrt(
            own * voted
        ):
            return False
        budget = Budget(_CHANCE_GAIN + math.log(len(self._terms.usable)), MAX_TESTS, 1)
        return len(self._search.run(target, budget, 1.0).terms) == 1

    def fit(self, condition_cost: float) -> RuleModel:
        progress("Searching for the terms")
        schema, classes = self._schema, self._schema.classes
        fit = self._search.run(self._finisher.target, self._budget(condition_cost), condition_cost)
        solution = self._finisher.finished(fit, self._terms.signs(fit.terms))
        data, variances = self._rows.in_user_weights(self._rows.data.row_weights), solution.variances()
        importances = shares(schema, np.array([variances[name] for name in schema.positions], np.float64))
        training = Training("points", data.total_weight, importances=importances)
        if schema.is_regression:
            card, outcome = solution.of_number(self._name, self.objective.center, self._scale)
            return _counted(RuleModel(schema, (else_rule(outcome),), training, scorecards=(card,)), data)
        guess = RuleModel(schema, (else_rule(classes[0], tuple(self._totals)),), training)
        positive = positive_class(guess, self._settings.positive)
        assert positive is not None
        card = solution.of_classes(self._name, classes, positive, self._settings)
        losses, place = self.objective.losses, classes.index(positive)
        cutoff = float(losses[1 - place, place] / losses.sum())
        model = with_score_cutoff(_counted(replace(guess, scorecards=(card,)), data), positive, cutoff)
        assert model
        return model

    def _budget(self, condition_cost: float) -> Budget:
        """The rules that decide count toward the limits: `ELSE`, and for classes one of one condition."""
        settings, is_number = self._settings, self._schema.is_regression
        usual = (MAX_CONDITIONS_OF_NUMBER if is_number else MAX_CONDITIONS) / min(max(condition_cost, 0.2), 1)
        n_conditions = int(usual if settings.max_conditions is None else settings.max_conditions)
        n_rules = 0 if self._is_noise else min(int(settings.max_rules or MAX_TERMS), MAX_TERMS)
        price = _PRICE_OF_NUMBER if is_number else _PRICE
        return Budget(price, n_conditions - 1 + is_number, n_rules - 2 + is_number)


def _evidence(sample: Observations, votes: Floats) -> Floats:
    """The rows' weights, less what is repeated in them: the errors of one group's rows are alike."""
    weights = sample.data.row_weights
    errors = weights * (sample.data.y - votes)
    by_group = sums_by(np.unique(sample.groups, return_inverse=True)[1], errors)
    return weights / max(float(by_group @ by_group) / max(float(errors @ errors), 1e-300), 1)


def _counted(model: RuleModel, data: Dataset) -> RuleModel:
    """A model whose only deciding rule is `ELSE`, with the counts of these rows."""
    (card,), results = model.scorecards, Results.of(model, data.table)
    tally = SpreadTally(model, card)
    tally.add(data, results)
    counted = replace(model, scorecards=(with_spread(card, tally.spread(model.schema.classes)),))
    return counted.with_counts(data.tally(results.positions, 1))
