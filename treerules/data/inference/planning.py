"""Deciding how to read each column of a training table, from all of its cells.

There are two passes, each over only the columns that need it: type inference, which gives the kinds, and
column statistics, which give the categories.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from treerules.data.batch import Batch, BatchSource, joined
from treerules.data.convert import Converter, group_numbers
from treerules.data.inference.identifiers import (
    MAX_CATEGORIES,
    MOST_DOUBTFUL_ROWS,
    Identifier,
    left_out,
    refuse_if_predictive,
)
from treerules.data.inference.kinds import KindInference
from treerules.data.inference.lookalikes import (
    point_out_long_number,
    point_out_lookalikes,
    refuse_long_number,
    refuse_lookalike_classes,
)
from treerules.data.inference.missing import (
    DeclaredCodes,
    point_out_numbers,
    point_out_words,
    refuse_code_in_target,
)
from treerules.data.inference.statistics import ColumnStatistics
from treerules.data.inference.target import KeptRows, TargetStatistics, note_task
from treerules.data.options import ReadOptions, Roles, listed
from treerules.data.origin import Origin
from treerules.errors import TreerulesError
from treerules.feedback import note, option
from treerules.model.schema import Column, Flags, Floats, Kind, Schema
from treerules.model.table import Dataset, Table


def checked_roles(given_roles: Roles, origin: Origin) -> Roles:
    """The roles, with each column named as the table names it."""
    given = {
        role: origin.own_names(getattr(given_roles, role))
        for role in ("target", "weight", "group", "ignore", "categorical", "numeric", "ordered", "keep")
    }
    for role in ("target", "weight", "group"):
        if len(given[role]) > 1 or (role == "target" and not given[role]):
            raise TreerulesError(f"{option(role)} names one column.")
    allowed = [["categorical", "keep"], ["target", "keep"], ["group", "ignore"], ["group", "keep"]]
    allowed += [["categorical", "ordered"], ["ordered", "keep"], ["numeric", "keep"]]
    allowed += [*[["target", "numeric"]] * (given_roles.task != "classification")]
    allowed += [*[["target", "categorical"]] * (given_roles.task != "regression")]
    for name in sorted({name for names in given.values() for name in names}):
        roles = [role for role, names in given.items() if name in names]
        if len(roles) > 1 and roles not in allowed:
            flags = " and ".join(map(option, roles))
            raise TreerulesError(f'Column "{name}" is given for {flags}. Take it out of one.')
    weight, group = (next(iter(given.pop(role)), None) for role in ("weight", "group"))
    ordered = dict(zip(given.pop("ordered"), (given_roles.ordered or {}).values(), strict=True))
    return Roles(
        given.pop("target")[0], weight=weight, group=group, task=given_roles.task, ordered=ordered, **given
    )


@dataclass(frozen=True)
class Plan:
    """How to turn a batch into training rows."""

    target: Converter
    weight: Converter | None
    features: Sequence[Converter] = ()
    group: str | None = None

    @property
    def schema(self) -> Schema:
        return Schema(tuple(converter.column for converter in self.features), self.target.column)

    @property
    def names(self) -> list[str]:
        converters = (self.target, *listed(self.weight), *self.features)
        return list(
            dict.fromkeys([*(converter.column.name for converter in converters), *listed(self.group)])
        )

    def pick(self, batch: Batch, answers: KeptRows) -> tuple[Floats, Flags | None, Floats | None]:
        """Every row's answer, then what `KeptRows.pick` gives."""
        y = self.target.floats(batch.cells(self.target.column.name)).astype(np.float64, copy=False)
        if self.weight is None:
            return y, *answers.pick(y, None, None)
        cells = batch.cells(self.weight.column.name)
        return y, *answers.pick(y, cells, self.weight.floats(cells))

    def dataset(self, batch: Batch) -> Dataset:
        y, kept, weights = self.pick(batch, KeptRows())
        groups = None if self.group is None else group_numbers(batch.cells(self.group))
        dataset = Dataset(converted(batch, self.features), self.target.column, y, groups=groups)
        return replace(dataset if kept is None else dataset.take(kept), weights=weights)


