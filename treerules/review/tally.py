"""Counting labelled rows by the rule that decides them, one batch at a time."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from treerules.errors import TreerulesError
from treerules.model.core import RuleModel
from treerules.model.predictor import Predictor, list_predictor
from treerules.model.record import Sample, Scores
from treerules.model.results import Results
from treerules.model.schema import Flags, Floats, Ints, Label
from treerules.model.scores import as_tuples, finite, has_counts, sample_of_counts
from treerules.model.spreads import SpreadTally
from treerules.model.table import Dataset, Table

# More labels than this that the model has never met mean that the wrong column was read.
_MAX_NEW_LABELS = 1000


class Tally:
    """Running sums for each rule. Its memory does not grow with the rows."""

    def __init__(self, model: RuleModel) -> None:
        self.model = model
        self._size = len(model.numbers)
        self._weights = np.zeros(self._size)
        self._by_label = {label: np.zeros(self._size) for label in model.schema.classes}
        self._errors = _Errors(model) if model.schema.is_regression else None
        self._missing = None if model.scorecards else _Missing(model)
        is_spread = not model.link or len(model.schema.classes) == 2
        self._spreads = [SpreadTally(model, card) for card in model.scorecards if is_spread]

    @property
    def n_rows(self) -> float:
        return float(self._weights.sum())

    def add(self, data: Dataset, predictions: Floats | None = None) -> Results:
        """Count a batch, and return its answers. In regression, `predictions` replace the rules' own."""
        results = Results.of(self.model, data.table)
        decided = results.positions
        counts = data.tally(decided, self._size)
        self._weights += counts.sum(axis=1)
        if self._missing:
            self._missing.add(data, decided)
        for spread in self._spreads:
            spread.add(data, results)
        if self._errors:
            self._errors.add(data, decided, results.predictions if predictions is None else predictions)
            return results
        if len({*self._by_label, *data.target.categories}) > len(self.model.schema.classes) + _MAX_NEW_LABELS:
            raise TreerulesError(
                f"{data.target.name} has over {_MAX_NEW_LABELS:,} values that are not classes of the model. "
                "Check that this column holds the actual outcomes."
            )
        for label, weights in zip(data.target.categories, counts.T, strict=True):
            self._by_label[label] = self._by_label.get(label, 0) + weights
        return results

    def sample(self) -> Sample:
        """The figures so far."""
        classes = () if self._errors else self._classes()
        spreads = tuple(spread.spread(classes) for spread in self._spreads)
        if self._errors:
            sample = replace(self._errors.sample(self._weights), spreads=spreads)
        else:
            counts = np.column_stack([self._by_label[label] for label in classes])
            sample = sample_of_counts(self.model, classes, counts, spreads)
        return self._missing.added_to(sample) if self._missing else sample

    def _classes(self) -> tuple[Label, ...]:
        model, own = self.model, self.model.schema.classes
        seen = {label for label, weights in self._by_label.items() if weights.any()}
        # Rules that never met data know their outcomes, and not which of those the target really takes.
        # The rows then tell, unless they all have one label.
        knows_classes = has_counts(model) or model.stale_counts or model.training or model.has_curve
        classes = seen.union(own) if knows_classes or len(seen) < 2 else seen
        return own if classes == set(own) else tuple(sorted(classes))


