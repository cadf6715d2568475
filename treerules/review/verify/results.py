"""What `verify` found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from treerules.model.notation import literal_text
from treerules.model.regions.examples import row_text
from treerules.review.verify.rows import Answers


@dataclass(frozen=True)
class Answer:
    prediction: Any
    rule_id: int | None
    probabilities: tuple[float | None, ...] | None
    scores: list[Any] | None = None
    reasons: list[str] | None = None

    @classmethod
    def at(cls, answers: Answers, index: int) -> "Answer":
        parts: Any = (answers.numbers, answers.probabilities, answers.scores, answers.reasons)
        number, rates, *others = (each and each[index] for each in parts)
        return cls(answers.predictions[index], number, rates and _rates(rates), *others)

    def text(self, *, in_full: bool) -> str:
        text = "nothing" if self.prediction is None else literal_text(self.prediction)
        if self.rule_id is not None:
            text += f" by rule {self.rule_id}"
        if self.scores:
            text += f" at the score {', '.join(map(str, self.scores))}"
        if in_full:
            text += f", with probabilities {list(self.probabilities or ())}"
            text += "" if self.reasons is None else f" and reasons {self.reasons}"
        return text


def _are_close(expected: Sequence[Any], found: Sequence[Any], tolerance: float) -> bool:
    one, other = _rates(expected), _rates(found)
    if not tolerance or len(one) != len(other) or None in other:
        return one == other
    return all(abs(rate - float(near)) <= tolerance for rate, near in zip(expected, found, strict=True))


def _rates(rates: Sequence[Any]) -> tuple[float | None, ...]:
    """An unknown probability is NULL in SQL and NaN elsewhere."""
    return tuple(rate if rate == rate else None for rate in rates)


@dataclass(frozen=True)
class Mismatch:
    row: Mapping[str, Any]
    model: Answer
    export: Answer

    def lines(self) -> list[str]:
        alike = (self.model.prediction, self.model.rule_id) == (self.export.prediction, self.export.rule_id)
        return [
            f"row:    {row_text(self.row)}",
            f"model:  {self.model.text(in_full=alike)}",
            f"export: {self.export.text(in_full=alike)}",
        ]


@dataclass
class Check:
    """One export against the model.

    Attributes:
        problems: Why it could not be written or run, or cannot be trusted.
    """

    name: str
    n_rows: int = 0
    n_different: int = 0
    first: Mismatch | None = None
    problems: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.n_different or self.problems)

    def compare(self, rows: Sequence[Mapping[str, Any]], expected: Answers, found: Answers) -> None:
        is_curved = expected.tolerance and expected.probabilities is None
        names = ("numbers", "scores", "reasons", *["predictions"] * (not is_curved))
        pairs = [
            pair for name in names if None not in (pair := (getattr(expected, name), getattr(found, name)))
        ]
        different = {i for pair in pairs for i, (a, b) in enumerate(zip(*pair, strict=True)) if a != b}
        if is_curved:
            numbers = enumerate(zip(expected.predictions, found.predictions, strict=True))
            different |= {i for i, (a, b) in numbers if not _are_close([a], [b], expected.tolerance * a)}
        if expected.probabilities is not None and found.probabilities is not None:
            rates = enumerate(zip(expected.probabilities, found.probabilities, strict=True))
            different |= {
                i for i, (a, b) in rates if a != list(b) and not _are_close(a, b, expected.tolerance)
            }
        if different and self.first is None:
            index = min(different)
            self.first = Mismatch(rows[index], Answer.at(expected, index), Answer.at(found, index))
        self.n_rows += len(rows)
        self.n_different += len(different)


@dataclass(frozen=True)
class ColumnType:
    """A column of a real table. `found` is its declared type, or None if the table lacks it."""

    name: str
    expected: str
    found: str | None
    ok: bool


@dataclass(frozen=True)
class Verification:
    """`ok` if every export ran, and gave all of the model's answers on every row."""

    fingerprint: str
    checks: tuple[Check, ...]
    n_probe_rows: int
    n_data_rows: int
    columns: tuple[ColumnType, ...] = ()

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks) and all(column.ok for column in self.columns)

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        checks = [{**_plain(asdict(check)), "ok": check.ok} for check in self.checks]
        return {"ok": self.ok, **_plain(asdict(self)), "checks": checks}

    def __str__(self) -> str:
        sources = [f"{self.n_probe_rows:,} rows built from the rules"] if self.n_probe_rows else []
        if self.n_data_rows or not sources:
            sources.append(f"{self.n_data_rows:,} rows of data")
        blocks = [[f"Model {self.fingerprint}, on {' and '.join(sources)}."]]
        if self.columns:
            types = [(c.name, c.expected, c.found or "-", _type_verdict(c)) for c in self.columns]
            blocks.append(_table([("Column", "Expected", "Found", "Result"), *types]))
        counts = [(c.name, f"{c.n_rows:,}", f"{c.n_different:,}", _verdict(c)) for c in self.checks]
        blocks.append(_table([("Export", "Rows", "Differ", "Result"), *counts], numbers=(1, 2)))
        for check in self.checks:
            blocks += [[f"{check.name}: {problem}"] for problem in check.problems]
            if check.first:
                blocks.append(
                    [f"{check.name} first differs on", *(f"  {line}" for line in check.first.lines())]
                )
        if self.ok:
            blocks.append(["Every export agrees with the model on every row."])
        return "\n\n".join("\n".join(block) for block in blocks)


def _verdict(check: Check) -> str:
    return "DIFFERS" if check.n_different else "FAILED" if check.problems else "agrees"


def _type_verdict(column: ColumnType) -> str:
    return "fits" if column.ok else "ABSENT" if column.found is None else "WRONG TYPE"


def _table(rows: Sequence[Sequence[str]], numbers: Sequence[int] = ()) -> list[str]:
    from rich.cells import cell_len

    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]

    def padded(place: int, cell: str) -> str:
        space = " " * (widths[place] - cell_len(cell))
        return space + cell if place in numbers else cell + space

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows]


def _plain(value: Any) -> Any:
    """The same, in what JSON can hold."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if isinstance(value, str | int | None) else str(value)
