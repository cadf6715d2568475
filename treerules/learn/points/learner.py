"""Learning a scorecard from end to end."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from treerules.errors import TreerulesError
from treerules.feedback import option, progress
from treerules.learn.curves import fit_with_curve
from treerules.learn.objective import Objective
from treerules.learn.points.finishing import Finisher, round_unit
from treerules.learn.points.search import Search
from treerules.learn.points.selection import Budget
from treerules.learn.points.smoothing import smooth_sums
from treerules.learn.points.targets import RateTarget, Target
from treerules.learn.points.terms import MAX_TESTS, Terms
from treerules.learn.prune.outliers import tame_range
from treerules.learn.rules.bins import ColumnBins, Grove, bin_columns, path_rules
from treerules.learn.rules.forest import Forest
from treerules.learn.rules.sampling import search_sample
from treerules.learn.settings import Settings
from treerules.learn.source import MemorySource
from treerules.learn.tree.stand_ins import with_stand_ins
from treerules.learn.trees import shares
from treerules.learn.validation.folds import Observations
from treerules.model.conditions import Alternative, Condition, Interval
from treerules.model.core import RuleModel
from treerules.model.cutoffs import with_score_cutoff
from treerules.model.figures import THIN
from treerules.model.limits import MAX_TERMS
from treerules.model.record import Training
from treerules.model.results import Results
from treerules.model.risk import positive_class
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import Floats, Label, ScoreColumn, ScoreOutcome
from treerules.model.scorecard import Odds, Scorecard
from treerules.model.spreads import SpreadTally, logistic, with_spread
from treerules.model.table import Dataset, sums_by

# Unless the user asks for more: for classes, and for a number, which takes many more steps to follow.
MAX_CONDITIONS, MAX_CONDITIONS_OF_NUMBER = 30, 200
BASE_SCORE, BASE_ODDS, PDO = 600.0, 50.0, 20.0
# What a condition must gain in log likelihood: on smoothed classes, on the classes themselves, on a number.
_SMOOTHED_PRICE, _RAW_PRICE, _NUMBER_PRICE = 0.55, 3.0, 8.0
_RIDGE = 1.0
# From this many rows up, a table may be judged to be noise. A column's best cut seldom gains this by chance.
_FEWEST_JUDGED, _CHANCE_GAIN = 100, 5.5
# The forest's part in the smoothing. A row's own class has one too, of half at this many rare rows.
_FOREST_SHARE, _LEAST_OWN_SHARE, _HALF_OWN = 0.2, 0.08, 3_000


def learn(rows: Observations, settings: Settings, validation: None) -> RuleModel:
    """Learn a scorecard, and its curve if that is asked for."""
    target = rows.data.target
    if target.categories and len(target.categories) != 2:
        n_classes = len(target.categories)
        raise TreerulesError(
            f"Points add up to one score, which needs two classes or a number, but {target.name} has "
            f"{n_classes} class{'es' * (n_classes > 1)}. Group them into two, "
            f"or use {option('algorithm', 'rules')}."
        )
    return fit_with_curve(PointsLearner, rows, settings)


class PointsLearner:
    """Does once the work that scorecards of every size share."""

    def __init__(self, rows: Observations, settings: Settings) -> None:
        source, data = MemorySource(rows, settings), rows.data
        self._settings, self._rows, self._totals = settings, rows, source.totals
        self.objective = Objective.of(data.schema, source.totals, settings)
        schema = with_stand_ins(data.schema, source.rows, settings)
        self._schema = replace(
            schema, scores=(ScoreColumn(schema.output_name("total" if schema.is_regression else "score")),)
        )
        progress("Growing trees for candidate terms")
        sampled = search_sample(rows, settings.seed)
        sampled = sampled.capped(tame_range(sampled.data.y)) if schema.is_regression else sampled
        # Class weights and costs only set the cut-off, so that probabilities are those of the rows.
        plain, sample = Objective.of(data.schema, source.totals, Settings()), sampled.data
        forest = Forest(sampled, plain, np.random.default_rng(settings.seed))
        grove = Grove.of(forest.trees, plain)
        binnings = bin_columns(sample, grove)

        votes, weights = plain.mean(forest.unseen_votes), sample.row_weights
        errors = weights * (sample.y - votes)
        # The errors of one group's rows are alike, so together they are less evidence than their number.
        by_group = sums_by(np.unique(sampled.groups, return_inverse=True)[1], errors)
        weights = weights / max(float(by_group @ by_group) / max(float(errors @ errors), 1e-300), 1)
        support: Floats
        support, least = np.ones(len(weights)), min(THIN, len(weights) / 10)
        if settings.min_samples_leaf is not None:
            support = sample.row_weights
            least = rows.scale.least_weight(settings.min_samples_leaf, data.total_weight) * (1 - 1e-9)
        self._center, self._scale = 0.0, 1.0
        target: Target = RateTarget(sample.y, weights, _RIDGE)
        if schema.is_regression:
            self._center, spread = plain.center, float(np.std(sample.y))
            self._scale = max(math.sqrt(np.mean((sample.y - votes) ** 2)), 1e-3 * spread) or 1.0
            ridge = _RIDGE * (self._scale / max(spread, self._scale)) ** 2
            target = Target((sample.y - self._center) / self._scale, weights, ridge)

        own = [*binnings.values()]
        bins = [binning.of(sample.table.values[position]) for position, binning in binnings.items()]
        self._terms = Terms(own, self.objective.direction[[*binnings]])
        paths = self._terms.of_paths(*path_rules(grove, binnings))
        self._search = Search(
            np.array(bins, np.uint8).reshape(-1, len(weights)).T, support, least, self._terms, paths
        )
        self._is_noise = not own or self._finds_nothing(target, votes)
        self._target = (
            target if schema.is_regression or self._is_noise else self._smoothed(target, own, votes)
        )
        self._finisher = Finisher(sample.table, schema, own, self._target, support, least)

    def _finds_nothing(self, target: Target, votes: Floats) -> bool:
        """Whether neither the forest's votes on unseen rows nor the best term do better than chance would."""
        n_rows, covariance = (
            target.weights.sum(),
            np.cov(target.values, votes, aweights=target.weights, ddof=0),
        )
        is_telling = covariance[0, 1] * math.sqrt(n_rows) > 3 * math.sqrt(covariance[0, 0] * covariance[1, 1])
        if is_telling or len(votes) < _FEWEST_JUDGED:
            return False
        budget = Budget(_CHANCE_GAIN + math.log(len(self._terms.usable)), MAX_TESTS, 1)
        return len(self._search.run(target, budget, 1.0).terms) == 1

    def _smoothed(self, target: Target, binnings: list[ColumnBins], votes: Floats) -> Target:
        """Each row's class, blended with what smooth curves, strong interactions and the forest expect."""
        rare = float(min(target.weights @ target.values, target.weights @ (1 - target.values)))
        # Where the forest is nearly always right, there is little to smooth or shrink, and edges are sharp.
        noise = min(10 * float(target.weights @ (target.values - votes) ** 2) / max(rare, 1e-300), 1)
        target = replace(target, ridge=target.ridge * max(noise, 0.01))
        start = float(target.fitted(np.ones((1, len(votes))), np.zeros(1))[0])
        sums = smooth_sums(self._search.bins, binnings, target, start)
        budget = Budget(_RAW_PRICE, MAX_CONDITIONS, MAX_CONDITIONS)
        sums += self._search.run(replace(target, offset=sums), budget, 1.0).sums
        expected = (1 - _FOREST_SHARE) * logistic(sums) + _FOREST_SHARE * votes
        own = _LEAST_OWN_SHARE + (1 - _LEAST_OWN_SHARE) * rare / (rare + _HALF_OWN)
        own = max(own, 1 - noise)
        return replace(target, values=own * target.values + (1 - own) * expected)

    def fit(self, condition_cost: float) -> RuleModel:
        progress("Searching for the terms")
        fit = self._search.run(self._target, self._budget(condition_cost), condition_cost)
        tests, design, coefficients = self._finisher.finished(fit, self._terms.signs(fit.terms))
        rates = design[1:] @ self._target.weights / self._target.weights.sum()
        variances = np.zeros(len(self._schema.columns))
        for term, variance in zip(tests, coefficients[1:] ** 2 * rates * (1 - rates), strict=True):
            variances[[self._schema.positions[test.column] for test in term]] += variance / len(term)
        data = self._rows.in_user_weights(self._rows.data.row_weights)
        training = Training("points", data.total_weight, importances=shares(self._schema, variances))
        if self._schema.is_regression:
            return _counted(replace(self._of_number(tests, design, coefficients), training=training), data)
        model = self._of_classes(tests, design, coefficients)
        positive = self._schema.classes.index(adverse := self._positive())
        losses = self.objective.losses
        cutoff = losses[1 - positive, positive] / (losses[0, 1] + losses[1, 0])
        cut = with_score_cutoff(_counted(replace(model, training=training), data), adverse, float(cutoff))
        assert cut
        return cut

    def _budget(self, condition_cost: float) -> Budget:
        """The rules that decide count toward the limits: `ELSE`, and for classes one of one condition."""
        settings, is_number = self._settings, self._schema.is_regression
        usual = MAX_CONDITIONS_OF_NUMBER if is_number else MAX_CONDITIONS
        usual = round(usual / min(max(condition_cost, 0.2), 1))
        n_conditions = usual if settings.max_conditions is None else int(settings.max_conditions)
        n_terms = min(int(settings.max_rules or MAX_TERMS), MAX_TERMS) - 2 + is_number
        n_terms *= not self._is_noise
        return Budget(_NUMBER_PRICE if is_number else _SMOOTHED_PRICE, n_conditions - 1 + is_number, n_terms)

    def _positive(self) -> Label:
        guess = RuleModel(self._schema, (else_rule(self._schema.classes[0], tuple(self._totals)),))
        positive = positive_class(guess, self._settings.positive)
        assert positive is not None
        return positive

    def _card(self, tests: list[Alternative], start: float, points: Floats) -> Scorecard:
        """Terms on one column stand together, the weightiest column first, and thresholds in order."""
        terms = [(term, int(own)) for term, own in zip(tests, points.tolist(), strict=True) if own]
        weights = Counter[str]()
        for term, own in terms:
            weights.update(dict.fromkeys((test.column for test in term), abs(own)))
        ranks = {name: rank for rank, (name, _) in enumerate(weights.most_common())}

        def place(test: Condition) -> tuple[int, float]:
            is_cut = isinstance(test, Interval) and not test.no_value
            return ranks[test.column], (test.low if test.has_low else test.high) if is_cut else math.inf  # type: ignore[union-attr]

        terms = [(tuple(sorted(term, key=place)), own) for term, own in terms]
        terms.sort(key=lambda term: (place(term[0][0])[0], len(term[0]), [*map(place, term[0])]))
        rules = (Rule(number, (term,), own) for number, (term, own) in enumerate(terms, 1))
        return Scorecard(self._schema.scores[0].name, int(start), tuple(rules))

    def _start(self, design: Floats, coefficients: Floats, rounded: Floats) -> float:
        """The best start, once the other coefficients are `rounded`."""
        return float(
            replace(self._target, offset=rounded @ design[1:]).fitted(design[:1], coefficients[:1])[0]
        )

    def _of_classes(self, tests: list[Alternative], design: Floats, coefficients: Floats) -> RuleModel:
        settings, classes, positive = self._settings, self._schema.classes, self._positive()
        odds = Odds(positive, 1.0, 0.0, PDO)
        if (settings.base_score, settings.base_odds, settings.pdo) != (None, None, None):
            at = BASE_SCORE if settings.base_score is None else settings.base_score
            favoured = classes[1 - classes.index(positive)]
            odds = Odds(
                favoured, float(settings.base_odds or BASE_ODDS), float(at), float(settings.pdo or PDO)
            )
        step = -odds.slope(classes[1])
        points = np.rint(coefficients[1:] / step)
        start = round(odds.even + self._start(design, coefficients, points * step) / step)
        card = replace(self._card(tests, start, points), higher_is_worse=odds.label == positive, odds=odds)
        return RuleModel(self._schema, (else_rule(positive),), scorecards=(card,))

    def _of_number(self, tests: list[Alternative], design: Floats, coefficients: Floats) -> RuleModel:
        """Points are in the target's own units, unless those are far too coarse or too fine."""
        target, scale = self._target, self._scale
        error = scale * max(
            float(np.std(target.values - coefficients @ design)), 0.01 * float(np.std(target.values)), 1e-3
        )
        unit = round_unit(error, len(tests), abs(self._center) + scale * float(np.abs(coefficients).sum()))
        steps = np.rint(coefficients[1:] * scale / unit)
        start = round((self._center + scale * self._start(design, coefficients, steps * unit / scale)) / unit)
        while unit < 1 and not (steps % 10).any() and not start % 10:
            steps, start, unit = steps / 10, start // 10, float(f"{10 * unit:.0e}")
        name, factor = self._schema.scores[0].name, unit if 1 <= unit <= 1000 else 1
        outcome = (
            ScoreOutcome(name, times=unit / factor)
            if unit >= 1
            else ScoreOutcome(name, over=float(f"{1 / unit:.0e}"))
        )
        card = self._card(tests, start * factor, steps * factor)
        return RuleModel(self._schema, (else_rule(outcome),), scorecards=(card,))


def _counted(model: RuleModel, data: Dataset) -> RuleModel:
    """A model whose only deciding rule is `ELSE`, with the counts of these rows."""
    (card,), results = model.scorecards, Results.of(model, data.table)
    tally = SpreadTally(model, card)
    tally.add(data, results)
    counted = replace(model, scorecards=(with_spread(card, tally.spread(model.schema.classes)),))
    return counted.with_counts(data.tally(results.positions, 1))
