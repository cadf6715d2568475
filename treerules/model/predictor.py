"""Running a model. Its decisions compile to flat arrays of tests, which one kernel follows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from treerules.model.conditions import Condition, Members
from treerules.model.core import RuleModel
from treerules.model.program import Decision, first_match, lower
from treerules.model.rule import Rule
from treerules.model.schema import Column, Floats, Ints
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
        entry: The exit that every row begins with.
    """

    column: Ints
    threshold: Floats
    start: Ints
    exits: Ints
    entry: int

    def run(self, table: Table) -> Ints:
        """Each row's result. `column` counts in the table's columns."""
        results = np.empty(table.n_rows, np.int32)
        steps = (self.threshold, self.start, self.exits, self.entry)
        used, compact = np.unique(self.column, return_inverse=True)

        def walk(start: int, stop: int) -> None:
            if table.matrix is not None:
                _walk(table.matrix[start:stop], self.column, *steps, results[start:stop])
                return
            block = np.empty((len(used), min(_BLOCK, stop - start))).T
            for first in range(start, stop, _BLOCK):
                last = min(first + _BLOCK, stop)
                for position, column in enumerate(used):
                    block[: last - first, position] = table.values[column][first:last]
                _walk(block, compact, *steps, results[first:last])

        in_parts(walk, table.n_rows, 8 * table.n_rows)
        return results


_predictors: WeakKeyDictionary[RuleModel, Predictor] = WeakKeyDictionary()


def positions(model: RuleModel, table: Table) -> Ints:
    """For each row, the position in `model.rules` of the rule that decides it. Columns match by name."""
    if model not in _predictors:
        model.require_complete()
        _predictors[model] = _model_predictor(model)
    predictor = _predictors[model]
    if table.matrix is None or not all(column.kind.is_ordered for column in model.inputs):
        return predictor.run(table.recoded(model.inputs))
    places = {column.name: place for place, column in enumerate(table.columns)}
    in_table = np.array([places[column.name] for column in model.inputs], np.int64)
    return replace(predictor, column=in_table[predictor.column]).run(table)


def _model_predictor(model: RuleModel) -> Predictor:
    if model.tree is None:
        return _compiled(lower(model).decisions[0], model.inputs)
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
    return Predictor(tree.column[tests].astype(np.int64), threshold, start, exits, int(exit_to[0]))


def list_predictor(rules: Sequence[Rule], columns: Sequence[Column]) -> Predictor:
    """The predictor that gives the position of the first rule that matches, or `len(rules)` if none does."""
    return _compiled(first_match(rules), columns)


def _compiled(decision: Decision, columns: Sequence[Column]) -> Predictor:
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

    # Built from the last rule to the first, so that every exit is known when its step is made.
    entry = decision.branches[-1].target
    for alternatives, target in reversed(decision.branches):
        for alternative in reversed(alternatives):
            failed, entry = entry, target
            for condition in reversed(alternative):
                entry = test(condition, entry, failed)
    return Predictor(
        np.array(tested, np.int64),
        np.array(thresholds, np.float64),
        np.array(starts, np.int64),
        np.array(exits, np.int32),
        entry,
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
