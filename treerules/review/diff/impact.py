"""What a change of model does to the rows of a table."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from treerules.model.core import RuleModel
from treerules.model.record import Scores
from treerules.model.schema import Label, Outcome, ScoreOutcome, plain_outcome, value_text
from treerules.model.scores import ratio

# None is "no rule decides".
Decided = Outcome | ScoreOutcome | None


@dataclass
class Group:
    """Some rows, of which `n_known` have an actual outcome: a class, or a number that is added to `total`."""

    n_rows: float = 0.0
    n_known: float = 0.0
    classes: Counter[Label] = field(default_factory=Counter)
    total: float = 0.0

    def __iadd__(self, other: "Group") -> Self:
        self.n_rows += other.n_rows
        self.n_known += other.n_known
        self.classes.update(other.classes)
        self.total += other.total
        return self

    @property
    def rates(self) -> dict[Label, float]:
        """The share of each actual class, the commonest first."""
        return {label: weight / self.n_known for label, weight in self.classes.most_common()}

    @property
    def mean(self) -> float | None:
        return None if self.classes else ratio(self.total, self.n_known)

    def to_dict(self) -> dict[str, object]:
        rates = {value_text(label): rate for label, rate in self.rates.items()}
        return {"rows": self.n_rows, "actual_rates": rates or None, "actual_mean": self.mean}


@dataclass(frozen=True)
class Swap:
    """The rows that go from one outcome to another."""

    old: Decided
    new: Decided
    group: Group


@dataclass(frozen=True)
class Impact:
    """How the rows of a table are changed, in all and by region.

    Attributes:
        swaps: The largest first.
        by_change: The rows of each region. A row that lies in several counts in each.
        scores: The old model's and the new one's, if the rows have answers and both models decide every row.
        n_rescored: The rows that get another value of a score which both models have.
    """

    everything: Group
    swaps: tuple[Swap, ...]
    by_change: tuple[Group, ...]
    scores: tuple[Scores, Scores] | None
    n_rescored: float = 0.0

    @property
    def n_changed(self) -> float:
        return sum(swap.group.n_rows for swap in self.swaps)


def outcome_at(model: RuleModel, position: int) -> Decided:
    """A rule's outcome. One past the last rule, no rule decides."""
    return model.rules[position].outcome if position < len(model.rules) else None


def plain(outcome: Decided) -> Outcome | None:
    """An outcome as a JSON value."""
    return None if outcome is None else plain_outcome(outcome)
