"""The rules as a CASE expression. Functions give lines, since a name may hold a line break of its own."""

from collections.abc import Iterable, Mapping, Sequence

from treerules.export.code.statements import statements
from treerules.export.sql.dialects import Dialect
from treerules.export.sql.inputs import one_of
from treerules.export.sql.operands import FALSE, TRUE, Operand
from treerules.export.sql.partition import partitioned
from treerules.model.conditions import Alternative, Condition, Members
from treerules.model.core import RuleModel
from treerules.model.ensembles import leading_tests
from treerules.model.program import Program, lower
from treerules.model.rule import Rule

# Up to this many leaves, a tree is written as its rules. Nesting runs several times faster.
FLAT_LEAVES = 32
# The order of a list is part of what was reviewed, so it is kept for longer.
_FLAT_RULES = 200
_WIDTH = 106
# Engines parse a AND b AND c as a tree, and stop at a depth of 1,000.
LONGEST_CHAIN = 50


def indented(lines: Iterable[str], levels: int = 1) -> list[str]:
    return ["  " * levels + line for line in lines]


def listed_lines(items: Iterable[Sequence[str]]) -> list[str]:
    """The lines of several items, with commas between the items."""
    lines: list[str] = []
    for item in items:
        if lines:
            lines[-1] += ","
        lines += item
    return lines


def _grouped(tests: Sequence[str], operator: str) -> Sequence[str]:
    while len(tests) > LONGEST_CHAIN:
        starts = range(0, len(tests), LONGEST_CHAIN)
        tests = [f"({f' {operator} '.join(tests[start : start + LONGEST_CHAIN])})" for start in starts]
    return tests


class Logic:
    """Writes a model's tests. No test is ever put under NOT, where a comparison with NULL would not fail.

    Attributes:
        model: The one that is written.
        n_terms: How many comparisons and constants have been written.
    """

    def __init__(self, model: RuleModel, dialect: Dialect, operands: Mapping[str, Operand]) -> None:
        self.model, self._dialect, self._operands = model, dialect, operands
        self._tests: dict[Condition, str] = {}
        self.n_terms = 0

    def case(self, results: Sequence[str], remarks: Sequence[str], checks: Sequence[str] = ()) -> list[str]:
        """The expression that gives `results[position]` of the rule that decides, after any `checks`.

        With `remarks`, a model that is short enough to read has each rule in full, and its remark beside it.
        """
        if self.model.picks_largest:
            sums = [self._operands[card.name].value for card in self.model.scorecards]
            pairs = zip(leading_tests(sums), results, strict=False)
            whens = (f"WHEN {' AND '.join(_grouped(tests, 'AND'))} THEN {result}" for tests, result in pairs)
            return case_of([*checks, *whens, f"ELSE {results[-1]}"])
        is_read = bool(remarks) and len(results) <= (FLAT_LEAVES + 1 if self.model.tree else _FLAT_RULES)
        program = lower(self.model, as_list=is_read)
        if not (self.model.tree or is_read):
            program = partitioned(program)
        return self.nested(program, results, remarks if is_read else (), checks)

    def nested(
        self,
        program: Program,
        results: Sequence[str],
        remarks: Sequence[str] = (),
        checks: Sequence[str] = (),
    ) -> list[str]:
        """As `case`, for any decisions."""
        lines: list[str] = []
        for depth, test, result in statements(program, self._dialect.max_depth):
            then = "CASE" if result is None else results[result]
            if remarks and result is not None and remarks[result] and (test or lines or checks):
                then += f"  -- {remarks[result]}"
            lines += indented([f"ELSE {then}"] if test is None else self.when(test, then), depth)
            lines += indented(["END"], depth - 1) if test is None and depth else []
        return case_of([*checks, *lines])

    def branches(self, rules: Sequence[Rule], results: Sequence[str]) -> list[str]:
        """One WHEN for each rule."""
        lines = []
        for rule, result in zip(rules, results, strict=True):
            lines += [f"ELSE {result}"] if rule.is_else else self.when(rule.alternatives, result)
        return lines

    def matches(self, alternatives: Sequence[Alternative]) -> list[str]:
        """A rule's IF part, in pieces that may each have a line."""
        each = [_grouped([self._test(test) for test in tests] or [TRUE], "AND") for tests in alternatives]
        if len(each) == 1:
            return [each[0][0], *(f"AND {test}" for test in each[0][1:])]
        whole = [tests[0] if len(tests) == 1 else f"({' AND '.join(tests)})" for tests in each]
        first, *others = _grouped(whole or [FALSE], "OR")
        return [first, *(f"OR {test}" for test in others)]

    def when(self, alternatives: Sequence[Alternative], result: str) -> list[str]:
        """The lines of one WHEN."""
        first, *others = self.matches(alternatives)
        line = " ".join(["WHEN", first, *others, "THEN", result])
        if len(line) <= _WIDTH or not others:
            return [line]
        lines = [f"WHEN {first}"]
        for piece in (*others[:-1], f"{others[-1]} THEN {result}"):
            if len(lines[-1]) + len(piece) < _WIDTH:
                lines[-1] += f" {piece}"
            else:
                lines.append(f"  {piece}")
        return lines

    def _test(self, condition: Condition) -> str:
        """A condition, which is safe to join to others with AND."""
        values = len(condition.values) if isinstance(condition, Members) else 0
        self.n_terms += condition.size + condition.missing + values // 2
        if condition not in self._tests:
            self._tests[condition] = self._operands[condition.column].test(condition)
        return self._tests[condition]


def case_of(branches: Sequence[str]) -> list[str]:
    if branches[0].startswith("ELSE "):
        return [branches[0].removeprefix("ELSE ")]
    return ["CASE", *indented(branches), "END"]


def lookup(dialect: Dialect, rule_id: str, numbers: Sequence[int], results: Sequence[str]) -> list[str]:
    """The expression that gives each rule's result from its number."""
    groups: dict[str, list[str]] = {}
    for number, result in zip(numbers, results, strict=True):
        groups.setdefault(result, []).append(str(number))
    if len(groups) > 1 and dialect.item and len(numbers) > FLAT_LEAVES and max(numbers) < 4 * len(numbers):
        by_number = dict(zip(numbers, results, strict=True))
        items = [by_number.get(number, results[-1]) for number in range(max(numbers) + 1)]
        before, after = dialect.item.replace("{index}", rule_id).split("{values}")
        rows = [", ".join(items[start : start + 10]) for start in range(0, len(items), 10)]
        return [before, *indented([f"{row}," for row in rows[:-1]] + rows[-1:]), after]
    del groups[results[-1]]
    whens = [f"WHEN {one_of(dialect, rule_id, group)} THEN {result}" for result, group in groups.items()]
    return case_of([*whens, f"ELSE {results[-1]}"])
