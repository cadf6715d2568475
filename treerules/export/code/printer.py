"""What the printers of all languages share. A subclass gives one language's syntax and nothing else."""

import re
import textwrap
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, NamedTuple

from treerules.export.checksums import CODE, blank_seal
from treerules.export.code.statements import statements
from treerules.export.reasons import Reason, check_count, has_reasons, lower_reasons
from treerules.export.rendering import render
from treerules.model import values
from treerules.model.conditions import Alternative, Condition, Interval, Members
from treerules.model.core import RuleModel
from treerules.model.ensembles import class_formulas, leading_tests
from treerules.model.program import ALWAYS, Program, lower, lower_score, lower_trees
from treerules.model.schema import Column, Kind, Outcome, value_text

_MAX_DEPTH = 20


class Bracketed(NamedTuple):
    """Items between commas, which may each take a line."""

    start: str
    items: Sequence[str]
    end: str


class Joined(NamedTuple):
    """Terms with an operator between them, which may each take a line."""

    operator: str
    terms: Sequence["Term"]


Term = str | Bracketed | Joined


class Printer(ABC):
    """Prints a model as a function over one variable for each column.

    An ordered value is its float form, and NaN if missing. A category is itself, and null if missing.

    Attributes:
        constants: By name, the source of each value that the code printed so far refers to.
        tested: The columns whose variables it uses.
    """

    INDENT: ClassVar[str]
    WIDTH: ClassVar[int]
    AND: ClassVar[str]
    OR: ClassVar[str]
    EQUALS: ClassVar[str]
    NULL: ClassVar[str]
    # With `{}` for a variable, a test or a result.
    IS_NAN: ClassVar[str]
    IS_NOT_NAN: ClassVar[str]
    IF: ClassVar[str]
    RETURN: ClassVar[str]
    YIELD: ClassVar[str]
    YIELD_NOTHING: ClassVar[str]
    # With `{}` for a variable, its points and the term's number; and for a test.
    DECLARE: ClassVar[str]
    ADD: ClassVar[str]
    IF_NOT: ClassVar[str]
    # The variable for the number of the deciding rule, and what stands for one that is not needed.
    RULE_ID: ClassVar[str]
    UNUSED: ClassVar[str]
    # With `{}` for a variable and a leaf's points; then what opens a tree, and what leaves it.
    ADD_LEAF: ClassVar[str]
    TREE: ClassVar[str]
    LEAVE: ClassVar[str]
    # The function, and with `{}` for an exponent that may be too large for it.
    EXP: ClassVar[str]
    SAFE_EXP: ClassVar[str]
    END_IF: ClassVar[Sequence[str]] = ()
    # Names that no variable may have.
    RESERVED: ClassVar[frozenset[str]]

    def __init__(self, model: RuleModel, columns: Sequence[Column] | None = None) -> None:
        self.model, self.columns = model, model.inputs if columns is None else columns
        self.variables = _variables((*self.columns, *model.schema.scores), self.RESERVED)
        self.constants: dict[str, str] = {}
        self.tested: set[str] = set()

    @abstractmethod
    def literal(self, value: Outcome) -> str:
        """The source of a value."""

    @abstractmethod
    def members(self, variable: str, items: Sequence[str], negated: bool) -> Term:
        """Whether a category is one of these literals or, if `negated`, none of them."""

    def literals(self, values: Iterable[Outcome]) -> list[str]:
        """The source of each value."""
        return [*map(self.literal, values)]

    def interval(self, variable: str, comparisons: Sequence[tuple[str, str]]) -> Term:
        """Whether a value passes each comparison, of a sign and a bound. NaN must fail."""
        return joined(self.AND, [f"{variable} {sign} {bound}" for sign, bound in comparisons])

    def source(self, template: str, **parts: object) -> str:
        """A whole file, with its checksum. The template also gets the model, the printer and `values`."""
        shared = {"model": self.model, "printer": self, "values": values, "seal": blank_seal(self.model)}
        readers = {reader_name(column) for column in self.columns}
        readers |= {"amounts" for column in self.columns if column.unit is not None}
        readers |= {"intervals" for column in self.columns if values.intervals(column)}
        numbered = any(re.fullmatch("x[0-9]+", column.name) for column in self.columns)
        return CODE.applied_to_text(render(template, **shared, readers=readers, numbered=numbered, **parts))

    @property
    def scores(self) -> list[str]:
        """The variable of each score."""
        return [self.variables[card.name] for card in self.model.scorecards]

    @property
    def unpacked(self) -> list[str]:
        """The variables that take what `decisions` returns, where reasons are found."""
        cards = zip(self.model.scorecards, self.scores, strict=True)
        return [
            self.RULE_ID,
            self.UNUSED,
            *(own if card.name in self.tested else self.UNUSED for card, own in cards),
        ]

    def decisions(self, result: str) -> str:
        """The body of a function that returns the deciding rule's number, its outcome and each score.

        Args:
            result: Wraps those, with `{}` in their place.
        """
        outcomes = self.literals(self.model.outcomes.tolist())
        for position, outcome in self.model.score_outcomes.items():
            outcomes[position] = outcome.spelt(
                self.as_float(self.variables[outcome.name]), self.literal, self.EXP
            )
        scores, pairs = self.scores, zip(self.model.numbers.tolist(), outcomes, strict=True)
        results = [result.format(", ".join([str(number), outcome, *scores])) for number, outcome in pairs]
        return "\n".join([*self._sums(), *self._deciding([self.RETURN.format(each) for each in results])])

    def _deciding(self, endings: Sequence[str]) -> Iterator[str]:
        if not self.model.picks_largest:
            return self._lines(lower(self.model), endings)
        tests = [*(joined(self.AND, own) for own in leading_tests(self.scores)), None]
        lines = (self._guarded(test, [ending]) for test, ending in zip(tests, endings, strict=True))
        return (textwrap.indent("\n".join(own), self.INDENT) for own in lines)

    def class_formulas(self) -> list[str]:
        """Each class's probability in an ensemble, from a sequence `sums`."""
        sums = [f"sums[{place}]" for place in range(len(self.scores))]
        return class_formulas(self.model, sums, self.SAFE_EXP.format, self.literal)

    def as_float(self, score: str) -> str:
        """A score's variable, as a float."""
        return score

    def _sums(self) -> Iterator[str]:
        for card, variable in zip(self.model.scorecards, self.scores, strict=True):
            # Python adds floats faster than large integers, and these sums are exact in either.
            start = self.literal(float(card.start)) if self.model.link else card.start
            lines = [self.DECLARE.format(variable, start)]
            for program, leaves in lower_trees(self.model, card):
                adds = (self.ADD_LEAF.format(variable, self.literal(float(leaf))) for leaf in leaves)
                body = self._lines(program, [f"{add}\n{self.LEAVE}" for add in adds])
                lines += [self.TREE, *body, *self.END_IF]
            for alternatives, points, number in lower_score(card):
                lines += self._guarded(self._any(alternatives), [self.ADD.format(variable, points, number)])
            yield textwrap.indent("\n".join(lines), self.INDENT) + "\n"

    def slopes(self) -> list[str]:
        """For each class, the `k` of `Odds.slope`; none unless a score has odds."""
        odds = self.model.calibrated and self.model.calibrated.odds
        return self.literals(map(odds.slope, self.model.schema.classes)) if odds else []

    def reasons(self, asked: int | None) -> str:
        """The body of a generator of a row's reasons, if any are wanted. `tested` is then what it needs."""
        if asked is not None:
            check_count(asked)
        elif not has_reasons(self.model):
            return ""
        self.tested = set()
        (by_rule, terms), lines = lower_reasons(self.model), []
        for positions, reasons in by_rule:
            decided = self.members(self.RULE_ID, [*map(str, self.model.numbers[positions])], False)
            if len(reasons) == 1 and (test := self._any(reasons[0].rule.alternatives)):
                lines += self._guarded(Joined(self.AND, [decided, test]), [self._yield(reasons[0])])
            else:
                lines += self._guarded(decided, self._told(reasons))
        lines += self._told(terms)
        return textwrap.indent("\n".join(lines or [self.YIELD_NOTHING]), self.INDENT)

    def _told(self, reasons: Iterable[Reason]) -> Iterator[str]:
        for reason in reasons:
            form = self.IF_NOT if reason.for_others else self.IF
            yield from self._guarded(self._any(reason.rule.alternatives), [self._yield(reason)], form)

    def _yield(self, reason: Reason) -> str:
        return self.YIELD.format(self.literal(reason.text))

    def _guarded(self, test: Term | None, body: Iterable[str], form: str = "") -> list[str]:
        """Statements that run if a test holds or, with none, always. The `form` is `IF` by default."""
        if test is None:
            return [*body]
        before, after = (form or self.IF).split("{}")
        head = textwrap.dedent(self.wrapped(test, before, after, self.INDENT))
        return [head, textwrap.indent("\n".join(body), self.INDENT), *self.END_IF]

    def _any(self, alternatives: Sequence[Alternative]) -> Term | None:
        return None if alternatives == ALWAYS else joined(self.OR, [*map(self._all, alternatives)])

    def _lines(self, program: Program, endings: Sequence[str]) -> Iterator[str]:
        before, after = self.IF.split("{}")
        for depth, test, result in statements(program, _MAX_DEPTH):
            indent = self.INDENT * (depth + 1)
            if test is not None:
                yield self.wrapped(joined(self.OR, [*map(self._all, test)]), before, after, indent)
            if result is not None:
                inner = indent + self.INDENT * (test is not None)
                yield inner + endings[result].replace("\n", "\n" + inner)
                if test is not None or depth:
                    yield from (inner.removeprefix(self.INDENT) + line for line in self.END_IF)

    def _all(self, alternative: Alternative) -> Term:
        return joined(self.AND, [*map(self.condition, alternative)])

    def condition(self, condition: Condition) -> Term:
        """The test of one condition."""
        if condition.any_value if condition.missing else condition.no_value:
            return self.literal(condition.missing)
        self.tested.add(condition.column)
        variable = self.variables[condition.column]
        if isinstance(condition, Members):
            items = self.literals(sorted(condition.values))
            if condition.missing != condition.negated:
                items.append(self.NULL)
            return self.members(variable, items, condition.negated)
        if condition.no_value or condition.any_value:
            return (self.IS_NAN if condition.missing else self.IS_NOT_NAN).format(variable)
        bounds = [(sign, self._bound(condition, bound)) for sign, bound in condition.comparisons]
        test = self.interval(variable, [(self.EQUALS if sign == "=" else sign, to) for sign, to in bounds])
        return Joined(self.OR, [test, self.IS_NAN.format(variable)]) if condition.missing else test

    def _bound(self, interval: Interval, bound: float) -> str:
        column = self.model.schema[interval.column]
        if not column.kind.is_time:
            is_whole = column.is_score and bound % 1 == 0 and abs(bound) < 2**53
            return self.literal(int(bound) if is_whole else float(bound))
        name = "_" + re.sub(r"\W", "_", re.sub("^-", "minus_", value_text(column.decode(bound))))
        self.constants[name] = self.literal(float(bound))
        return name

    def amount_arguments(self, column: Column) -> list[str]:
        """The source of a column's unit in lower case, its decimal mark, and the pattern of its digits."""
        return self.literals(
            [(column.unit or "").lower(), column.decimal, values.amount_digits(column.decimal)]
        )

    def missing_codes(self, column: Column) -> list[str]:
        """The source of each value that counts as missing, as it is written and as it is read."""
        return self.literals(dict.fromkeys([*column.missing_codes, *values.coded_values(column).values()]))

    def listing(self, start: str, items: Iterable[str], end: str, depth: int = 0) -> str:
        """Items between commas: on one line if they fit, and otherwise one to a line."""
        return self.wrapped(Bracketed(start, [*items], end), "", "", self.INDENT * depth)

    def wrapped(self, term: Term, before: str, after: str, indent: str) -> str:
        """The line or lines of a term, between two texts."""
        if len(line := f"{indent}{before}{flat(term)}{after}") <= self.WIDTH or isinstance(term, str):
            return line
        inner = indent + self.INDENT
        if isinstance(term, Bracketed):
            lines = [f"{inner}{item}," for item in term.items]
            return "\n".join([indent + before + term.start, *lines, indent + term.end + after])
        if not before.endswith("("):
            before, after = f"{before}(", f"){after}"
        lines = []
        for place, part in enumerate(term.terms):
            opening, closing = ("(", ")") if isinstance(part, Joined) else ("", "")
            lines.append(self.wrapped(part, f"{term.operator} " * bool(place) + opening, closing, inner))
        return "\n".join([indent + before, *lines, indent + after])


