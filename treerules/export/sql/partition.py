"""Dividing a long rule list by a test that few of its rules straddle, as the rules of an edited tree allow.

Every row falls on one side of the test. Each side keeps, in order, the rules that such a row could match,
so the first match on its side is the first match of the whole list.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from treerules.model.conditions import Condition, Interval, Members, is_missing, is_possible, is_present
from treerules.model.program import ALWAYS, Branch, Decision, Program
from treerules.model.schema import Kind, Schema

# One alternative of a rule, by column, with the target of its branch.
Case = tuple[Mapping[str, Condition], int]

_FEWEST, _SAMPLED, _TRIED = 8, 32, 8


@dataclass(frozen=True)
class Cases:
    """The branches left for the rows that pass `known`, less the conditions which that settles."""

    branches: Sequence[Case]
    known: Mapping[str, Condition]

    def passing(self, test: Condition) -> "Cases":
        name = test.column
        known = self.known[name].intersect(test) if name in self.known else test
        kept: list[Case] = []
        for tests, result in self.branches:
            if name in tests:
                both = known.intersect(tests[name])
                if not is_possible(both):
                    continue
                if both == known:
                    tests = {other: condition for other, condition in tests.items() if other != name}
            kept.append((tests, result))
            if not tests:
                break
        return Cases(kept, {**self.known, name: known})

    def halves(self, schema: Schema) -> "list[tuple[Condition, Cases]] | None":
        """Both sides of a test, each with the cases that are left on it; None where no test repays."""
        size = len(self.branches)
        if size < _FEWEST:
            return None
        sample = self.branches[:: size // _SAMPLED + 1]
        # The higher a test stood in the tree, the more rules have it. Ties go to the middle of the list.
        from_middle = (*sample[len(sample) // 2 :], *sample[: len(sample) // 2])
        uses = Counter(name for tests, _ in sample for name in tests)
        common = [name for name, count in uses.items() if count >= 0.9 * max(uses.values())]
        cuts = Counter(
            cut for tests, _ in from_middle for name in common if name in tests for cut in _cuts(tests[name])
        )
        for pair in (pair for cut, _ in cuts.most_common(_TRIED) for pair in _sides(cut, schema)):
            sides = [(test, self.passing(test)) for test in pair]
            few, many = sorted(len(cases.branches) for _, cases in sides)
            # Rules on both sides are written twice, so only a few may be.
            if few > size // 100 and many < size and few + many - size <= 1 + few // 4 + size // 50:
                return sides
        return None


def partitioned(program: Program) -> Program:
    """A program of one long list, split wherever a test divides it. Engines are slow to plan 50,000 tests."""
    (decision,) = program.decisions
    cases = [({test.column: test for test in tests}, to) for each, to in decision.branches for tests in each]
    parts, decisions = [Cases(cases, {})], []
    for part in parts:
        if sides := part.halves(program.model.schema):
            branches = []
            for test, side in sides:
                undecided, target = side.branches[0]
                branches.append(Branch(((test,),), len(parts) if undecided else target))
                parts += [side] * bool(undecided)
        else:
            *earlier, (_, last) = part.branches
            branches = [
                *(Branch((tuple(tests.values()),), to) for tests, to in earlier),
                Branch(ALWAYS, last),
            ]
        decisions.append(Decision(tuple(branches), is_split=bool(sides)))
    return Program(program.model, decisions)


def _cuts(test: Condition) -> Iterator[Condition]:
    """Where a condition divides its column, in the same form whichever side it takes."""
    if isinstance(test, Members):
        yield Members(test.column, test.values)
    elif test.no_value or test.any_value:
        yield Interval(test.column)
    else:
        if test.has_low:
            yield Interval(test.column, high=test.low, high_closed=not test.low_closed)
        if test.has_high:
            yield Interval(test.column, high=test.high, high_closed=test.high_closed)


def _sides(cut: Condition, schema: Schema) -> list[tuple[Condition, Condition]]:
    """The two sides of a cut, with missing values on one and then on the other."""
    column = schema[cut.column]
    if cut.no_value or cut.any_value:
        return [(is_missing(column), is_present(column))]
    rest: Condition
    if isinstance(cut, Interval):
        rest = Interval(cut.column, low=cut.high, low_closed=not cut.high_closed)
    elif column.kind is Kind.BOOLEAN:
        rest = Members(cut.column, frozenset({False, True}) - cut.values)
    else:
        rest = replace(cut, negated=True)
    return [(cut, replace(rest, missing=True)), (replace(cut, missing=True), rest)]
