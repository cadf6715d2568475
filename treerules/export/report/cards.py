"""The figures of a scorecard: each term's rows, and the rows in each band of the score."""

import math
from dataclasses import dataclass

import numpy as np

from treerules.export.report.findings import Findings
from treerules.export.report.tables import Grid
from treerules.figures_text import amount, count, percent
from treerules.model.conditions import Interval
from treerules.model.record import Sample, Spread
from treerules.model.rule import Rule
from treerules.model.schema import Floats, value_text
from treerules.model.scores import finite, leading_spread, ratio, second_class_rises
from treerules.model.thresholds import round_step

_N_BANDS = 24


@dataclass(frozen=True)
class TermFigures:
    """The rows that a term matches. `rate` is that of the positive class, or in regression the mean."""

    rows: float
    share: float | None
    rate: float | None


@dataclass(frozen=True)
class TermRow:
    """One term, with its figures by the name of each sample."""

    score: str
    term: Rule
    figures: dict[str, TermFigures]


@dataclass(frozen=True)
class Band:
    """The rows with scores from `low` to `high`. The outermost bands have only one bound.

    Attributes:
        rate: That of the positive class, or in regression the mean, beside what was `predicted`.
        approval_rate: The share of all rows that is in this band or a safer one.
        bad_rate: The share of the positive class among those.
    """

    low: int | None
    high: int | None
    rows: float
    share: float
    rate: float | None
    predicted: float | None
    approval_rate: float
    bad_rate: float | None

    @property
    def name(self) -> str:
        if self.low is None:
            return "all" if self.high is None else f"up to {self.high}"
        if self.high is None:
            return f"from {self.low}"
        return f"{self.low} to {self.high}" if self.low < self.high else str(self.low)


def _rates(findings: Findings, sample: Sample, counts: Floats, means: tuple[float | None, ...]) -> Floats:
    """For each row of `counts`, the rate of the positive class or the target's mean; NaN if there is none."""
    if findings.positive not in sample.scores.classes:
        return np.array(means or [None] * len(counts), np.float64)
    with np.errstate(invalid="ignore"):
        rates: Floats = counts[:, sample.scores.classes.index(findings.positive)] / counts.sum(axis=1)
    return rates


def term_rows(findings: Findings) -> list[TermRow]:
    rows = []
    for place, card in enumerate(findings.model.scorecards):
        own = [TermRow(card.name, term, {}) for term in card.terms]
        for name, sample in findings.samples.items():
            if sample.spreads and own:
                counts = np.array(sample.spreads[place].terms)
                rates = _rates(findings, sample, counts, sample.spreads[place].term_means)
                for row, size, rate in zip(own, counts.sum(axis=1).tolist(), rates, strict=True):
                    row.figures[name] = TermFigures(size, ratio(size, sample.scores.n_rows), finite(rate))
        rows += own
    return rows


def cut_off(findings: Findings) -> int | None:
    """The least score above the first bound that a deciding rule sets on the leading score."""
    name = findings.model.leading and findings.model.leading.name
    tests = (test for rule in findings.model.rules for tests in rule.alternatives for test in tests)
    cuts = (cut for test in tests if test.column == name and isinstance(test, Interval) for cut in test.cuts)
    return next((math.floor(cut) + 1 for cut in cuts if abs(cut) < 1e15), None)


def bands(findings: Findings) -> dict[str, list[Band]]:
    """For each sample, the same bands of the leading score, from the safest on. The cut-off is an edge."""
    found = {
        name: leading_spread(findings.model, sample.spreads) for name, sample in findings.samples.items()
    }
    spreads = {name: spread for name, spread in found.items() if spread}
    if not spreads:
        return {}
    first = next(iter(spreads.values()))
    values, weights = np.array(first.values, np.int64), np.sum(first.counts, axis=1)
    low, high = np.quantile(values, [0.005, 0.995], weights=weights, method="inverted_cdf").tolist()
    unit = int(np.gcd.reduce(np.diff(values))) or 1
    step, anchor = unit * round_step((high - low) / unit / _N_BANDS), cut_off(findings) or 0
    edges = [*range(low + 1 + (anchor - low - 1) % step, high + 1, step)]
    return {
        name: _banded(findings, findings.samples[name], spread, edges) for name, spread in spreads.items()
    }