class _Errors:
    """Sums of regression errors. Each is about a nearby constant, so that large targets lose no digits."""

    def __init__(self, model: RuleModel) -> None:
        self._outcomes = model.outcomes.astype(np.float64)
        self._sums = np.zeros((8, len(self._outcomes)))
        self._guess = _trained_mean(model)
        self._origin = math.nan

    def add(self, data: Dataset, decided: Ints, predictions: Floats) -> None:
        if math.isnan(self._origin) and len(decided):
            self._origin = float(data.y[0])
            self._outcomes[np.isnan(self._outcomes)] = self._origin
            self._guess = _mean(data.y, data.weights) if math.isnan(self._guess) else self._guess
        with np.errstate(over="ignore", invalid="ignore"):
            own, guessed, raw = data.y - self._outcomes[decided], data.y - self._guess, data.y - self._origin
            error = data.y - predictions
            terms = (own, own**2, np.abs(error), error**2, np.abs(guessed), guessed**2, raw, raw**2)
            for sums, term in zip(self._sums, terms, strict=True):
                sums += np.bincount(decided, term if data.weights is None else term * data.weights, len(sums))

    def sample(self, weights: Floats) -> Sample:
        with np.errstate(all="ignore"):
            shift, square, errors, *_ = self._sums / weights
            _, _, mae, mse, guess_mae, guess_mse, raw, raw_square = self._sums.sum(axis=1) / weights.sum()
            scores = Scores(
                n_rows=float(weights.sum()),
                r2=finite(1 - mse / (raw_square - raw**2)),
                mae=finite(mae),
                rmse=finite(math.sqrt(mse)),
                guess=finite(self._guess),
                baseline_mae=finite(guess_mae),
                baseline_rmse=finite(math.sqrt(guess_mse)),
            )
            deviations = np.sqrt(np.maximum(square - shift**2, 0))
        return Sample(
            scores,
            as_tuples(weights[:, None]),
            means=tuple(map(finite, (self._outcomes + shift).tolist())),
            deviations=tuple(map(finite, deviations.tolist())),
            errors=tuple(map(finite, errors.tolist())),
        )


def _trained_mean(model: RuleModel) -> float:
    """The target's mean in the rows behind the counts, or NaN if that is not known."""
    spread = model.leading and model.leading.spread
    if spread and spread.means:
        return _mean(np.array(spread.means, np.float64), np.array(spread.counts)[:, 0])
    return _mean(model.outcomes.astype(np.float64), model.counts[:, 0]) if has_counts(model) else math.nan


def _mean(values: Floats, weights: Floats | None) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.average(values, weights=weights))


class _Missing:
    """Rows that a missing value brings to a rule, by passing its test or by failing an earlier rule's."""

    def __init__(self, model: RuleModel) -> None:
        self._model = model
        self._by_column = np.zeros((len(model.inputs), len(model.numbers)))
        self._total = np.zeros(len(model.numbers))

    @cached_property
    def _matters(self) -> Flags:
        """By column and rule, whether a missing value can bring a row."""
        places = {column.name: place for place, column in enumerate(self._model.inputs)}
        matters = np.zeros(self._by_column.shape, bool)
        is_list = self._model.tree is None
        for position, rule in enumerate(self._model.rules):
            for alternative in rule.alternatives:
                for condition in alternative:
                    if condition.missing:
                        matters[places[condition.column], position] = True
                    elif is_list:
                        matters[places[condition.column], position + 1 :] = True
        return matters

    @cached_property
    def _extremes(self) -> list[Predictor]:
        """The rule list if missing values failed every test, and if they passed every one."""

        def flow(missing: bool) -> Predictor:
            rules = []
            for rule in self._model.rules:
                changed = (
                    tuple(replace(test, missing=missing) for test in tests) for tests in rule.alternatives
                )
                rules.append(replace(rule, alternatives=tuple(changed)))
            return list_predictor(rules, self._model.inputs)

        return [flow(False), flow(True)]

    def add(self, data: Dataset, decided: Ints) -> None:
        absent_by_column: dict[int, Flags] = {}
        for place, column in enumerate(self._model.inputs):
            if (absent := np.isnan(data.table[column.name])).any():
                absent_by_column[place] = absent & self._matters[place][decided]
        if not absent_by_column:
            return
        rows = np.flatnonzero(np.logical_or.reduce(list(absent_by_column.values())))
        if self._model.tree is None and len(rows):
            rows = rows[self._turns_on_missing(data.table.take(rows), decided[rows])]
        weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
        self._total += np.bincount(decided[rows], weights, len(self._total))
        for place, absent in absent_by_column.items():
            self._by_column[place] += np.bincount(decided[rows], weights * absent[rows], len(self._total))

    def _turns_on_missing(self, table: Table, decided: Ints) -> Flags:
        inputs = table.recoded(self._model.inputs)
        failing, passing = (flow.run(inputs) for flow in self._extremes)
        turns: Flags = (failing != decided) | (passing != decided)
        return turns

    def added_to(self, sample: Sample) -> Sample:
        if not self._total.any():
            return sample
        names = np.array([column.name for column in self._model.inputs], object)
        commonest = np.where(self._total > 0, names[self._by_column.argmax(axis=0)], "")
        return replace(sample, by_missing=tuple(self._total.tolist()), missing_columns=tuple(commonest))
