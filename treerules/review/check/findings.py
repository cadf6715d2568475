"""What `check` finds, as text and as JSON."""

from dataclasses import dataclass
from typing import Literal

from treerules.figures_text import plural
from treerules.model.core import RuleModel
from treerules.model.regions.examples import row_json, row_text
from treerules.model.regions.space import Row

Topic = Literal[
    "doubtful",
    "never-matches",
    "shadowed",
    "idle-condition",
    "idle-term",
    "repeated-term",
    "gap",
    "unseen-category",
    "never-fires",
    "stale-counts",
    "overlap",
    "ensemble",
]
RECOUNT = "Recount them: treerules evaluate MODEL DATA -o FILE"

# How many findings on one topic are printed if none is a problem.
_PRINTED = 5


def stale_text(model: RuleModel) -> str:
    lost = "" if model.calibrated else ", and give no probabilities"
    return f"The counts are stale: the rules were edited since{lost}."


@dataclass(frozen=True)
class Finding:
    """One thing that `check` reports.

    Attributes:
        is_problem: Otherwise it is only information.
        rule: The number of the rule concerned, beside those of any `others` involved.
        example: A whole row that shows it. Only the `columns` named, if any, bear on that.
    """

    kind: Topic
    message: str
    rule: int | None = None
    others: tuple[int, ...] = ()
    example: Row | None = None
    columns: tuple[str, ...] = ()
    is_problem: bool = True

    def to_dict(self) -> dict[str, object]:
        return {
            "kind": self.kind,
            "problem": self.is_problem,
            "rule": self.rule,
            "other_rules": list(self.others),
            "message": self.message,
            "example": None if self.example is None else row_json(self.example),
        }

    def lines(self) -> list[str]:
        first, *others = self.message.split("\n")
        if self.example:
            others.append(
                "Example: " + row_text({name: self.example[name] for name in self.columns or self.example})
            )
        return [f"- {first}", *(f"  {line}" for line in others)]


@dataclass(frozen=True, eq=False, repr=False)
class Review:
    """The findings on one model. `n_rows` is the size of the data, if there was any."""

    model: RuleModel
    findings: tuple[Finding, ...]
    n_rows: int | None

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_problem]

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, object]:
        return {
            "ok": self.ok,
            "fingerprint": self.model.fingerprint,
            "n_problems": len(self.problems),
            "n_rows": self.n_rows,
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def __repr__(self) -> str:
        if self.model.link:
            return self.findings[0].message
        n_rules = sum(not rule.is_else for rule in self.model.all_rules)
        scope = plural(n_rules, "rule") + (" and ELSE" if self.model.has_else else "")
        scope += "" if self.n_rows is None else f", on {plural(self.n_rows, 'row')}"
        if self.ok:
            lines = [f"No problems in {scope}."]
        else:
            lines = [f"{plural(len(self.problems), 'problem')} in {scope}:"]
            lines += [line for finding in self.problems for line in finding.lines()]
        remarks = [finding for finding in self.findings if not finding.is_problem]
        if remarks:
            lines += ["", "For information:"]
        for kind in dict.fromkeys(remark.kind for remark in remarks):
            alike = [remark for remark in remarks if remark.kind == kind]
            lines += [line for remark in alike[:_PRINTED] for line in remark.lines()]
            if len(alike) > _PRINTED:
                lines.append(f"- And {len(alike) - _PRINTED:,} more of this kind, which --json lists.")
        return "\n".join(lines)
