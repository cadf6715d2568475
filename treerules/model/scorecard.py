"""A score: a starting value, plus the points of every term that matches."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treerules.model.limits import MAX_SCORE, MAX_TERMS
from treerules.model.record import Spread
from treerules.model.rule import Rule
from treerules.model.schema import Floats, Label, Schema
from treerules.model.tree import Tree

# Engines stop where an exponent is much past this.
MAX_LOG_ODDS = 600


@dataclass(frozen=True)
class Odds:
    """A logistic curve: the odds of `label` are `odds` at the score `at`, and double every `doubling`."""

    label: Label
    odds: float
    at: float
    doubling: float

    @property
    def even(self) -> float:
        """The score at which both classes are as likely."""
        return self.score_at(0.5)

    @property
    def bounds(self) -> tuple[int, int]:
        """Scores beyond these count as these, since their probabilities are as good as 0 and 1."""
        reach = MAX_LOG_ODDS * self.doubling / math.log(2)
        return math.floor(self.even - reach), math.ceil(self.even + reach)

    def slope(self, label: Label) -> float:
        """The `k` for which a class has the probability `1 / (1 + exp(k * (score - even)))`."""
        return math.log(2) / self.doubling * (-1 if label == self.label else 1)

    def probability(self, label: Label, scores: Floats) -> Floats:
        rates: Floats = 1 / (1 + np.exp(self.slope(label) * (np.clip(scores, *self.bounds) - self.even)))
        return rates

    def score_at(self, rate: float) -> float:
        """Where the probability of `label` is `rate`."""
        if not 0 < rate < 1:
            return math.inf if rate else -math.inf
        return self.at + self.doubling * (math.log2(rate / (1 - rate)) - math.log2(self.odds))


@dataclass(frozen=True)
class Scorecard:
    """One score, which deciding rules may test like a column.

    Attributes:
        terms: Rules whose outcome is a whole number of points. Their counts are of the rows that they match.
        higher_is_worse: Which way a term costs a row. Only reasons depend on it.
        odds: What ties the score to a probability, if that was fitted to these very terms.
        spread: How the rows behind the counts fell among its values, if that is known.
        trees: In an ensemble, further terms. Each leaf's outcome is its points, and none is negative.
        over: What the sum is divided by where it is given out. Rules and odds take the sum itself.
    """

    name: str
    start: int
    terms: tuple[Rule, ...]
    higher_is_worse: bool = True
    odds: Odds | None = None
    spread: Spread | None = None
    trees: tuple[Tree, ...] = ()
    over: float = 1.0

    @cached_property
    def points(self) -> list[int]:
        """What each term adds."""
        return [term.outcome for term in self.terms]  # type: ignore[misc]

    @cached_property
    def reach(self) -> tuple[int, int]:
        """No score lies below the first of these, or above the second."""
        return (
            self.start + sum(min(points, 0) for points in self.points),
            self.start + sum(max(points, 0) for points in self.points) + self._of_trees,
        )

    @cached_property
    def magnitude(self) -> int:
        """A bound on the size of every partial sum, in whichever order the terms are added."""
        return abs(self.start) + sum(map(abs, self.points)) + self._of_trees

    @property
    def _of_trees(self) -> int:
        return sum(int(tree.outcome.max()) for tree in self.trees)


def name_fault(name: str, taken: set[str]) -> str | None:
    """What is wrong with a score's name, given the other names in lower case. SQL ignores letter case."""
    if not name or name.casefold() in taken:
        return "A score needs a name of its own, which no column, target or other score has"
    return None


def scorecard_fault(card: Scorecard, schema: Schema) -> str | None:
    """What is wrong with a scorecard that a file gives, if anything."""
    if len(card.terms) > MAX_TERMS:
        return f"A score has at most {MAX_TERMS:,} terms. Merge some, or remove them"
    if card.magnitude > MAX_SCORE:
        return f"The sizes of a score's points add up to at most {MAX_SCORE:.0e}. Scale them down"
    if (odds := card.odds) is None:
        return None
    if len(schema.classes) != 2 or odds.label not in schema.target.codes:
        return "Odds are those of one of two classes. List just those two on the TARGET line"
    if not (1e-300 < odds.odds < 1e300 and 0.01 <= odds.doubling <= MAX_SCORE and abs(odds.at) <= MAX_SCORE):
        return "Odds are above 0, and take at least 0.01 points to double. If they fall, name the other class"
    return None
