"""The values that a column's missing codes take out of it."""

from contextlib import suppress
from datetime import UTC, datetime

from treerules.model.schema import Column, Kind, Outcome, value_text


def coded_values(column: Column) -> dict[Outcome, Outcome]:
    """Each code that would otherwise be a value, with that label or float form: -200, or 9999-12-31."""
    found: dict[Outcome, Outcome] = {}
    for code in column.missing_codes:
        if column.kind is Kind.TEXT:
            found[code] = value_text(code)
        elif column.kind.is_time:
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(value_text(code))
                zone = (moment.tzinfo or UTC) if column.kind is Kind.TIMESTAMP_UTC else None
                found[code] = column.encode(
                    moment.date() if column.kind is Kind.DATE else moment.replace(tzinfo=zone)
                )
        elif column.kind is Kind.NUMBER and not isinstance(code, str):
            found[code] = float(code)
        elif column.kind is Kind.INTEGER and not isinstance(code, str):
            found[code] = int(code)
    return found
