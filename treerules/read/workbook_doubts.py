"""Edits to a workbook that stand where reading its rules would miss them."""

import re
from collections.abc import Iterator, Mapping, Sequence

from treerules.errors import TreerulesError
from treerules.model.notation import RULE, folded
from treerules.model.schema import Column, value_text
from treerules.read.sheets import Sheet

_COMPARISON = re.compile(r"\s*(?:[<>≤≥≠]|!?=|(?:NOT|IS|IN|BETWEEN)\s)")


def find_doubts(
    source: str,
    rules: Sheet,
    top: int,
    logic: Mapping[int, Column | None],
    target: Column,
    header: Sheet,
    others: Sequence[Sheet],
) -> Iterator[TreerulesError]:
    """Rules above the headings, cells that are struck out, and copies of the rules that differ from them.

    Args:
        top: The row of the headings.
        logic: The columns of `rules` that bear on a decision, and what each is about.
    """
    for row, cells in rules.rows.items():
        if row < top and (column := _first_of_a_rule(cells, logic, target)) is not None:
            yield TreerulesError(
                f"{rules.place(source, row, column)}: This looks like a rule, but stands above the headings, "
                "where it decides nothing. Move it below them, or clear it."
            )
    for sheet, columns, first in ((rules, logic, top), (header, [0], 0)):
        struck = {
            row: column
            for row, column in sorted(sheet.markup.struck, reverse=True)
            if row >= first and column in columns and column in sheet.rows.get(row, ())
        }
        for row, column in sorted(struck.items()):
            yield TreerulesError(
                f"{sheet.place(source, row, column)}: This is struck out, but still counts. "
                "Delete it, or restore it."
            )
    headings = {str(rules.rows[top][column]) for column, about in logic.items() if about is target} | {RULE}
    for sheet in others:
        is_copy = any(headings <= {*map(str, cells.values())} for cells in sheet.rows.values())
        if is_copy and (address := _first_difference(sheet, rules)):
            yield TreerulesError(
                f"{sheet.place(source, *address)}: This sheet is a copy of {rules.name} that differs from it "
                f"here, and only {rules.name} decides. Keep the one that is meant, under that name."
            )


def _first_of_a_rule(
    cells: Mapping[int, object], logic: Mapping[int, Column | None], target: Column
) -> int | None:
    """The column of a cell which shows that its row is a rule, and no title."""
    filled = [column for column in cells if column in logic]
    for column in filled:
        about, text = logic[column], value_text(cells[column]).strip()  # type: ignore[arg-type]
        if about is None:
            continue
        is_value = text in map(value_text, about.categories) or _COMPARISON.match(folded(text))
        if is_value or (about is target and len(filled) > 1):
            return column
    return None


def _first_difference(one: Sheet, other: Sheet) -> tuple[int, int] | None:
    differences = [*(one.markup.struck - other.markup.struck)]
    for row in one.rows.keys() | other.rows.keys():
        own, others = one.rows.get(row, {}), other.rows.get(row, {})
        differences += [(row, at) for at in own.keys() | others.keys() if own.get(at) != others.get(at)]
    return min(differences, default=None)
