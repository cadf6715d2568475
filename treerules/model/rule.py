"""One IF-THEN rule."""

from dataclasses import dataclass

from treerules.model.conditions import Alternative
from treerules.model.schema import Outcome, ScoreOutcome


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule matches a row when all the conditions of one alternative hold.

    Attributes:
        number: What predictions cite. `ELSE` is number 0, and has one alternative with no conditions.
        alternatives: A column normally appears once in each; a contradiction that someone typed
            stays as two conditions, so that it can be shown to them.
        outcome: What it predicts or, if it is the term of a score, the points that it adds.
        counts: The weight of the rows that the rule decided, for each class; in regression, one total.
        note: A reviewer's remark.
        reason: What a row is told when the rule counts against it.
    """

    number: int
    alternatives: tuple[Alternative, ...]
    outcome: Outcome | ScoreOutcome
    counts: tuple[float, ...] | None = None
    note: str = ""
    reason: str = ""

    @property
    def is_else(self) -> bool:
        return self.number == 0

    @property
    def columns(self) -> set[str]:
        """The names of the columns and scores that it tests."""
        return {condition.column for alternative in self.alternatives for condition in alternative}

    @property
    def n_conditions(self) -> int:
        return sum(condition.size for alternative in self.alternatives for condition in alternative)

    @property
    def support(self) -> float | None:
        """The weight of the rows that the rule decided."""
        return None if self.counts is None else sum(self.counts)


def else_rule(
    outcome: Outcome | ScoreOutcome, counts: tuple[float, ...] | None = None, note: str = ""
) -> Rule:
    return Rule(0, ((),), outcome, counts, note)


def rule_name(number: int) -> str:
    return f"Rule {number}" if number else "ELSE"
