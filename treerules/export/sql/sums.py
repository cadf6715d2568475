"""Scores, their probabilities, and reasons, as SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from treerules.export.reasons import Reason, Reasons
from treerules.export.sql.dialects import Dialect
from treerules.export.sql.inputs import one_of
from treerules.export.sql.logic import LONGEST_CHAIN, Logic, case_of, indented
from treerules.export.sql.operands import FALSE
from treerules.model.core import RuleModel
from treerules.model.ensembles import class_formulas
from treerules.model.program import lower_score, lower_trees
from treerules.model.schema import Kind, Label
from treerules.model.scorecard import MAX_LOG_ODDS, Scorecard


def _chained(parts: Sequence[Sequence[str]], operator: str, function: str = "", zero: str = "") -> list[str]:
    """Expressions joined by an operator or a function, in groups that keep the parse tree shallow.

    `zero` opens each group but the first, to give it a type.
    """
    if len(parts) > LONGEST_CHAIN:
        size = LONGEST_CHAIN - bool(zero)
        groups = [
            _chained([[zero]] * bool(zero and start) + [*parts[start : start + size]], operator, function)
            for start in range(0, len(parts), size)
        ]
        return _chained([["(", *indented(group), ")"] for group in groups], operator, function)
    lines = [*parts[0]]
    for first, *others in parts[1:]:
        lines += [f"{',' if function else operator} {first}", *others]
    return [f"{function}(", *indented(lines), ")"] if function and parts[1:] else lines


def sum_lines(logic: Logic, card: Scorecard, dialect: Dialect) -> list[str]:
    """A score, with a line for each term. The last line never ends in a comment."""
    start, zero = str(card.start), ""
    # Only MySQL has no BIGINT to cast to, and it always adds in 64 bits.
    if card.magnitude >= 2**31 and dialect.name != "mysql":
        start, zero = (f"CAST({number} AS {dialect.types[Kind.INTEGER]})" for number in (start, 0))
    trees = lower_trees(logic.model, card)
    parts = [logic.nested(program, [*map(str, leaves)]) for program, leaves in trees]
    for alternatives, points, number in lower_score(card):
        first, *others = logic.when(alternatives, f"{points} ELSE 0 END  -- rule {number}")
        parts.append([f"CASE {first}", *indented(others)])
    return ["(", *indented(_chained([[start], *parts], "+", zero=zero)), ")"] if parts else [f"({start})"]


def probabilities(model: RuleModel, scores: Mapping[str, str], dialect: Dialect) -> list[str]:
    """Each class's, where they follow from the scores, given the SQL of those."""
    if card := model.calibrated:
        return [_by_odds(card, label, scores[card.name], dialect) for label in model.schema.classes]
    lows, highs = zip(*(card.reach for card in model.scorecards), strict=True)
    is_wide = max(highs) - min(lows) > MAX_LOG_ODDS * model.scorecards[0].over

    def exp(power: str) -> str:
        return f"EXP({_within(power, -MAX_LOG_ODDS, MAX_LOG_ODDS) if is_wide else power})"

    return class_formulas(model, [scores[card.name] for card in model.scorecards], exp, dialect.literal)


def _within(value: str, low: float, high: float) -> str:
    return f"CASE WHEN {value} < {low} THEN {low} WHEN {value} > {high} THEN {high} ELSE {value} END"


def _by_odds(card: Scorecard, label: Label, score: str, dialect: Dialect) -> str:
    assert card.odds
    (low, high), (least, most) = card.odds.bounds, card.reach
    if least < low or most > high:
        score = _within(score, low, high)
    even = f" - ({dialect.literal(card.odds.even)})" if card.odds.even else ""
    return f"1 / (1 + EXP({dialect.literal(card.odds.slope(label))} * ({score}{even})))"


@dataclass(frozen=True)
class ReasonCodes:
    """A row's reasons as one text, of a code for each that applies. Each output then looks up one code."""

    reasons: Reasons
    logic: Logic
    dialect: Dialect

    @cached_property
    def _codes(self) -> dict[str, str]:
        texts = self.reasons.texts
        return {text: f"'{code:0{len(str(len(texts)))}}'" for code, text in enumerate(texts, 1)}

    def lines(self, rule_id: str, numbers: Sequence[int]) -> list[str]:
        """The codes, given the SQL of the deciding rule's number."""
        by_rule, terms = self.reasons
        # A text is given once, so a term that repeats a deciding rule's must follow it in one list.
        repeats = {term.text for term in terms} & {reason.text for _, own in by_rule for reason in own}
        within, after = (terms, ()) if repeats else ((), terms)
        whens = []
        for positions, own in by_rule:
            first, *others = self._joined([*own, *within])
            decided = one_of(self.dialect, rule_id, [str(numbers[position]) for position in positions])
            whens += [f"WHEN {decided} THEN {first}", *indented(others)]
        first, *others = self._joined(within)
        return self._joined(after, [case_of([*whens, f"ELSE {first}", *indented(others)])] if whens else [])

    def _joined(self, reasons: Sequence[Reason], before: Sequence[Sequence[str]] = ()) -> list[str]:
        parts, repeats = [*before], dict[str, list[str]]()
        for reason in reasons:
            code, earlier = self._codes[reason.text], repeats.setdefault(reason.text, [])
            test = " ".join(self.logic.matches(reason.rule.alternatives))
            passed, failed = ("''", code) if reason.for_others else (code, "''")
            whole = " ".join(["CASE", *earlier, f"WHEN {test} THEN {passed} ELSE {failed} END"])
            parts.append([code if reason.is_certain and not earlier else whole])
            applies = f"CASE WHEN {test} THEN 1 ELSE 0 END = 0" if reason.for_others else test
            earlier.append(f"WHEN {applies} THEN ''")
        function = "CONCAT" if self.dialect.name in ("mysql", "sqlserver") else ""
        return _chained(parts or [["''"]], "||", function)

    def text(self, codes: str, place: int) -> list[str]:
        """The reason at a place from 0, given the SQL of the codes. It is NULL where a row has fewer."""
        if not self._codes:
            return [f"CASE WHEN {FALSE} THEN '' END"]
        width, name = (
            len(str(len(self._codes))),
            "SUBSTRING" if self.dialect.name == "sqlserver" else "SUBSTR",
        )
        whens = (f"WHEN {code} THEN {self.dialect.literal(text)}" for text, code in self._codes.items())
        return [f"CASE {name}({codes}, {place * width + 1}, {width})", *indented(whens), "END"]
