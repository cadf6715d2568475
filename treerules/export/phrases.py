"""Conditions and outcomes in the words of the rule language."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from unicodedata import is_normalized

from treerules.model.conditions import Alternative, Condition, Interval, Members
from treerules.model.core import RuleModel
from treerules.model.notation import Spelling, literal_text, name_text
from treerules.model.rule import Rule
from treerules.model.schema import Column, Label, Outcome, Schema, ScoreOutcome, value_text

# Up to this many categories read better as a list than as "all but" a shorter one.
_SHORT_LIST = 4


class Phrases:
    """A model's rules in words that read back as the same conditions.

    `Phrases(model)` leaves out what the `stand_ins` clauses say once, so show those beside the rules.
    `Phrases(schema)` uses no stand-in: each of its phrases is complete on its own.

    Attributes:
        missing_as: The columns whose `MISSING AS` is in force.
        other_as: The columns whose `OTHER AS` is in force, each with every category that is not OTHER.
        score_of: By the number of each term, the score that it adds to.
    """

    def __init__(self, model: RuleModel | Schema) -> None:
        self.schema = model if isinstance(model, Schema) else model.schema
        self.missing_as: set[str] = set()
        self.other_as: dict[str, frozenset[Label]] = {}
        cards = () if isinstance(model, Schema) else model.scorecards
        self.score_of = {term.number: card.name for card in cards for term in card.terms}
        self._texts: dict[Condition, str] = {}
        self._spelling = Spelling()
        if isinstance(model, RuleModel):
            tests: dict[str, list[Condition]] = defaultdict(list)
            for test in {test for rule in model.all_rules for tests in rule.alternatives for test in tests}:
                if _compares(test):
                    tests[test.column].append(test)
            for name, conditions in tests.items():
                self._try_other_as(self.schema[name], conditions)
                self._try_missing_as(self.schema[name], conditions)

    def _try_other_as(self, column: Column, conditions: Sequence[Condition]) -> None:
        """Put the clause in force if it reproduces every condition, and shortens one."""
        sets = [condition for condition in conditions if isinstance(condition, Members)]
        if column.other_as is None or any(test.negated != _passes(test, column.other_as) for test in sets):
            return
        known = frozenset(column.categories).union(*(test.values for test in sets))
        shown = [listed(column, test, known) for test in sets]
        # A category that is neither in the header nor in a printed rule would be read back as OTHER.
        still_named = frozenset(column.categories).union(*(test.values for test in shown))
        if shown != sets and still_named == known:
            self.other_as[column.name] = known

    def _try_missing_as(self, column: Column, conditions: Sequence[Condition]) -> None:
        if column.missing_as is not None:
            passing = [test for test in conditions if _passes(self._shown(test), column.missing_as)]
            if passing and all(test.missing for test in passing):
                self.missing_as.add(column.name)

    def _shown(self, condition: Condition) -> Condition:
        known = self.other_as.get(condition.column)
        if known is None or isinstance(condition, Interval):
            return condition
        column = self.schema[condition.column]
        return listed(column, condition, known) if _passes(condition, column.other_as) else condition

    @property
    def stand_ins(self) -> dict[str, str]:
        """The clauses in force, such as `MISSING AS 37`, by column in schema order."""
        texts = {}
        for column in self.schema.columns:
            clauses = []
            if column.name in self.missing_as:
                clauses.append(f"MISSING AS {self.stored(column, column.missing_as)}")
            if column.name in self.other_as:
                clauses.append(f"OTHER AS {self.stored(column, column.other_as)}")
            if clauses:
                texts[column.name] = " ".join(clauses)
        return texts

    def stored(self, column: Column, value: Outcome | None) -> str:
        """A category, or the float form of an ordered value, as a rule writes it."""
        assert value is not None
        if column.kind.is_ordered:
            return literal_text(column.decode(float(value)))
        if isinstance(value, str) and value not in column.codes:
            meant = self._spelling.meant(column.name, value, column.categories)
            if meant or not is_normalized("NFC", value) or not self._spelling.searched(column.name, value):
                return f"NEW {literal_text(value)}"
        return literal_text(value)

    def outcome(self, value: Outcome | ScoreOutcome) -> str:
        if isinstance(value, ScoreOutcome):
            return literal_text(value)
        return self.stored(self.schema.target, value)

    def action(self, rule: Rule) -> str:
        """What follows `THEN` or `ELSE`."""
        if rule.number in self.score_of:
            return f"ADD {rule.outcome} TO {name_text(self.score_of[rule.number])}"
        return f"{name_text(self.schema.target.name)} = {self.outcome(rule.outcome)}"

    def condition(self, condition: Condition) -> str:
        """One condition, in parentheses if it has two parts."""
        if condition not in self._texts:
            self._texts[condition] = self._phrase(condition)
        return self._texts[condition]

    def alone(self, condition: Condition) -> str:
        """The same where nothing stands beside it, so that it needs no parentheses."""
        text = self.condition(condition)
        return text[1:-1] if text.startswith("(") else text

    def alternative(self, alternative: Alternative) -> str:
        return " AND ".join(map(self.condition, alternative)) or "TRUE"

    def rule(self, rule: Rule) -> str:
        """What stands between `IF` and `THEN`; for the last rule, `ELSE`."""
        return "ELSE" if rule.is_else else " ".join(self.pieces(rule))

    def pieces(self, rule: Rule) -> list[str]:
        """The same, cut before each `AND` and `OR`, where a line may break."""
        joiner = "OR IF " if _would_merge(rule.alternatives) else "OR "
        pieces: list[str] = []
        for alternative in rule.alternatives:
            first, *others = [*map(self.condition, alternative)] or ["TRUE"]
            bracketed = bool(others) and len(rule.alternatives) > 1
            pieces.append((joiner if pieces else "") + "(" * bracketed + first)
            pieces.extend("AND " + text for text in others)
            pieces[-1] += ")" * bracketed
        return pieces

    def _phrase(self, condition: Condition) -> str:
        column = self.schema[condition.column]
        subject = self._subject(column)
        if condition.no_value:
            return subject + ("IS MISSING" if condition.missing else "IN ()")
        if condition.any_value:
            text, lets_missing_in = subject + "IS NOT MISSING", False
        else:
            shown = self._shown(condition)
            text = self._comparison(column, shown)
            lets_missing_in = column.name in self.missing_as and _passes(shown, column.missing_as)
        if condition.missing == lets_missing_in:
            return text
        return self._joined(
            text, f"OR {subject}IS MISSING" if condition.missing else f"AND {subject}IS NOT MISSING"
        )

    def _comparison(self, column: Column, test: Condition) -> str:
        bounds = test.comparisons if isinstance(test, Interval) else _run_of_levels(column, test)
        if isinstance(test, Members) and not bounds:
            return self._set(column, column.in_order(test.values), test.negated)
        return self._range(column, [(sign, self.stored(column, to)) for sign, to in bounds])

    # A workbook's cells word these four differently.

    def _subject(self, column: Column) -> str:
        return name_text(column.name) + " "

    def _joined(self, comparison: str, missing: str) -> str:
        return f"({comparison} {missing})"

    def _range(self, column: Column, bounds: Sequence[tuple[str, str]]) -> str:
        *low, (sign, bound) = bounds
        start = "".join(f"{to} {other.replace('>', '<')} " for other, to in low)
        return f"{start}{self._subject(column)}{sign} {bound}"

    def _set(self, column: Column, labels: Sequence[Label], negated: bool) -> str:
        values = ", ".join(self.stored(column, label) for label in labels)
        if len(labels) == 1:
            return f"{self._subject(column)}{'!=' if negated else '='} {values}"
        return f"{self._subject(column)}{'NOT IN' if negated else 'IN'} ({values})"

    def precision(self, rule: Rule) -> float | None:
        """The share of the rule's rows that had its outcome, where that is a class and there were rows."""
        position = self.schema.target.codes.get(rule.outcome)  # type: ignore[arg-type]
        if position is None or rule.number in self.score_of or rule.counts is None or not rule.support:
            return None
        return rule.counts[position] / rule.support

    def counts(self, rule: Rule) -> str:
        """Support and precision for the eye, then each class's count in full."""
        if rule.counts is None:
            return ""
        support = sum(rule.counts)
        shown = value_text(support) if self.schema.is_regression else rows_text(support)
        text = f"{shown} {'row' if shown == '1' else 'rows'}"
        if (precision := self.precision(rule)) is not None:
            text += f", {precision:.1%} precision"
        classes = [
            f"{literal_text(label)}: {value_text(count)}"
            for label, count in zip(self.schema.classes, rule.counts, strict=False)
            if count
        ]
        return f"{text}; {', '.join(classes)}" if classes else text


