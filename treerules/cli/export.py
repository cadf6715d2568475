"""`treerules export`: a model in another format."""

import sys
from typing import Annotated, Any

import typer

from treerules.cli.flags import items, valued
from treerules.cli.shared import Encoding, Force, ModelPath, load_model, refuse_overwriting

_OUTPUT = (
    "The file to write: .rules .json .py .js .sql .onnx .html .xlsx .md .svg or .dot. "
    "Give it again for several, or end it with / for a folder of the usual six."
)
_DIALECTS = (
    "duckdb (default), sqlite, postgres, mysql, spark, clickhouse, "
    "trino, bigquery, sqlserver, oracle or snowflake"
)


def export(
    model: ModelPath,
    outputs: Annotated[list[str], typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)],
    dialect: Annotated[str | None, valued("NAME", f"SQL: {_DIALECTS}.")] = None,
    table: Annotated[str | None, valued("NAME", "SQL: the table to read, `data` by default.")] = None,
    db: Annotated[
        str | None, valued("URL", "SQL: read the table's types here, and write plain SQL for them.")
    ] = None,
    typed: Annotated[
        bool | None,
        typer.Option("--typed/--any-types", help="SQL: assume each column's natural type, or assume none."),
    ] = None,
    form: Annotated[
        str | None, valued("NAME", "SQL: select (default), view, dbt, expression, where, update or function.")
    ] = None,
    view: Annotated[str | None, valued("NAME", "SQL: create a view of this name.")] = None,
    function: Annotated[str | None, valued("NAME", "SQL: create a function or macro of this name.")] = None,
    keep: Annotated[list[str] | None, valued("A,B", "SQL: keep only these columns of the table.")] = None,
    rule: Annotated[int | None, valued("N", "SQL: write the WHERE clause of this rule's rows.")] = None,
    column: Annotated[
        list[str] | None, valued("MODEL=TABLE", "SQL: the table's name for a column. Give it once for each.")
    ] = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="SQL: add class rates.")] = False,
    fingerprint: Annotated[bool, typer.Option("--fingerprint", help="SQL: add it as a column.")] = False,
    reasons: Annotated[int | None, valued("N", "SQL and code: give up to N reasons for each row.")] = None,
    prefix: Annotated[str | None, valued("TEXT", "SQL: begin the name of each output with this.")] = None,
    matrix: Annotated[bool, typer.Option("--matrix", help="ONNX: one input for all the columns.")] = False,
    all_columns: Annotated[
        bool, typer.Option("--all-columns", help="ONNX: inputs for unused columns too.")
    ] = False,
    feed: Annotated[
        bool, typer.Option("--feed", help="ONNX: also write NAME_feed.py, to build inputs.")
    ] = False,
    title: Annotated[str | None, valued("TEXT", "Report: its title.")] = None,
    positive: Annotated[
        str | None, valued("CLASS", "Of two classes, the one whose rate is the risk.")
    ] = None,
    cutoff: Annotated[float | None, valued("RATE", "Predict that class from this rate of it on.")] = None,
    encoding: Encoding = None,
    force: Force = False,
    check: Annotated[
        bool,
        typer.Option("--check", help="Write nothing, and exit with 1 if a file differs from a fresh export."),
    ] = False,
) -> None:
    """Write a model as rules, JSON, Python, JavaScript, SQL, ONNX, a report, a workbook or a drawing.

    Example: treerules export out/model.rules -o score.sql --dialect postgres --table customers
    """
    from treerules.api.table_types import with_table_types
    from treerules.export.formats import output_paths, save_all, stale_files

    loaded = load_model(model, encoding)
    paths = [path for output in outputs for path in output_paths(output, loaded)]
    refuse_overwriting(paths, [model])
    options: dict[str, Any] = {
        "dialect": dialect,
        "table": table,
        "form": form,
        "view": view,
        "function": function,
        "keep": keep and items(keep),
        "typed": typed,
        "positive": positive,
        "cutoff": cutoff,
        "rule": rule,
        "probabilities": probabilities,
        "fingerprint": fingerprint,
        "reasons": reasons,
        "prefix": prefix,
        "title": title,
        "matrix": matrix,
        "all_columns": all_columns,
        "feed": feed,
    }
    if column:
        from treerules.export.sql import column_mapping

        options["columns"] = column_mapping(column, known=loaded.schema.positions)
    options = with_table_types(options | {"db": db or None})
    if not check:
        print(
            f"Wrote {', '.join(map(str, save_all(loaded, paths, force=force, **options)))}", file=sys.stderr
        )
    elif stale := stale_files(loaded, paths, **options):
        for path in stale:
            print(f"{path} {'differs from a fresh export' if path.is_file() else 'is absent'}.")
        raise typer.Exit(1)
    else:
        print("Every file is what a fresh export would write.")
