"""`treerules gains`: what each column would gain as a split."""

from dataclasses import asdict
from typing import Annotated

import typer

from treerules.cli.columns import Categorical, Ignore, Keep, Target, Task, Weight, split_lists, valued
from treerules.cli.reading import with_read_options
from treerules.cli.shared import AsJson, DataPath, print_json
from treerules.data.options import ReadOptions


@with_read_options
def gains(
    data: DataPath,
    target: Target,
    reading: ReadOptions,
    where: Annotated[str | None, valued("CONDITION", "Only the rows that meet it, as at a node.")] = None,
    branches: Annotated[
        bool, typer.Option("--branches", help="Add each branch's counts and entropy.")
    ] = False,
    weight: Weight = None,
    task: Task = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    keep: Keep = None,
    as_json: AsJson = False,
) -> None:
    """Show each column's entropy, gain, gain ratio, Gini index and best split.

    Example: treerules gains examples/loans.csv --target status --where "late_payments > 0"
    """
    from treerules.api.gains import gains

    table = gains(
        data,
        target,
        where=where,
        weight=weight,
        task=task,
        ignore=split_lists(ignore),
        categorical=split_lists(categorical),
        keep=split_lists(keep),
        **asdict(reading),
    )
    if as_json:
        print_json(table.to_dict())
    else:
        print(table.to_text(branches=branches))
