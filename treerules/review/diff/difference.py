"""The result of `diff`, as text, JSON and HTML."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from treerules.export.phrases import Phrases
from treerules.figures_text import NONE, amount, count, percent, plural
from treerules.model.core import RuleModel
from treerules.model.notation import literal_text, name_text
from treerules.model.regions.changes import Change
from treerules.model.regions.examples import row_json, row_text
from treerules.model.regions.space import Row
from treerules.model.rule import Rule
from treerules.model.schema import Column, value_text
from treerules.review.diff.impact import Decided, Group, Impact, outcome_at, plain
from treerules.review.diff.terms import TermChange
from treerules.review.phrasing import rules_named

# How many regions and swaps are printed unless the user asks for more.
PRINTED = 20


@dataclass(frozen=True)
class Region:
    """Rows whose outcome changes. An outcome or a rule of None is "no rule decides".

    Attributes:
        exact: Whether every row that meets the condition changes so. If not, those that the rules decide do.
        old_rules: Numbers of the rules that decided the rows; in an exact region, the one for the example.
        columns: Those of the example that bear on it.
        group: The rows of the data that lie here.
    """

    condition: str
    old: Decided
    new: Decided
    exact: bool
    old_rules: tuple[int | None, ...]
    new_rules: tuple[int | None, ...]
    example: Row
    columns: tuple[str, ...]
    group: Group | None

    @property
    def where(self) -> str:
        if self.condition == "TRUE":
            return "Every row" if self.exact else "Some rows"
        return f"IF {self.condition}" if self.exact else f"Some rows with {self.condition}"

    @property
    def deciders(self) -> str:
        old, new = (
            "no rule" if None in numbers else rules_named(number or 0 for number in numbers)
            for numbers in (self.old_rules, self.new_rules)
        )
        return f"was {old}, now {new}"

    @property
    def example_text(self) -> str:
        return row_text({name: self.example[name] for name in self.columns})

    def to_dict(self) -> dict[str, object]:
        return {
            "condition": self.condition,
            "exact": self.exact,
            "old": plain(self.old),
            "new": plain(self.new),
            "old_rules": list(self.old_rules),
            "new_rules": list(self.new_rules),
            "example": row_json(self.example),
            **(self.group.to_dict() if self.group else {}),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """How two models differ.

    Attributes:
        columns: Those that either model uses.
        complete: Whether the regions hold every row that changes. Very different models have too many.
        impact: What the changes do to the data, if there was any.
        terms: How the scores differ. If they do, `changes` hold only for rows whose scores stay the same.
    """

    old: RuleModel
    new: RuleModel
    columns: tuple[Column, ...]
    changes: tuple[Change, ...]
    complete: bool
    impact: Impact | None
    terms: tuple[TermChange, ...] = ()

    @property
    def equivalent(self) -> bool:
        """Whether it is proved that every possible row gets the same outcome and scores from both."""
        if self.old.link or self.new.link:
            return self.old.fingerprint == self.new.fingerprint
        return not (self.changes or self.terms or self.columns_cleaned_otherwise)

    @property
    def columns_cleaned_otherwise(self) -> list[str]:
        """Those that the models read differently: in their cleaning, unit or century."""
        before, after = ({c.name: (c.cleaning, c.reading) for c in m.inputs} for m in (self.old, self.new))
        return [name for name, reading in after.items() if before.get(name, reading) != reading]

    @property
    def problems(self) -> tuple[str, ...]:
        """Where either model's file can be meant in two ways, so that the comparison may mislead."""
        return tuple(dict.fromkeys((*self.old.doubts, *self.new.doubts)))

    @property
    def columns_added(self) -> list[str]:
        return _only_in(self.new, self.old)

    @property
    def columns_removed(self) -> list[str]:
        return _only_in(self.old, self.new)

    @cached_property
    def _phrases(self) -> Phrases:
        """Regions use only the stand-ins that a reader of either model has met."""
        old, new = Phrases(self.old), Phrases(self.new)
        columns = tuple(
            replace(
                column,
                missing_as=column.missing_as if column.name in {*old.missing_as, *new.missing_as} else None,
                other_as=column.other_as if column.name in {*old.other_as, *new.other_as} else None,
            )
            for column in self.columns
            if not column.is_score
        )
        rules = tuple(Rule(1, (change.conditions,), 0) for change in self.changes)
        return Phrases(RuleModel(replace(self.new.schema, columns=columns), rules))

    @cached_property
    def regions(self) -> list[Region]:
        """Those with the most rows of the data first, and otherwise the shortest."""
        groups = self.impact.by_change if self.impact and not self.terms else [None] * len(self.changes)
        ranked = sorted(
            zip(self.changes, groups, strict=True),
            key=lambda item: (-item[1].n_rows if item[1] else 0, not item[0].exact, len(item[0].conditions)),
        )
        return [self._region(change, group) for change, group in ranked]

    def _region(self, change: Change, group: Group | None) -> Region:
        before, after = zip(*change.pairs, strict=True)
        return Region(
            self._phrases.alternative(change.conditions),
            outcome_at(self.old, before[0]),
            outcome_at(self.new, after[0]),
            change.exact,
            _numbers(self.old, before),
            _numbers(self.new, after),
            change.example,
            tuple(test.column for test in change.conditions) if change.exact else tuple(change.example),
            group,
        )

    def to_dict(self) -> dict[str, object]:
        return {
            "equivalent": self.equivalent,
            "problems": list(self.problems),
            "old_fingerprint": self.old.fingerprint,
            "new_fingerprint": self.new.fingerprint,
            "columns_added": self.columns_added,
            "columns_removed": self.columns_removed,
            "terms": [asdict(term) for term in self.terms],
            "regions": [region.to_dict() for region in self.regions],
            "regions_complete": self.complete,
            "stand_ins": self._phrases.stand_ins,
            "data": self.impact and _impact_dict(self.impact),
        }

    def to_html(self, old_name: str = "Old rules", new_name: str = "New rules") -> str:
        """One page, which needs no network."""
        from treerules.export.rendering import render

        return render(
            "diff.html.jinja",
            title=f"What changes in {self.new.schema.target.name}",
            difference=self,
            names=[(old_name, self.old), (new_name, self.new)],
            verdict=self._verdict(),
            remarks=self._remarks(),
            scores=self._scores(),
            stand_ins=self._stand_ins(),
            swaps=self.impact.swaps[: 5 * PRINTED] if self.impact else (),
            outcome=_outcome_text,
            actual=_actual_text,
            count=count,
            percent=percent,
            plural=plural,
        )

    def to_text(self, top: int = PRINTED) -> str:
        """For the terminal, with the first `top` regions."""
        blocks = [[self._verdict(), *self._remarks()], [*map(str, self.terms)]]
        for number, region in enumerate(self.regions[:top], 1):
            lines = [f"{_outcome_text(region.old)} -> {_outcome_text(region.new)}"]
            lines[0] += "" if region.exact else f" ({region.deciders})"
            lines[0] += f": {_rows_text(region.group)}" if region.group else ""
            lines.append(f"Example: {region.example_text}" + f" ({region.deciders})" * region.exact)
            blocks.append([f"{number}. {region.where}", *(" " * len(f"{number}. ") + line for line in lines)])
        if len(self.regions) > top:
            more = f"{'' if self.complete else 'at least '}{len(self.regions) - top:,} more"
            blocks.append([f"And {more}. Use --top, --json or -o FILE.html to see them."])
        blocks += [[self._stand_ins()], self._impact_lines(top)]
        return "\n\n".join(filter(None, map("\n".join, blocks)))

    __repr__ = to_text

    def _verdict(self) -> str:
        if self.equivalent and self.problems:
            return "No outcome changes as the files were read, but they may be meant otherwise."
        if self.equivalent:
            return "The models are equivalent: they give every possible row the same outcome."
        if self.old.link or self.new.link:
            return "The models differ. An ensemble has no rules to compare, so only rows of data show where."
        regions = plural(len(self.changes), "region")
        if self.terms:
            also = f" At equal scores, the outcome may change in {regions}." * bool(self.changes)
            return f"The scores differ in {plural(len(self.terms), 'place')}, so outcomes may change.{also}"
        if not self.changes:
            return "The rules decide alike, but not every value is read alike."
        # Not every value of a score need occur.
        verb = "may change" if self.new.scorecards else "changes"
        return f"The outcome {verb} in {regions if self.complete else 'at least ' + regions}."

    def _remarks(self) -> list[str]:
        remarks = [f"Problem: {problem}" for problem in self.problems]
        if self.columns_added:
            remarks.append(f"Columns newly needed: {', '.join(map(name_text, self.columns_added))}.")
        if self.columns_removed:
            remarks.append(f"Columns no longer needed: {', '.join(map(name_text, self.columns_removed))}.")
        if names := self.columns_cleaned_otherwise:
            remarks.append(f"TRIMMED or ANY SPELLING differs for: {', '.join(map(name_text, names))}.")
        before, after = (name_text(model.schema.target.name) for model in (self.old, self.new))
        if before != after:
            remarks.append(f"The target was {before}, and is now {after}.")
        if self.equivalent and self.old.fingerprint != self.new.fingerprint:
            remarks.append("The rules are written differently, so rule numbers and probabilities may differ.")
        return remarks

    def _stand_ins(self) -> str:
        clauses = [f"{name_text(name)} {clause}" for name, clause in self._phrases.stand_ins.items()]
        return f"As in the rules, these regions are read with {'; '.join(clauses)}." if clauses else ""

    def _scores(self) -> list[tuple[str, str, str, str]]:
        """Each score's name, old value, new value and change."""
        if not (self.impact and self.impact.scores):
            return []
        old, new = self.impact.scores
        if old.mae is not None and new.mae is not None:
            change = f"{'-' if new.mae < old.mae else '+'}{amount(abs(new.mae - old.mae))}"
            return [("Mean absolute error", amount(old.mae), amount(new.mae), change)]
        if old.accuracy is None or new.accuracy is None:
            return []
        change = f"{100 * (new.accuracy - old.accuracy):+.2f} points"
        judged = [sum(map(sum, scores.confusion)) for scores in (old, new)]
        if min(judged) < old.n_rows * (1 - 1e-9):
            change += f"; of the {count(judged[0])} and {count(judged[1])} rows whose outcome is a class"
        return [("Accuracy", percent(old.accuracy, 2), percent(new.accuracy, 2), change)]

    def _impact_lines(self, top: int) -> list[str]:
        if (impact := self.impact) is None:
            return []
        share = percent(impact.n_changed / impact.everything.n_rows)
        rows = plural(impact.everything.n_rows, "row")
        lines = [f"In the data, {count(impact.n_changed)} of {rows} change ({share})."]
        if sum(group.n_rows for group in impact.by_change) > impact.n_changed * (1 + 1e-9):
            lines[0] += " Some lie in several regions."
        lines += [
            f"  {_outcome_text(swap.old)} -> {_outcome_text(swap.new)}: {_rows_text(swap.group)}"
            for swap in impact.swaps[:top]
        ]
        if impact.n_rescored:
            lines.append(f"  A score changes on {plural(impact.n_rescored, 'row')}.")
        if len(impact.swaps) > top:
            lines.append(f"  And {len(impact.swaps) - top:,} more pairs of outcomes.")
        if impact.swaps and impact.everything.n_known:
            lines.append(f"  The whole data: {_rows_text(impact.everything)}")
        return lines + [f"{name} {old} -> {new} ({change})" for name, old, new, change in self._scores()]


