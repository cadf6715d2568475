"""Running two models over the same rows, a batch at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import iadd

import numpy as np

from treerules.data.options import DEFAULTS, ReadOptions
from treerules.data.scoring import stream_labelled, stream_rows
from treerules.errors import TreerulesError
from treerules.feedback import progress
from treerules.model.core import RuleModel
from treerules.model.predictor import list_predictor
from treerules.model.record import Scores
from treerules.model.regions.changes import Change
from treerules.model.results import Results
from treerules.model.rule import Rule
from treerules.model.schema import Column, Ints, ScoreOutcome, value_text
from treerules.model.table import Dataset, Table
from treerules.model.values import coded_values
from treerules.review.diff.impact import Decided, Group, Impact, Swap, outcome_at
from treerules.review.firing import runnable
from treerules.review.tally import Tally


def count_changes(
    old: RuleModel,
    new: RuleModel,
    columns: Sequence[Column],
    changes: Sequence[Change],
    data: object,
    target: str | None,
    weight: str | None,
    options: ReadOptions | None,
) -> Impact:
    counter = _Counter(old, new, columns, changes)
    inputs = [column for column in columns if not column.is_score]
    answers = replace(old.schema.target, name=target or old.schema.target.name)
    stream = stream_labelled if target else stream_rows
    for batch in stream(data, inputs, answers, weight=weight, options=options or DEFAULTS):
        counter.add(batch)
        progress(f"Compared {counter.n_read:,} rows")
    if not counter.n_read:
        raise TreerulesError("The data has no rows. Give other data, or none.")
    return counter.impact()


class _Side:
    """One model, on rows that were read with only the missing codes that both models have."""

    def __init__(self, model: RuleModel, target: Column) -> None:
        self.model, self._running = model, runnable(model)
        self._tally = None
        if model.schema.target.kind is target.kind:
            with suppress(TreerulesError):
                model.require_complete()
                self._tally = Tally(model)

    def decide(self, batch: Dataset | Table) -> Results:
        source = batch if isinstance(batch, Table) else batch.table
        table = source.recoded(self.model.inputs)
        values = list(table.values)
        for place, column in enumerate(table.columns):
            read_as = next(other for other in source.columns if other.name == column.name)
            own = {*coded_values(column).values()} - {*coded_values(read_as).values()}
            if own:
                is_code = np.isin(source[column.name], [read_as.encode(code) for code in own])
                values[place] = np.where(is_code, np.nan, values[place])
        table = replace(table, values=tuple(values))
        if self._tally and isinstance(batch, Dataset):
            return self._tally.add(replace(batch, table=table))
        return Results.of(self._running, table)

    def scores(self) -> Scores | None:
        if self._tally is None or not self._tally.n_rows:
            return None
        return self._tally.sample().scores


class _Counter:
    """The rows that change, by the old and the new rule that decide them, and by exact regions."""

    def __init__(
        self, old: RuleModel, new: RuleModel, columns: Sequence[Column], changes: Sequence[Change]
    ) -> None:
        self._old, self._new = _Side(old, old.schema.target), _Side(new, old.schema.target)
        self._changes = changes
        self._scores = tuple(column for column in columns if column.is_score)
        self._columns = columns = (*(column for column in columns if not column.is_score), *self._scores)
        self._tests = {
            place: list_predictor([Rule(1, (change.conditions,), 0)], columns)
            for place, change in enumerate(changes)
            if change.exact
        }
        self._by_change = [Group() for _ in changes]
        self._by_pair: dict[tuple[int, int], Group] = defaultdict(Group)
        self._unchanged = Group()
        self._n_rescored = 0.0
        self.n_read = 0

    def add(self, batch: Dataset | Table) -> None:
        table = batch if isinstance(batch, Table) else batch.table
        self.n_read += table.n_rows
        old, new = self._old.decide(batch), self._new.decide(batch)
        width = len(self._new.model.rules) + 1
        cells, inverse = np.unique(
            old.positions.astype(np.int64) * width + new.positions, return_inverse=True
        )
        pairs = [divmod(cell, width) for cell in cells.tolist()]
        differs = np.array([len(set(self._texts(pair))) > 1 for pair in pairs], bool)[inverse]
        # Where an outcome is a score, only the row's own predictions tell.
        varies = np.array([self._varies(pair) for pair in pairs], bool)[inverse]
        if varies.any():
            differs = np.where(varies, old.predictions != new.predictions, differs)
        *groups, unchanged = _groups(batch, np.where(differs, inverse, len(pairs)), len(pairs) + 1)
        self._unchanged += unchanged
        for pair, group in zip(pairs, groups, strict=True):
            if group.n_rows:
                self._by_pair[pair] += group
        rescored = np.zeros(table.n_rows, np.intp)
        before, after = old.outputs, new.outputs
        for name in before.keys() & after.keys():
            rescored |= before[name] != after[name]
        self._n_rescored += _groups(batch, rescored, 2)[1].n_rows
        if self._tests:
            values = (*table.values, *(new.scores[score.name] for score in self._scores))
            changed, tested = batch.take(differs), Table(self._columns, values, table.n_rows).take(differs)
            for place, test in self._tests.items():
                self._by_change[place] += _groups(changed, test.run(tested), 2)[0]

    def _outcomes(self, pair: tuple[int, int]) -> tuple[Decided, Decided]:
        return outcome_at(self._old.model, pair[0]), outcome_at(self._new.model, pair[1])

    def _varies(self, pair: tuple[int, int]) -> bool:
        outcomes = self._outcomes(pair)
        return None not in outcomes and any(isinstance(outcome, ScoreOutcome) for outcome in outcomes)

    def _texts(self, pair: tuple[int, int]) -> tuple[str | None, ...]:
        return tuple(None if outcome is None else value_text(outcome) for outcome in self._outcomes(pair))

    def _total(self, pairs: Iterable[tuple[int, int]]) -> Group:
        return reduce(iadd, (self._by_pair[pair] for pair in pairs if pair in self._by_pair), Group())

    def impact(self) -> Impact:
        alike = defaultdict(list)
        for pair in self._by_pair:
            alike[self._texts(pair)].append(pair)
        swaps = [Swap(*self._outcomes(pairs[0]), self._total(pairs)) for pairs in alike.values()]
        by_change = tuple(
            group if change.exact else self._total(change.pairs)
            for change, group in zip(self._changes, self._by_change, strict=True)
        )
        before, after = self._old.scores(), self._new.scores()
        return Impact(
            reduce(iadd, (self._total(self._by_pair), self._unchanged)),
            tuple(sorted(swaps, key=lambda swap: -swap.group.n_rows)),
            by_change,
            (before, after) if before and after else None,
            self._n_rescored,
        )


def _groups(batch: Dataset | Table, inverse: Ints, n_groups: int) -> list[Group]:
    if isinstance(batch, Table):
        return [Group(float(n_rows)) for n_rows in np.bincount(inverse, minlength=n_groups).tolist()]
    totals = np.bincount(
        inverse, batch.y if batch.weights is None else batch.y * batch.weights, n_groups
    ).tolist()
    groups = []
    for counts, total in zip(batch.tally(inverse, n_groups).tolist(), totals, strict=True):
        classes = {label: part for label, part in zip(batch.target.categories, counts, strict=False) if part}
        groups.append(Group(sum(counts), sum(counts), Counter(classes), 0.0 if classes else total))
    return groups
