"""`treerules verify`."""

from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.flags import valued, with_options
from treerules.cli.shared import AsJson, ModelPath, OptionalDataPath, load_model, print_json
from treerules.data.options import ReadOptions

_FILE_HELP = (
    "Check this exported .sql, .py, .js or .onnx file, not fresh exports. Repeatable. "
    "The file is RUN, so name only one that you trust."
)
_DB_HELP = (
    "Run the SQL here, in a temporary table: postgresql://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE, "
    "trino://USER@HOST/CATALOG/SCHEMA, sqlite:///FILE, duckdb:///FILE, spark or clickhouse."
)
_TABLE_HELP = (
    "With --db: check this table's column types, and the SQL on its rows. Nothing is written. "
    "With a URL as DATA: the table to read."
)
_COLUMN_HELP = "The table's name for a column of the model, as given to export. Repeatable."


@with_options(without=["table"])
def verify(
    model: ModelPath,
    data: OptionalDataPath = None,
    *,
    file: Annotated[list[str] | None, typer.Option("--file", metavar="FILE", help=_FILE_HELP)] = None,
    db: Annotated[str | None, typer.Option(metavar="URL", help=_DB_HELP)] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help=_TABLE_HELP)] = None,
    deployed: Annotated[
        str | None,
        valued("NAME", "With --db: compare the predictions in this view or table with the model's."),
    ] = None,
    typed: Annotated[bool, typer.Option("--typed", help="Run the plain SQL for known types.")] = False,
    prefix: Annotated[str | None, valued("TEXT", "What the stored outputs' names begin with.")] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="MODEL=TABLE", help=_COLUMN_HELP)] = None,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Run the exports, and compare every answer with the model's.

    The rows are built from the rules: each threshold and its neighbours, each category, each column
    missing. DATA adds your own. The exit status is 1 if any export differs or fails to run.

    \b
    Examples:
      treerules verify out/model.json loans.csv
      treerules verify out/model.json --file out/model.sql
      treerules verify out/model.json --db postgresql://me@localhost/bank --deployed loans_scored
    """
    from treerules.export.sql import column_mapping
    from treerules.review import verify as checking

    files = file or []
    if data is not None and Path(data).suffix.lower() in checking.FILE_SUFFIXES:
        files, data = [data, *files], None
    loaded = load_model(model, reading.encoding)
    columns = column_mapping(column or (), loaded.schema.positions)
    result = checking.verify(
        loaded,
        data,
        files=files,
        db=db,
        table=table,
        deployed=deployed,
        typed=typed,
        prefix=prefix or "",
        columns=columns,
        options=reading,
    )
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
    if not result.ok:
        raise typer.Exit(1)