def converted(batch: Batch, converters: Sequence[Converter]) -> Table:
    values = tuple(converter.floats(batch.cells(converter.column.name)) for converter in converters)
    return Table(tuple(converter.column for converter in converters), values, len(batch))


class Planner:
    """Infers how to read one table. `plan` runs every step; estimators, whose target is apart, call them."""

    def __init__(self, source: BatchSource, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self._first = next(source(None))
        self._origin = self._first.origin
        self._codes = DeclaredCodes(options, self._origin)
        self._kinds: dict[str, KindInference] = {}
        self._statistics: dict[str, ColumnStatistics] = {}

    def plan(self, roles: Roles) -> tuple[Plan, KeptRows]:
        roles = checked_roles(roles, self._origin)
        beside = [roles.target, *listed(roles.weight)]
        wanted = roles.wanted
        unused = {*beside, *listed(roles.ignore), *({roles.group, self._origin.row_names} - {*wanted})}
        names = [name for name in self._origin.names if name not in unused]
        self.inference([*beside, *names])
        target = self._target(roles)
        plan = Plan(target.converter, self._converter(roles.weight, Kind.NUMBER) if roles.weight else None)
        self.open_statistics([name for name in names if self._has_values(name)], roles)
        answers = KeptRows()
        for batch in self._unfinished_batches(beside):
            y, kept, weights = plan.pick(batch, answers)
            target.add(batch.cells(roles.target), y, kept, weights)
            self.tally(batch, kept, weights)
        answers.report(roles.target, self._origin.label)
        if target.classes and not target.is_decided:
            refuse_lookalike_classes(roles.target, target.classes.sample)
        plan = Plan(target.settle(answers, self._options), plan.weight, group=roles.group)
        if plan.target.column.kind is Kind.NUMBER and roles.target not in wanted:
            refuse_code_in_target(roles.target, np.concatenate(target.outline))
        plan = replace(plan, features=self.settle(roles, "keep"))
        if not plan.features:
            raise TreerulesError(
                f"There is no column to learn from in {self._origin.label}, "
                f'beside the target "{roles.target}".'
            )
        if answers.n_rows <= MOST_DOUBTFUL_ROWS:
            self._ask_about_counters(plan)
        outlines = {name: self._statistics[name].outline for name in plan.schema.positions}
        point_out_numbers(
            {name: np.concatenate(parts) for name, parts in outlines.items() if parts},
            written=self._origin.written,
        )
        tallied = [*listed(target.classes), *(self._statistics[name] for name in plan.schema.positions)]
        point_out_words([cell for column_stats in tallied if (cell := column_stats.likely_missing())])
        return plan, answers

    def _ask_about_counters(self, plan: Plan) -> None:
        for name, column_stats in self._statistics.items():
            if name not in plan.schema.positions and column_stats.identifier is Identifier.COUNTER:
                wider = replace(plan, features=[*plan.features, column_stats.converter])
                data = joined([wider.dataset(batch) for batch in self._source(wider.names)])
                others = replace(data, table=data.table.recoded(plan.schema.columns))
                refuse_if_predictive(name, data.table[name], others)

    def inference(self, names: Sequence[str]) -> None:
        for name in names:
            self._kinds[name] = KindInference(self._origin, self._options, self._codes.texts(name))
            self._kinds[name].add(self._first.cells(name))
        if texts := [name for name in names if not self._kinds[name].stored]:
            for batch in islice(self._source(texts), 1, None):
                for name in texts:
                    self._kinds[name].add(batch.cells(name))

    def _has_values(self, name: str) -> bool:
        empty = self._kinds[name].is_empty
        if empty and name not in self._origin.made_up and len(self._first):
            note(f'Column "{name}" has no values, and was left out.')
        return not empty

    def _converter(self, name: str, kind: Kind) -> Converter:
        inference = self._kinds[name]
        return inference.converter(
            inference.described(Column(name, kind, missing_codes=self._codes.typed(name, kind)))
        )

    def _target(self, roles: Roles) -> TargetStatistics:
        name, inference, task = roles.target, self._kinds[roles.target], roles.task
        if name in listed(roles.numeric):
            task = "regression"
        elif not task and (inference.categorical or name in listed(roles.categorical)):
            task = "classification"
        if inference.long_number and not task:
            refuse_long_number(inference.long_number)
        kind, as_classes = Kind.NUMBER, option("task", "classification")
        if task != "regression":
            kind = inference.kind(as_categories=task is not None, remedy=as_classes)
        if kind.is_time:
            remedy = "" if inference.stored and kind.has_date else f" If they are classes, add {as_classes}."
            raise TreerulesError(
                f'The target "{name}" holds {"dates" if kind.has_date else "times"}. '
                f"Predict a number of days or minutes, or a label.{remedy}"
            )
        converter = self._converter(name, kind)
        if converter.column.unit is not None and not task:
            if inference.has_few_values:
                return TargetStatistics(self._converter(name, Kind.TEXT), task)
            note_task(task := "regression", f'"{name}" holds amounts')
        return TargetStatistics(converter, task)

    def open_statistics(self, names: Sequence[str], roles: Roles, *, counters: bool = True) -> None:
        """Wanted columns stay, however many categories they have. `counters` looks for row numbers."""
        for name in names:
            inference, given = self._kinds[name], (roles.ordered or {}).get(name, ())
            kind = self._kind(name, roles)
            levels = given or (inference.levels if kind in (Kind.TEXT, Kind.INTEGER) else ())
            if levels and not (kind is Kind.INTEGER and all(re.fullmatch(r"-?\d+", str(n)) for n in levels)):
                kind = Kind.TEXT
            limit = math.inf if name in roles.wanted or len(names) == 1 else MAX_CATEGORIES
            converter = self._converter(name, kind)
            self._statistics[name] = ColumnStatistics(converter, limit, counters=counters, levels=levels)

    def _kind(self, name: str, roles: Roles) -> Kind:
        if name in listed(roles.numeric):
            return Kind.NUMBER
        inference, asked = self._kinds[name], name in (*listed(roles.categorical), *(roles.ordered or ()))
        kind = inference.kind(as_categories=asked, remedy=option("categorical", [name]))
        if asked and kind.is_time:
            raise TreerulesError(f'Column "{name}" holds dates. For categories, turn them into text.')
        is_coded = asked or (inference.categorical and not inference.fractional)
        return Kind.INTEGER if kind is Kind.NUMBER and is_coded else kind

    def _unfinished_batches(self, also: Sequence[str]) -> Iterator[Batch]:
        """Every batch. After the first, they hold only the columns whose statistics are still open."""
        yield self._first
        unfinished = [name for name, column_stats in self._statistics.items() if not column_stats.is_done]
        yield from islice(self._source([*also, *unfinished]), 1, None)

    def tally(self, batch: Batch, kept: Flags | None, weights: Floats | None) -> None:
        for name, column_stats in self._statistics.items():
            if not column_stats.is_done:
                column_stats.add(batch.cells(name), kept, weights)

    def settle(self, roles: Roles, flag: str) -> list[Converter]:
        """The converter of each column but the identifiers, which the option `flag` would keep."""
        statistics, kinds = self._statistics, self._kinds
        doubtful = [name for name in statistics if name not in roles.wanted and not kinds[name].levels]
        found = {name: reason for name in doubtful if (reason := statistics[name].identifier)}
        identifiers = left_out(found, len(statistics), flag)
        settled = {*listed(roles.categorical), *listed(roles.numeric), *(roles.ordered or ())}
        for name in (name for name in statistics if name not in settled and not kinds[name].categorical):
            point_out_lookalikes(name, statistics[name].sample, is_kept=name not in identifiers)
            if name not in identifiers and (cell := kinds[name].long_number) and not statistics[name].sample:
                point_out_long_number(cell)
        return [
            replace(column_stats.settled(self._options.spellings), merge=False)
            for name, column_stats in statistics.items()
            if name not in identifiers
        ]
