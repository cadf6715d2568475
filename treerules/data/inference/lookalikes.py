"""Columns that may be quantities or codes, where nothing in the cells says which."""

import re
from collections import Counter
from collections.abc import Sequence

from treerules.data.origin import Cell, quoted
from treerules.errors import TreerulesError
from treerules.feedback import note, option

# With fewer different values than these, categories serve well enough: in an input, in the target, and
# where all are digits, as the hours 00 to 23 are.
_FEWEST, _FEWEST_CLASSES, _FEWEST_PADDED = 11, 21, 100
_MOST_SHAPES = 4


def _alike(values: Sequence[str], fewest: int) -> list[str]:
    """Two of these different texts, if nearly all look alike apart from their digits."""
    shapes = [re.sub(r"[-+]?\d+(?:[.,]\d+)*", "9", value.strip()) for value in values]
    usual = Counter(shape for shape in shapes if "9" in shape).most_common(_MOST_SHAPES)
    n_alike = sum(count for _, count in usual)
    if not usual or n_alike < max(0.9 * len(values), _FEWEST_PADDED if usual[0][0] == "9" else fewest):
        return []
    return [value for value, shape in zip(values, shapes, strict=True) if shape == usual[0][0]][:2]


def _are_digits(values: Sequence[str]) -> bool:
    return all(value.strip().isdecimal() for value in values)


def _finding(name: str, pair: Sequence[str]) -> str:
    return f'The values of "{name}" differ only in their digits, as {" and ".join(map(quoted, pair))} do'


def point_out_lookalikes(name: str, values: Sequence[str], *, is_kept: bool) -> None:
    """Say how a column of text was read. `values` are some of its different ones."""
    is_serial = not is_kept and all(re.fullmatch(r"\D*\d+", value) for value in values)
    if is_serial or not (pair := _alike(values, _FEWEST)):
        return
    remedy = (
        f"add {option('numeric', [name])}"
        if _are_digits(pair)
        else f"save plain numbers or use {option('ordered')}"
    )
    note(
        f"{_finding(name, pair)}. They were read as {'categories, with no order' if is_kept else 'text'}. "
        f"If they are quantities, {remedy}; {option('categorical', [name])} says that they are codes."
    )


def refuse_lookalike_classes(name: str, values: Sequence[str]) -> None:
    if pair := _alike(values, _FEWEST_CLASSES):
        remedy = f"add {option('task', 'regression')}" if _are_digits(pair) else "save them as plain numbers"
        raise TreerulesError(
            f"{_finding(name, pair)}, so the target may be a quantity. If it is, {remedy}. "
            f"If they are classes, add {option('task', 'classification')}."
        )


def point_out_long_number(cell: Cell) -> None:
    note(
        f"{cell}, which was read as a number, but is too long to be told from its neighbours. "
        f"If it is a code, add {option('categorical', [cell.column])}."
    )


def refuse_long_number(cell: Cell) -> None:
    raise TreerulesError(
        f"{cell}, which as a number is too long to be told from its neighbours. Add "
        f"{option('task', 'classification')} if the target is a code, or {option('task', 'regression')}."
    )
