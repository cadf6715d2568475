"""The report's small charts."""

import math
from collections.abc import Callable, Sequence

from treerules.export.report.cards import Band, cut_off
from treerules.export.report.findings import Findings
from treerules.export.report.shapes import ACCENT, INK, LINE, SOFT, Picture, svg
from treerules.figures_text import amount, percent, plural, score
from treerules.model.rule import rule_name
from treerules.model.schema import ScoreOutcome

_WIDTH, _HEIGHT = 500, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, _WIDTH - 26, 34, _HEIGHT - 46
_MAX_DOTS = 300


def _ticks(values: Sequence[float]) -> list[float]:
    """About five round values that span these."""
    low, high = min(values), max(values)
    span = max(high - low, 0.01 * abs(high)) or 0.01
    power = 10 ** math.floor(math.log10(span / 5))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= span / 5)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [index * step for index in range(first, max(last, first + 1) + 1)]


def _plain(value: float) -> str:
    return (
        f"{value:,.6g}"
        if abs(value) < 1e6
        else f"{value / 1e6:,.6g}M"
        if abs(value) < 1e10
        else f"{value:.3g}"
    )


def _percent(value: float) -> str:
    return f"{100 * value:.4g}%"


class _Scale:
    def __init__(self, title: str, ticks: Sequence[float], text: Callable[[float], str]) -> None:
        self.title, self.ticks, self.text = title, ticks, text

    def fraction(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


class _Chart(Picture):
    def __init__(self, x: _Scale, y: _Scale) -> None:
        super().__init__(_WIDTH, _HEIGHT)
        self._x, self._y = x, y
        for tick in y.ticks:
            _, level = self.at(x.ticks[0], tick)
            self.line((_LEFT, level), (_RIGHT, level), colour="#e6eaef")
            self.text(_LEFT - 8, level - 9, [y.text(tick)], SOFT, anchor="end")
        for tick in x.ticks:
            self.text(self.at(tick, y.ticks[0])[0], _BOTTOM + 4, [x.text(tick)], SOFT, anchor="middle")
        self.text(0, 2, [y.title])
        self.text((_LEFT + _RIGHT) / 2, _HEIGHT - 20, [x.title], anchor="middle")

    def at(self, x: float, y: float) -> tuple[float, float]:
        return _LEFT + self._x.fraction(x) * (_RIGHT - _LEFT), _BOTTOM - self._y.fraction(y) * (
            _BOTTOM - _TOP
        )

    def svg(self) -> str:
        return svg([self], f"{self._y.title}, against {self._x.title.lower()}")


def risk_chart(findings: Findings) -> str:
    """The bad rate that comes with each approval rate."""
    curves = {
        name: [(step, step.bad_rate) for step in steps if step.bad_rate is not None]
        for name, steps in findings.rankings.items()
    }
    rates = [rate for points in curves.values() for _, rate in points]
    if not rates:
        return ""
    chart = _Chart(
        _Scale("Share of rows approved", _ticks([0, 1]), _percent),
        _Scale("Bad rate among the approved", _ticks([0, *rates]), _percent),
    )
    for index, (name, points) in enumerate(curves.items()):
        colour = ACCENT if index == len(curves) - 1 else LINE
        points = points[:: -(len(points) // _MAX_DOTS + 1)]
        chart.line(*(chart.at(step.approval_rate, rate) for step, rate in points), colour=colour, width=2)
        for step, rate in points if len(points) <= 40 else ():
            rule = rule_name(findings.model.numbers[step.position])
            tip = f"{rule}: {percent(step.approval_rate)} approved, {percent(rate)} bad"
            chart.dot(*chart.at(step.approval_rate, rate), 3.5, colour, tip)
        chart.line(
            (_LEFT + 12, _TOP + 14 + 18 * index), (_LEFT + 30, _TOP + 14 + 18 * index), colour=colour, width=2
        )
        chart.text(_LEFT + 36, _TOP + 5 + 18 * index, [name], SOFT)
    return chart.svg()


def size_chart(findings: Findings) -> str:
    """The validated score of each size that the learner considered, on a scale that doubles."""
    training, is_regression = findings.model.training, findings.model.schema.is_regression
    curve = training.curve if training else ()
    points = [
        (math.log2(max(point.n_rules, 1)), point.score, point) for point in curve if point.score is not None
    ]
    if len(points) < 2:
        return ""
    top = max(math.ceil(max(size for size, _, _ in points)), 1)
    stride = -(-top // 8)
    chart = _Chart(
        _Scale("Number of rules", range(0, top + stride, stride), lambda power: f"{2**power:,}"),
        _Scale(
            "R² when choosing the size" if is_regression else "Score when choosing the size",
            _ticks([value for _, value, _ in points]),
            _plain if is_regression else _percent,
        ),
    )
    chart.line(*(chart.at(size, value) for size, value, _ in points), colour=ACCENT, width=2)
    for size, value, point in points:
        tip = f"{plural(point.n_rules, 'rule')}: {score(value) if is_regression else percent(value)}"
        x, y = chart.at(size, value)
        if point.chosen:
            chart.dot(x, y, 6, INK, tip)
            chart.text(x, y - 25, ["chosen"], anchor="middle", bold=True)
        elif len(points) <= 60:
            chart.dot(x, y, 2.5, ACCENT, tip)
    return chart.svg()


def error_chart(findings: Findings) -> str:
    """For regression, each rule's prediction against the actual values of its rows."""
    points = []
    for row in sorted(findings.rows, key=lambda row: -row.weight)[:_MAX_DOTS]:
        figures = row.checked or row.counted
        if isinstance(row.rule.outcome, ScoreOutcome):
            continue
        if figures and figures.mean is not None and figures.deviation is not None:
            points.append((row.name, float(row.rule.outcome), figures.mean, figures.deviation))
    if not points:
        return ""
    ends = [end for _, x, mean, spread in points for end in (x, mean - spread, mean + spread)]
    if max(map(abs, ends)) > 1e100:
        return ""
    ticks = _ticks(ends)
    chart = _Chart(
        _Scale("Predicted", ticks, _plain), _Scale("Actual mean, ± one standard deviation", ticks, _plain)
    )
    chart.line(chart.at(ticks[0], ticks[0]), chart.at(ticks[-1], ticks[-1]), dash="4 4")
    for _, x, mean, spread in points:
        chart.line(chart.at(x, mean - spread), chart.at(x, mean + spread), colour="#a9c3e3")
    for name, x, mean, _ in points:
        chart.dot(*chart.at(x, mean), 3 if len(points) <= 60 else 2, ACCENT, f"{name}: mean {amount(mean)}")
    return chart.svg()


def spread_chart(findings: Findings, bands: Sequence[Band]) -> str:
    """The share of the rows in each band of the score, with the positive class at the foot of each bar."""
    edges = sorted(band.low for band in bands if band.low is not None)
    if not edges or findings.model.leading is None:
        return ""
    step = edges[1] - edges[0] if edges[1:] else 1
    chart = _Chart(
        _Scale(findings.model.leading.name[:40], _ticks([edges[0] - step, edges[-1] + step]), _plain),
        _Scale("Share of rows", _ticks([0, *(band.share for band in bands)]), _percent),
    )
    for band in bands:
        low = edges[0] - step if band.low is None else band.low
        parts = [(band.share, ACCENT)]
        if findings.positive is not None and band.rate:
            parts.append((band.share * band.rate, findings.palette.colour(findings.positive)))
        for share, colour in parts:
            (left, top), (right, bottom) = chart.at(low, share), chart.at(low + step, 0)
            chart.box(left + 1, top, right - left - 2, bottom - top, colour)
    if (cut := cut_off(findings)) in edges:
        x, _ = chart.at(cut, 0)
        chart.line((x, _TOP), (x, _BOTTOM), colour=INK, dash="4 4")
        chart.text(x, _TOP - 18, ["cut-off"], anchor="middle", bold=True)
    return chart.svg()


def calibration_chart(findings: Findings, bands: Sequence[Band]) -> str:
    """What each band of the score predicts, against what became of its rows."""
    points = [(b, b.predicted, b.rate) for b in bands if b.predicted is not None and b.rate is not None]
    ends = [end for _, *pair in points for end in pair]
    if len(points) < 2 or max(map(abs, ends)) > 1e100:
        return ""
    is_regression = findings.model.schema.is_regression
    text, exact = (_plain, amount) if is_regression else (_percent, percent)
    ticks = _ticks(ends if is_regression else [0, *ends])
    chart = _Chart(_Scale("Predicted", ticks, text), _Scale("Actual, in each band of the score", ticks, text))
    chart.line(chart.at(ticks[0], ticks[0]), chart.at(ticks[-1], ticks[-1]), dash="4 4")
    for band, predicted, actual in points:
        tip = f"Score {band.name}: {exact(predicted)} predicted, {exact(actual)} actual"
        chart.dot(*chart.at(predicted, actual), 2 + 10 * math.sqrt(band.share), ACCENT, tip)
    return chart.svg()
