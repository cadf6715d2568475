"""Running a model. Its decisions compile to flat arrays of tests, which one kernel follows."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from treerules.model.conditions import Condition, Members
from treerules.model.core import RuleModel
from treerules.model.program import Decision, first_match, lower
from treerules.model.rule import Rule
from treerules.model.schema import Column, Flags, Floats, Ints
from treerules.model.table import Table
from treerules.model.tree import Tree
from treerules.parallel import in_parts, kernel

# Rows that walk the tests side by side, so that one row's wait for memory hides behind the others' steps.
_LANES = 64
# Rows copied at a time from separate columns into one matrix, which then stays in the cache.
_BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class Predictor:
    """Steps that each test one column. An exit is the next step, or `~result` where the walk ends.

    Attributes:
        exits: For each step, from its `start`: the exit for a missing value, then one for each category
            or, if the step has a threshold and not NaN, those for values up to it and above it.
        entries: The exit that every row begins with: one, or for a score one for each term.
    """

    column: Ints
    threshold: Floats
    start: Ints
    exits: Ints
    entries: Ints

    def run(self, table: Table) -> Ints:
        """Each row's result. `column` counts in the table's columns."""
        results = np.empty(table.n_rows, np.int32)
        self._in_blocks(
            table,
            lambda block, column, rows: _walk(block, column, *self._steps, self.entries[0], results[rows]),
        )
        return results

    def add_up(self, table: Table, start: int, points: Floats) -> Floats:
        """For each row, `start` plus the points of each walk that has the result 0."""
        totals = np.full(table.n_rows, float(start))
        self._in_blocks(
            table,
            lambda block, column, rows: _add(block, column, *self._steps, self.entries, points, totals[rows]),
        )
        return totals

    def _in_blocks(self, table: Table, work: Callable[[Floats, Ints, slice], None]) -> None:
        """Call `work` with a matrix of some rows, each step's column in it, and the slice of those rows."""
        used, compact = self._used

        def walk(start: int, stop: int) -> None:
            if table.matrix is not None:
                work(table.matrix[start:stop], self.column, slice(start, stop))
                return
            block = np.empty((len(used), min(_BLOCK, stop - start))).T
            for first in range(start, stop, _BLOCK):
                last = min(first + _BLOCK, stop)
                for position, column in enumerate(used):
                    block[: last - first, position] = table.values[column][first:last]
                work(block, compact, slice(first, last))

        in_parts(walk, table.n_rows, 8 * table.n_rows * len(self.entries))

    @property
    def _steps(self) -> tuple[Floats, Ints, Ints]:
        return self.threshold, self.start, self.exits

    @cached_property
    def _used(self) -> tuple[Ints, Ints]:
        return np.unique(self.column, return_inverse=True)


# For each model, the predictor of its deciding rules and then that of each score.
_predictors: WeakKeyDictionary[RuleModel, list[Predictor]] = WeakKeyDictionary()


def positions(model: RuleModel, table: Table) -> Ints:
    """For each row, the position in `model.rules` of the rule that decides it. Columns match by name."""
    model.require_rules("Finding the deciding rule")
    return deciding(model, table, scores(model, table))


def scores(model: RuleModel, table: Table) -> dict[str, Floats]:
    """Each row's scores, by their names. An ensemble's come from `tree_sums`."""
    if not model.scorecards:
        return {}
    inputs, adders = _on_inputs(model, table, _predictors_of(model)[1:])
    return {
        card.name: adder.add_up(inputs, card.start, np.array(card.points, np.float64))
        for card, adder in zip(model.scorecards, adders, strict=True)
    }


def deciding(model: RuleModel, table: Table, found: Mapping[str, Floats]) -> Ints:
    """As `positions`, for rows whose scores were `found`."""
    if model.picks_largest:
        return np.asarray(np.argmax([*found.values()], axis=0), np.int32)
    predictor = _predictors_of(model)[0]
    if found:
        values = (*table.recoded(model.inputs).values, *found.values())
        return predictor.run(Table(model.inputs + model.schema.scores, values, table.n_rows))
    inputs, (predictor,) = _on_inputs(model, table, [predictor])
    return predictor.run(inputs)


def matching(
    model: RuleModel, rules: Sequence[Rule], table: Table, found: Mapping[str, Floats] | None = None
) -> Iterator[Flags]:
    """For each of some of the model's rules, the rows that match it. Those that test scores need them."""
    values = (*table.recoded(model.inputs).values, *(found or {}).values())
    tested = Table((model.inputs + model.schema.scores)[: len(values)], values, table.n_rows)
    return (list_predictor([rule], tested.columns).run(tested) == 0 for rule in rules)


def _on_inputs(
    model: RuleModel, table: Table, predictors: Sequence[Predictor]
) -> tuple[Table, Sequence[Predictor]]:
    """Rows and predictors that count columns alike. A matrix of numbers is read where it lies."""
    if table.matrix is None or not all(column.kind.is_ordered for column in model.inputs):
        return table.recoded(model.inputs), predictors
    places = {column.name: place for place, column in enumerate(table.columns)}
    in_table = np.array([places[column.name] for column in model.inputs], np.int64)
    return table, [replace(predictor, column=in_table[predictor.column]) for predictor in predictors]