def joined(operator: str, terms: Sequence[Term]) -> Term:
    """The terms as one."""
    return terms[0] if len(terms) == 1 else Joined(operator, terms)


def flat(term: Term) -> str:
    """A term on one line."""
    if isinstance(term, Joined):
        parts = (f"({flat(part)})" if isinstance(part, Joined) else flat(part) for part in term.terms)
        return f" {term.operator} ".join(parts)
    return term if isinstance(term, str) else f"{term.start}{', '.join(term.items)}{term.end}"


def reader_name(column: Column) -> str:
    """Which of a template's functions reads the column."""
    if column.is_untyped:
        return "untyped"
    # A number cannot say whether it was 00123 or 123, 1.50 or 1.5.
    if column.kind is Kind.TEXT and any(
        re.fullmatch(r"0\d.*|\d+\.\d*0", str(text)) for text in column.categories
    ):
        return "code"
    return "instant" if column.kind is Kind.TIMESTAMP_UTC else column.kind.value


def _variables(columns: Iterable[Column], reserved: frozenset[str]) -> dict[str, str]:
    """A different lower-case name for each column, as like its own as a language allows."""
    names: dict[str, str] = {}
    taken = set(reserved)
    for column in columns:
        # Python normalises names in this way, and would take two that normalise alike for one.
        folded = unicodedata.normalize("NFKC", column.name.lower())
        stem = "_".join(re.findall(r"[^\W_]+", folded.lower()))[:40]
        stem = next(name for name in (stem, f"column_{stem}", "column") if name.isidentifier())
        name, count = stem, 1
        while name in taken:
            count += 1
            name = f"{stem}_{count}"
        taken.add(name)
        names[column.name] = name
    return names
