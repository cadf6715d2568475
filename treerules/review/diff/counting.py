"""Running two models over the same rows, a batch at a time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from treerules.data.options import DEFAULTS, ReadOptions
from treerules.data.scoring import stream_labelled, stream_rows
from treerules.errors import TreerulesError
from treerules.feedback import progress
from treerules.model.codes import coded_values
from treerules.model.core import RuleModel
from treerules.model.flow import list_flow, positions
from treerules.model.record import Scores
from treerules.model.regions.changes import Change
from treerules.model.rule import Rule
from treerules.model.schema import Column, Ints, value_text
from treerules.model.table import Dataset, Table
from treerules.review.diff.impact import Group, Impact, Swap, outcome_at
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
    answers = replace(old.schema.target, name=target or old.schema.target.name)
    stream = stream_labelled if target else stream_rows
    for batch in stream(data, columns, answers, weight=weight, options=options or DEFAULTS):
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

    def decide(self, batch: Dataset | Table) -> Ints:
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
        return positions(self._running, table)

    def scores(self) -> Scores | None:
        if self._tally is None or not self._tally.n_rows:
            return None
        return self._tally.sample().scores


class _Counter:
    """Rows by the old rule, the new rule, and the first exact region that holds them."""

    def __init__(
        self, old: RuleModel, new: RuleModel, columns: Sequence[Column], changes: Sequence[Change]
    ) -> None:
        self._old, self._new = _Side(old, old.schema.target), _Side(new, old.schema.target)
        self._changes = changes
        exact = [Rule(1, (change.conditions,), 0) for change in changes if change.exact]
        self._regions, self._n_exact = list_flow(exact, columns), len(exact)
        self._shape = len(old.rules) + 1, len(new.rules) + 1, len(exact) + 1
        self._groups: dict[tuple[int, int, int], Group] = defaultdict(Group)
        self.n_read = 0

    def add(self, batch: Dataset | Table) -> None:
        table = batch if isinstance(batch, Table) else batch.table
        self.n_read += table.n_rows
        places = self._old.decide(batch), self._new.decide(batch), self._regions.run(table)
        cells, inverse = np.unique(np.ravel_multi_index(places, self._shape), return_inverse=True)
        keys = np.column_stack(np.unravel_index(cells, self._shape)).tolist()
        for (old, new, region), group in zip(keys, _groups(batch, inverse, len(cells)), strict=True):
            self._groups[old, new, region] += group

    def impact(self) -> Impact:
        everything, by_change = Group(), [Group() for _ in self._changes]
        outlined = {
            pair: place
            for place, change in enumerate(self._changes)
            if not change.exact
            for pair in change.pairs
        }
        swaps: dict[tuple[str | None, ...], Swap] = {}
        for (old, new, region), group in self._groups.items():
            everything += group
            outcomes = outcome_at(self._old.model, old), outcome_at(self._new.model, new)
            texts = tuple(None if outcome is None else value_text(outcome) for outcome in outcomes)
            if texts[0] != texts[1]:
                swapped = swaps.setdefault(texts, Swap(*outcomes, Group())).group
                swapped += group
                if (place := region if region < self._n_exact else outlined.get((old, new))) is not None:
                    by_change[place] += group
        before, after = self._old.scores(), self._new.scores()
        ranked = sorted(swaps.values(), key=lambda swap: -swap.group.n_rows)
        return Impact(
            everything, tuple(ranked), tuple(by_change), (before, after) if before and after else None
        )


def _groups(batch: Dataset | Table, inverse: Ints, n_groups: int) -> list[Group]:
    if isinstance(batch, Table):
        return [Group(float(n_rows)) for n_rows in np.bincount(inverse).tolist()]
    totals = np.bincount(inverse, batch.y if batch.weights is None else batch.y * batch.weights).tolist()
    groups = []
    for counts, total in zip(batch.tally(inverse, n_groups).tolist(), totals, strict=True):
        classes = {label: part for label, part in zip(batch.target.categories, counts, strict=False) if part}
        groups.append(Group(sum(counts), sum(counts), Counter(classes), 0.0 if classes else total))
    return groups
