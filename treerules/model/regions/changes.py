"""Where two models decide differently."""

from treerules.model.core import RuleModel
from treerules.model.regions.bitsets import below
from treerules.model.regions.decisions import Decisions
from treerules.model.regions.space import Row, intersection


def differing_row(a: RuleModel, b: RuleModel) -> Row | None:
    """A row on which two models give different outcomes; None proves that there is no such row."""
    both = Decisions.of_models(a, b)
    old, new = map(both.without_idle_end, both.sides)
    for first, second in both.pairs(old, new, differing=True):
        found = both.example(
            intersection(both[first], both[second]), old & below(first) | new & below(second)
        )
        assert found is not None
        return both.space.row(found)
    return None