def _only_in(model: RuleModel, other: RuleModel) -> list[str]:
    others = {column.name for column in other.inputs}
    return [column.name for column in model.inputs if column.name not in others]


def _numbers(model: RuleModel, positions: Sequence[int]) -> tuple[int | None, ...]:
    return tuple(
        model.rules[spot].number if spot < len(model.rules) else None for spot in dict.fromkeys(positions)
    )


def _outcome_text(outcome: Decided) -> str:
    return "no decision" if outcome is None else literal_text(outcome)


def _actual_text(group: Group) -> str:
    """What really became of some rows."""
    rates = [f"{percent(rate)} {value_text(label)}" for label, rate in group.rates.items()]
    text = ", ".join(rates[:3]) if rates else f"{amount(group.mean)} on average"
    if not group.n_known:
        return NONE
    return text if group.n_known >= group.n_rows else f"{text}, of the {count(group.n_known)} known"


def _rows_text(group: Group) -> str:
    return plural(group.n_rows, "row") + (f", actually {_actual_text(group)}" if group.n_known else "")


def _impact_dict(impact: Impact) -> dict[str, object]:
    scores = {
        f"{side}_{name}": getattr(impact.scores[place], name) if impact.scores else None
        for name in ("accuracy", "mae")
        for place, side in enumerate(("old", "new"))
    }
    swaps = [
        {"old": plain(swap.old), "new": plain(swap.new), **swap.group.to_dict()} for swap in impact.swaps
    ]
    return {
        **impact.everything.to_dict(),
        "changed": impact.n_changed,
        "rescored": impact.n_rescored,
        "swaps": swaps,
        **scores,
    }
