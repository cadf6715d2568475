"""The flags that give columns their roles, for `train` and `gains`."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer


def valued(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


Target = Annotated[str, valued("COLUMN", "The column to predict.", "--target", "-t")]
Weight = Annotated[str | None, valued("COLUMN", "How many rows each row stands for.")]
Task = Annotated[str | None, valued("NAME", "classification or regression. By default the target decides.")]
Ignore = Annotated[list[str] | None, valued("A,B", "Columns to leave out.")]
Categorical = Annotated[list[str] | None, valued("A,B", "Columns to read as categories.")]
Keep = Annotated[
    list[str] | None,
    valued(
        "A,B",
        "Keep columns that look like identifiers, or a target's odd values.",
    ),
]


def split_lists(values: Sequence[str] | None) -> list[str]:
    """The items of a flag that may be repeated and may hold commas. Quote an item that has one, as in CSV."""
    import csv

    return [
        item.strip()
        for row in csv.reader(values or (), skipinitialspace=True)
        for item in row
        if item.strip()
    ]
