"""A program laid out as nested `if` statements, which every language and SQL's `CASE` can print."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from treerules.model.conditions import Alternative, Members, merged
from treerules.model.program import ALWAYS, Branch, Program


class Statement(NamedTuple):
    """A test with a result, a test that opens a block, or the result that ends a block.

    Attributes:
        depth: How many blocks it stands in.
        test: Alternatives of which one must hold, or None at the end of a block.
        result: The position of the rule that decides, or None where a block opens.
    """

    depth: int
    test: tuple[Alternative, ...] | None
    result: int | None


def statements(program: Program, max_depth: int) -> Iterator[Statement]:
    """The statements in order, on fewer than `max_depth` levels. Every block decides all of its rows.

    One branch of each split needs no test, and carries on in the same block. Where levels may run short it is
    the largest, so that nesting grows with the logarithm of the size. Past the limit, tests repeat paths.
    """
    stack = [(Branch(ALWAYS, 0), 0)]
    while stack:
        (test, target), depth = stack.pop()
        if target < 0:
            yield Statement(depth, None if test == ALWAYS else test, ~target)
            continue
        if test != ALWAYS and depth + 1 < max_depth:
            yield Statement(depth, test, None)
            test, depth = ALWAYS, depth + 1
        branches, is_split = program.decisions[target]
        if is_split:
            is_deep = depth + 1 + math.log2(program.sizes[target]) >= max_depth
            last = max(
                branches, key=lambda branch: _size(program, branch) if is_deep else _awkwardness(branch)
            )
            branches = (*(branch for branch in branches if branch is not last), Branch(ALWAYS, last.target))
        for branch in reversed(branches):
            both = tuple(merged(test[0] + tests) for tests in branch.alternatives)
            stack.append((Branch(both, branch.target), depth))


def _size(program: Program, branch: Branch) -> int:
    return program.sizes[branch.target] if branch.target >= 0 else 1


def _awkwardness(branch: Branch) -> int:
    """How much is saved by leaving a branch untested: most if it takes what no plain test names."""
    ((condition,),) = branch.alternatives
    return condition.missing + 2 * (isinstance(condition, Members) and condition.negated)