def _predictors_of(model: RuleModel) -> list[Predictor]:
    if model not in _predictors:
        model.require_complete()
        sums = (_compiled([first_match([t]) for t in card.terms], model.inputs) for card in model.scorecards)
        _predictors[model] = [_model_predictor(model), *sums]
    return _predictors[model]


def _model_predictor(model: RuleModel) -> Predictor:
    if model.tree is None:
        return _compiled(lower(model).decisions, model.inputs + model.schema.scores)
    results = np.zeros(model.tree.n_nodes, np.int64)
    results[model.tree.leaves] = np.arange(model.tree.n_leaves)
    predictor = tree_predictor(model.tree, model.schema.columns, results)
    return replace(predictor, column=np.unique(predictor.column, return_inverse=True)[1])


def tree_predictor(tree: Tree, columns: Sequence[Column], results: Ints) -> Predictor:
    """The predictor that gives `results[leaf]`. It skips lowering, since learners ask for hundreds."""
    is_test = tree.column >= 0
    tests = np.flatnonzero(is_test)
    exit_to = np.where(is_test, np.cumsum(is_test) - 1, ~results)
    widths = np.array(
        [3 if column.kind.is_ordered else len(column.categories) + 2 for column in columns], int
    )
    width = widths[tree.column[tests]]
    start = np.cumsum(width) - width
    by_category = tree.route_start[tests] >= 0
    branch, routed = np.zeros(width.sum(), np.int32), np.repeat(by_category, width)
    routed[start] = False
    branch[routed], branch[start], branch[start[~by_category] + 2] = tree.routes, tree.missing[tests], 1
    branch += np.repeat(tree.first_child[tests].astype(np.int32), width)
    threshold = np.where(by_category, np.nan, tree.threshold[tests])
    exits = exit_to.astype(np.int32)[branch]
    return Predictor(
        tree.column[tests].astype(np.int64), threshold, start, exits, exit_to[:1].astype(np.int64)
    )


def list_predictor(rules: Sequence[Rule], columns: Sequence[Column]) -> Predictor:
    """The predictor that gives the position of the first rule that matches, or `len(rules)` if none does."""
    return _compiled([first_match(rules)], columns)


def _compiled(decisions: Sequence[Decision], columns: Sequence[Column]) -> Predictor:
    places = {column.name: place for place, column in enumerate(columns)}
    tested: list[int] = []
    thresholds: list[float] = []
    starts: list[int] = []
    exits: list[int] = []

    def step(place: int, threshold: float, step_exits: list[int]) -> int:
        tested.append(place)
        thresholds.append(threshold)
        starts.append(len(exits))
        exits.extend(step_exits)
        return len(tested) - 1

    def test(condition: Condition, passed: int, failed: int) -> int:
        place = places[condition.column]
        missing = passed if condition.missing else failed
        if isinstance(condition, Members):
            known = [passed if condition.holds(value) else failed for value in columns[place].categories]
            return step(place, math.nan, [missing, *known, passed if condition.negated else failed])
        if condition.no_value:
            return step(place, math.inf, [missing, failed, failed])
        low, high = condition.cuts
        if condition.has_high or not condition.has_low:
            passed = step(place, high, [missing, passed, failed])
        if condition.has_low:
            passed = step(place, low, [missing, failed, passed])
        return passed

    def first_step(decision: Decision) -> int:
        """Built from the last rule to the first, so that every exit is known when its step is made."""
        entry = decision.branches[-1].target
        for alternatives, target in reversed(decision.branches):
            for alternative in reversed(alternatives):
                failed, entry = entry, target
                for condition in reversed(alternative):
                    entry = test(condition, entry, failed)
        return entry

    entries = np.array([*map(first_step, decisions)], np.int64)
    return Predictor(
        np.array(tested, np.int64),
        np.array(thresholds, np.float64),
        np.array(starts, np.int64),
        np.array(exits, np.int32),
        entries,
    )


@kernel
def _walk(
    matrix: Floats, column: Ints, threshold: Floats, start: Ints, exits: Ints, entry: int, results: Ints
) -> None:
    results[:] = entry
    walking = np.empty(_LANES, np.uint64)
    for first in range(0, len(results), _LANES):
        last = min(first + _LANES, len(results))
        n_walking = last - first if entry >= 0 else 0
        for lane in range(n_walking):
            walking[lane] = first + lane
        while n_walking:
            n_left = 0
            for lane in range(n_walking):
                row = walking[lane]
                step = np.uint32(results[row])
                value = np.float64(matrix[row, np.uint64(column[step])])
                cut = threshold[step]
                slot = (value == value) + np.int64(value > cut)
                if cut != cut and value == value:
                    slot += int(value)
                following = exits[np.uint64(start[step] + slot)]
                results[row] = following
                walking[np.uint64(n_left)] = row
                n_left += following >= 0
            n_walking = n_left
        for lane in range(first, last):
            results[lane] = ~results[lane]


@kernel
def _add(
    matrix: Floats,
    column: Ints,
    threshold: Floats,
    start: Ints,
    exits: Ints,
    entries: Ints,
    points: Floats,
    totals: Floats,
) -> None:
    results = np.empty(8 * _LANES, np.int32)
    for first in range(0, len(totals), len(results)):
        rows, own = matrix[first : first + len(results)], totals[first : first + len(results)]
        for term in range(len(entries)):
            _walk(rows, column, threshold, start, exits, entries[term], results[: len(own)])
            for row in range(len(own)):
                own[row] += points[term] * (1 - results[row])
