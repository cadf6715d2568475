"""The option `db` of an export, which names where a table's types are read."""

from collections.abc import Mapping
from typing import Any

from treerules.errors import TreerulesError
from treerules.feedback import option


def with_table_types(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of an export, with the dialect and the table's types in place of a database's URL."""
    others = {name: value for name, value in options.items() if name != "db"}
    if (url := options.get("db")) is None:
        return others
    if not options.get("table"):
        raise TreerulesError(
            f"{option('db')} is where a table's types are read. Name it with {option('table')}."
        )
    # Most exports name no database, and need not wait for these.
    from treerules.databases import connected
    from treerules.export.sql.dialects import find_dialect

    with connected(url) as database:
        name = database.dialect.name
        if find_dialect(options.get("dialect") or name).name != name:
            raise TreerulesError(f"{option('db')} is {name}, so leave out {option('dialect')}.")
        return others | {"dialect": name, "types": database.describe(options["table"])}
