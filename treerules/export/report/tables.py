"""Tables of figures as text, the same in the report, in Markdown and on the terminal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from treerules.export.report.findings import Findings, RuleRow
from treerules.figures_text import NONE, amount, count, percent, score
from treerules.model.figures import RuleFigures
from treerules.model.record import Scores
from treerules.model.rule import rule_name
from treerules.model.schema import value_text

Formatter = Callable[[float | None], str]


@dataclass(frozen=True)
class Figure:
    """A figure, with its value for sorting and a `detail` to print small beside it."""

    text: str
    value: float | None = None
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class Grid:
    """A plain table. `groups` gives each heading above the titles, and how many columns it spans."""

    titles: list[str]
    rows: list[list[str]]
    groups: Sequence[tuple[str, int]] = ()


@dataclass(frozen=True)
class Measure:
    """One column of the table of rules."""

    title: str
    cell: Callable[[RuleFigures], Figure]


def _plain(title: str, text: Formatter, value: Callable[[RuleFigures], float | None]) -> Measure:
    return Measure(title, lambda figures: Figure(text(value(figures)), value(figures)))


def _estimate(value: float | None, figures: RuleFigures, text: Formatter, short: Formatter) -> Figure:
    return Figure(text(value), value, " to ".join(map(short, figures.interval or ())))


def _rate(figures: RuleFigures) -> Figure:
    return _estimate(figures.precision, figures, percent, lambda end: f"{end:.0%}")


_ROWS = Measure("Rows", lambda figures: Figure(count(figures.rows), figures.rows, percent(figures.share)))
_LIFT = _plain("Lift", lambda lift: NONE if lift is None else f"{lift:.2f}", lambda figures: figures.lift)
_AGREEMENT = _plain("Same outcome", lambda rate: percent(rate, 0), lambda figures: figures.agreement)
_MEAN = Measure("Actual mean", lambda figures: _estimate(figures.mean, figures, amount, amount))
_ERROR = _plain("Mean error", amount, lambda figures: figures.mae)


def measures(findings: Findings) -> dict[str, list[Measure]]:
    """The figures shown for each rule, under the name of each sample."""
    shown = {}
    for name, sample in findings.samples.items():
        is_refit = name == findings.checked_name and findings.assessment.kind == "refit"
        if findings.model.schema.is_regression:
            shown[name] = [_ERROR] if is_refit else [_ROWS, _MEAN, _ERROR] if sample.means else [_ROWS]
        elif is_refit:
            shown[name] = [Measure("Refits right", _rate), _AGREEMENT]
        else:
            shown[name] = [_ROWS, Measure("Precision", _rate), _LIFT]
    return shown


def cells(row: RuleRow, shown: dict[str, list[Measure]]) -> list[Figure]:
    sides = filter(None, (row.counted, row.checked))
    return [
        measure.cell(figures)
        for figures, group in zip(sides, shown.values(), strict=True)
        for measure in group
    ]


def drift_grid(findings: Findings) -> Grid:
    """Each rule on new data, then in short what its stored counts say."""
    is_regression = findings.model.schema.is_regression
    now = measures(findings)[findings.checked_name]
    before = [_plain("Stored share", percent, lambda figures: figures.share)]
    if not is_regression:
        before.append(_plain("Stored precision", percent, lambda figures: figures.precision))
    if not findings.assessment.counted:
        before = []
    rows = [
        [
            str(row.rule.number or "ELSE"),
            value_text(row.rule.outcome),
            *(str(measure.cell(row.checked)) for measure in now if row.checked),
            *(str(measure.cell(row.counted)) for measure in before if row.counted),
        ]
        for row in findings.rows
    ]
    return Grid(["Rule", "Outcome", *(measure.title for measure in (*now, *before))], rows)


def score_grid(findings: Findings) -> Grid:
    """Every overall score, for each sample, beside that of guessing."""
    lines: list[tuple[str, Formatter, str, str | None]] = [
        ("Accuracy", percent, "accuracy", "baseline_accuracy"),
        ("Balanced accuracy", percent, "balanced_accuracy", "baseline_balanced_accuracy"),
        ("AUC", score, "auc", None),
        ("KS", score, "ks", None),
        ("R²", score, "r2", None),
        ("Mean absolute error", amount, "mae", "baseline_mae"),
        ("Root mean squared error", amount, "rmse", "baseline_rmse"),
    ]
    scores = [sample.scores for sample in findings.samples.values()]
    rows = []
    for title, text, name, baseline in lines:
        values = [getattr(each, name) for each in scores]
        if any(value is not None for value in values):
            rows.append(
                [title, *map(text, values), text(getattr(scores[-1], baseline) if baseline else None)]
            )
    return Grid(["", *findings.samples, "Guessing"], rows)


def confusion_grid(scores: Scores, limit: int = 20) -> Grid | None:
    """Rows by actual and predicted class. Of very many classes, the commonest."""
    if scores.accuracy is None:
        return None
    by_size = sorted(range(len(scores.classes)), key=lambda place: -sum(scores.confusion[place]))
    kept = sorted(by_size[:limit])
    labels = [value_text(scores.classes[place]) for place in kept]
    rows = [
        [label, *(count(scores.confusion[actual][predicted]) for predicted in kept)]
        for label, actual in zip(labels, kept, strict=True)
    ]
    part = (
        f" (the {len(kept)} commonest of {count(len(by_size))} classes)" if len(kept) < len(by_size) else ""
    )
    return Grid(["Actual", *labels], rows, [("", 1), ("Predicted" + part, len(labels))])


def risk_grid(findings: Findings, only: Sequence[str] = ()) -> Grid | None:
    """The listed rules from the safest down, with what comes of approving down to each.

    `only` names the samples to show; by default, all.
    """
    rankings = {name: steps for name, steps in findings.rankings.items() if name in only or not only}
    if not rankings:
        return None
    listed = {row.position: row.rule for row in findings.rows}
    steps = [{step.position: step for step in ranked} for ranked in rankings.values()]
    rows = []
    for position in filter(listed.__contains__, steps[-1]):
        row = [rule_name(listed[position].number), value_text(listed[position].outcome)]
        for step in (each.get(position) for each in steps):
            row += map(percent, (step.rate, step.approval_rate, step.bad_rate) if step else [None] * 3)
        rows.append(row)
    groups = [("", 2), *((name, 3) for name in rankings)]
    return Grid(["Rule", "Outcome", *["Own rate", "Approved", "Bad rate"] * len(steps)], rows, groups)


def flat_titles(grid: Grid) -> list[str]:
    """The titles for a table with one line of them, each after its group's name where that is needed."""
    if sum(bool(name) for name, _ in grid.groups) < 2:
        return grid.titles
    names = [name for name, span in grid.groups for _ in range(span)]
    return [
        f"{name}: {title.lower()}" if name else title for name, title in zip(names, grid.titles, strict=True)
    ]
