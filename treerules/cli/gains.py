"""`treerules gains`: what each column would gain as a split."""

from typing import Annotated

import typer

from treerules.cli.flags import valued, with_options
from treerules.cli.shared import AsJson, DataPath, print_json
from treerules.data.options import ReadOptions, Roles


@with_options(without=["group"])
def gains(
    data: DataPath,
    roles: Roles,
    reading: ReadOptions,
    where: Annotated[str | None, valued("CONDITION", "Only the rows that meet it, as at a node.")] = None,
    branches: Annotated[
        bool, typer.Option("--branches", help="Add each branch's counts and entropy.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show each column's entropy, gain, gain ratio, Gini index and best split.

    Example: treerules gains examples/loans.csv --target status --where "late_payments > 0"
    """
    from treerules.api.gains import gains

    table = gains(data, where=where, **vars(roles), **vars(reading))
    if as_json:
        print_json(table.to_dict())
    else:
        print(table.to_text(branches=branches))