def _banded(findings: Findings, sample: Sample, spread: Spread, edges: list[int]) -> list[Band]:
    card, classes, positive = findings.model.calibrated, sample.scores.classes, findings.positive
    values, counts = np.array(spread.values), np.array(spread.counts)
    expected: Floats = np.array(spread.estimates or [None] * len(values), np.float64)
    if card and card.odds and positive is not None:
        expected = card.odds.probability(positive, values)
    sizes, places = counts.sum(axis=1), np.searchsorted(edges, values, "right")
    amounts = (sizes, sizes * _rates(findings, sample, counts, spread.means), sizes * expected)
    sums = np.column_stack([np.bincount(places, each, len(edges) + 1) for each in amounts])
    bounds = [*zip([None, *edges], [*(edge - 1 for edge in edges), None], strict=True)]
    if len(classes) == 2 and second_class_rises(findings.model, classes, spread) != (positive == classes[1]):
        sums, bounds = sums[::-1], bounds[::-1]
    whole = float(sizes.sum())
    return [
        Band(
            *ends,
            rows,
            rows / whole,
            ratio(actual, rows),
            ratio(predicted, rows),
            taken / whole,
            ratio(bad, taken),
        )
        for ends, (rows, actual, predicted), (taken, bad, _) in zip(
            bounds, sums.tolist(), sums.cumsum(axis=0).tolist(), strict=True
        )
    ]


def term_grid(findings: Findings, only: str = "") -> Grid:
    """Every term, with its rows and their rate in each sample, or `only` in the one of that name."""
    rows, is_regression = term_rows(findings), findings.model.schema.is_regression
    names = [name for name in (rows[0].figures if rows else ()) if only in (name, "")]
    titles = ["Rows", "Share"]
    titles += ["Actual mean"] * is_regression
    if findings.positive is not None:
        titles.append(f"Rate of {value_text(findings.positive)}")
    cells = []
    for row in rows:
        points = f"{row.term.outcome:+}" + f" to {row.score}" * (len(findings.model.scorecards) > 1)
        cells.append([str(row.term.number), findings.phrases.rule(row.term), points])
        for own in map(row.figures.__getitem__, names):
            rate = (amount if is_regression else percent)(own.rate)
            cells[-1] += [count(own.rows), percent(own.share), rate][: len(titles)]
    groups = [("", 3), *((name, len(titles)) for name in names)]
    return Grid(["Rule", "If", "Points", *titles * len(names)], cells, groups if names else ())


def band_grid(findings: Findings) -> Grid | None:
    """The bands of the last sample. For two classes it is the table of cut-offs."""
    found = bands(findings)
    if not found:
        return None
    name, is_regression = [*found][-1], findings.model.schema.is_regression
    shown, text = [band for band in found[name] if band.rows], amount if is_regression else percent
    columns = {
        "Score": [band.name for band in shown],
        "Rows": [count(band.rows) for band in shown],
    }
    if is_regression or findings.model.calibrated:
        columns["Predicted"] = [text(band.predicted) for band in shown]
    if is_regression or findings.positive is not None:
        columns["Actual mean" if is_regression else "Own rate"] = [text(band.rate) for band in shown]
    if findings.positive is not None:
        columns["Approved"] = [percent(band.approval_rate) for band in shown]
        columns["Bad rate"] = [percent(band.bad_rate) for band in shown]
    rows = [*map(list, zip(*columns.values(), strict=True))]
    return Grid([*columns], rows, [("", 1), (name, len(columns) - 1)])
