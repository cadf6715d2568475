"""`gains`: the table that a textbook works out to choose a split."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from treerules.api.docstrings import documented
from treerules.api.jobs import training_table
from treerules.api.options import TableRequest, takes
from treerules.data.training import read_training
from treerules.declarations import declare
from treerules.errors import TreerulesError, suggestion
from treerules.export.phrases import Phrases, rows_text
from treerules.learn.gains import ColumnGains, NodeGains, node_gains
from treerules.model.core import RuleModel
from treerules.model.predictor import positions
from treerules.model.rule import Rule, else_rule
from treerules.model.schema import value_text
from treerules.read.rule_text import parse_condition

_CLASS_FIGURES = {
    "conditional_entropy": "Cond. entropy",
    "gain": "Gain",
    "split_information": "Split info",
    "gain_ratio": "Gain ratio",
    "gini_index": "Gini, all",
    "best_gini": "Gini, binary",
}
_NUMBER_FIGURES = {"variance": "Variance left", "gain": "Gain"}


@dataclass(frozen=True, repr=False)
class Gains(NodeGains):
    """The target's impurity, and each column's figures: `gains["age"].gain`. Print it for the table."""

    def __getitem__(self, name: str) -> ColumnGains:
        if name not in self.schema.positions:
            raise TreerulesError(f'There is no column "{name}". {suggestion(name, self.schema.positions)}')
        return self.columns[self.schema.positions[name]]

    def to_dict(self) -> dict[str, Any]:
        say = Phrases(self.schema).condition
        columns = [
            {
                **asdict(column),
                "best_split": column.best_split and say(column.best_split),
                "branches": [
                    {**asdict(branch), "condition": say(branch.condition)} for branch in column.branches
                ],
            }
            for column in self.columns
        ]
        counts = {value_text(label): count for label, count in self.counts.items()}
        impurities = {"entropy": self.entropy, "gini": self.gini, "variance": self.variance}
        return {
            "target": self.schema.target.name,
            "n_rows": self.n_rows,
            "counts": counts,
            **impurities,
            "columns": columns,
        }

    def to_text(self, *, branches: bool = False) -> str:
        console = Console(markup=False, emoji=False, highlight=False, color_system=None, width=140)
        with console.capture() as capture:
            for block in self._blocks(branches):
                console.print(block)
        return "\n".join(line.rstrip() for line in capture.get().splitlines())

    def __repr__(self) -> str:
        return self.to_text()

    def _blocks(self, branches: bool) -> Iterator[str | Table]:
        say, title = Phrases(self.schema).condition, f"{self.schema.target.name}: {rows_text(self.n_rows)}"
        if self.schema.is_regression:
            yield f"{title}, variance {_figure(self.variance)}\n"
        else:
            counts = ", ".join(f"{value_text(label)} {count:,g}" for label, count in self.counts.items())
            yield f"{title} ({counts}), entropy {_figure(self.entropy)}, Gini {_figure(self.gini)}\n"
        figures = _NUMBER_FIGURES if self.schema.is_regression else _CLASS_FIGURES
        table = _table("Column", *figures.values())
        table.add_column("Best binary split")
        for column in sorted(self.columns, key=lambda column: -round(column.gain, 12)):
            split = say(column.best_split) if column.best_split else ""
            table.add_row(column.name, *(_figure(getattr(column, name)) for name in figures), split)
        yield table
        if branches:
            table = _table("Branch", *(map(value_text, self.counts) if self.counts else ["Rows"]), "Entropy")
            for branch in (branch for column in self.columns for branch in column.branches):
                table.add_row(
                    say(branch.condition), *(f"{n:,g}" for n in branch.counts), _figure(branch.entropy)
                )
            yield from ("", table)


def _table(first: str, *figures: str) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for title in figures:
        table.add_column(title, justify="right", no_wrap=True)
    return table


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.4f}"


@dataclass(kw_only=True, eq=False, repr=False)
class _Request(TableRequest):
    where: str | None = declare("Only the rows that meet this condition, as at a node.")


@documented
@takes(_Request)
def gains(request: _Request) -> Gains:
    """Work out what each column would gain as a split, as a textbook does.

    Returns:
        Each column's entropy, gain, gain ratio, Gini index and best split. It prints as a table.

    Example:
        >>> table = treerules.gains("examples/loans.csv", "status", where="late_payments > 0")
        >>> "debt_ratio" in str(table)
        True
    """
    rows, where = read_training(*training_table(request)), request.where
    if where is not None:
        rules = (Rule(1, parse_condition(where, rows.schema), 0), else_rule(0))
        rows = rows.take(positions(RuleModel(rows.schema, rules), rows.table) == 0)
        if not rows.table.n_rows:
            raise TreerulesError(f"No row meets the condition {where}.")
    return Gains(**vars(node_gains(rows)))
