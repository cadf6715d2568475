"""A row that no rule matches, and rows as people and programs read them."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import cast

from treerules.model.notation import literal_text, name_text
from treerules.model.regions.decisions import Decisions
from treerules.model.regions.space import Row
from treerules.model.rule import Rule
from treerules.model.schema import Schema, Value, value_text


def row_text(row: Mapping[str, object]) -> str:
    """A row for people to read: `age = 31, job = "student", income missing`."""
    cells = [
        name_text(name) + (" missing" if value is None else f" = {literal_text(cast(Value, value))}")
        for name, value in row.items()
    ]
    return ", ".join(cells) or "any row"


def row_json(row: Row) -> dict[str, object]:
    """A row as JSON values. Dates and infinities become text."""
    return {
        name: value_text(value)
        if isinstance(value, date | timedelta) or (isinstance(value, float) and math.isinf(value))
        else value
        for name, value in row.items()
    }


def uncovered_row(schema: Schema, rules: Sequence[Rule]) -> Row | None:
    """A row, over the columns that the rules use, that none of them matches."""
    if rules and rules[-1].is_else:
        return None
    decisions = Decisions.of_rules(schema, rules)
    found = decisions.example({}, decisions.everything >> 1)
    return None if found is None else decisions.space.row(found)