def scale_text(column: Column) -> str:
    """What a reader must know of a column's values to follow its bounds: their unit or their order."""
    if column.is_ordinal:
        return f"values are in the order {' < '.join(map(literal_text, column.categories))}"
    return f"numbers are in {literal_text(column.unit)[1:-1]}" if column.unit else ""


def rows_text(weight: float) -> str:
    """A weight of rows, rounded for the eye."""
    return f"{weight:.0f}" if weight >= 100 else f"{weight:.3g}"


def _compares(condition: Condition) -> bool:
    """Whether the condition looks at a value, and not only at its presence."""
    return not (condition.no_value or condition.any_value)


def _passes(condition: Condition, stand_in: Outcome | None) -> bool:
    return condition.holds(stand_in)  # type: ignore[arg-type]


def _run_of_levels(column: Column, test: Members) -> list[tuple[str, Label]]:
    """The sign and the level of each bound, if the test is for some neighbours in an order."""
    if not column.is_ordinal or test.negated or not 1 < len(test.values) < len(column.categories):
        return []
    levels = column.in_order(test.values)
    start = column.codes.get(levels[0], 0)
    if [*column.categories[start : start + len(levels)]] != levels:
        return []
    return [(">=", levels[0])] * (start > 0) + [("<=", levels[-1])] * (levels[-1] != column.categories[-1])


def listed(column: Column, test: Members, known: frozenset[Label]) -> Members:
    """A complement as the list of the known categories in it, unless that list would be the longer read."""
    n_listed = len(known) - len(test.values) if test.negated else 0
    is_short = 0 < n_listed <= max(len(test.values), _SHORT_LIST)
    if is_short or (n_listed and column.is_ordinal):
        rest = replace(test, values=known - test.values, negated=False)
        return rest if is_short or _run_of_levels(column, rest) else test
    return test


def _would_merge(alternatives: Collection[Alternative]) -> bool:
    """Whether a plain `OR` between these would be read back as one condition."""
    lone: dict[str, list[Condition]] = defaultdict(list)
    for alternative in alternatives:
        if len(alternative) == 1:
            lone[alternative[0].column].append(alternative[0])
    return any(
        len(tests) > 1 and any(isinstance(test, Members) or test.no_value for test in tests)
        for tests in lone.values()
    )
