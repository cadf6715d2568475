"""The flags that every command which reads a table shares."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from treerules.data.options import ReadOptions

# For each field of `ReadOptions`: the flag's type, what its value is called, and its help.
READ_FLAGS: dict[str, tuple[Any, str | None, str]] = {
    "missing": (list[str], "[COLUMN=]VALUE", "A value that means missing, such as -200. Repeat for more."),
    "sheet": (str, "NAME", "The sheet of a workbook, by name or number."),
    "separator": (str, "CHAR", "What stands between cells, such as ; or tab."),
    "encoding": (str, "NAME", "The file's text encoding, such as cp1252."),
    "decimal": (str, ".|,", "The decimal mark."),
    "dates": (str, "day-first|month-first", "How to read 01/02/2024."),
    "header_row": (int, "ROW", "The row that names the columns."),
    "no_header": (bool, None, "The file has no header: call its columns column1, column2, ..."),
    "names": (str, "A,B,...", "Column names for a file with no header."),
    "skip_rows": (str, "ROW,ROW,...", "Rows of the file to leave out."),
    "totals": (str, "skip|keep", "What to do with a last row that looks like totals."),
    "spellings": (str, "keep|merge", "What to do with categories that differ only in letter case."),
}


def _codes(text: str) -> list[str]:
    """`age=-1,-9` is two codes for one column. A number such as `-200,0` is one, and so is a phrase."""
    name, sign, values = text.partition("=") if "=" in text else ("", "", text)
    if ", " in values or re.fullmatch(r"-?[\d.]+,\d+", values):
        return [text]
    return [value if "=" in value else name + sign + value for value in values.split(",")]


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's parameter `reading: ReadOptions` with one flag for each of its fields."""

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        given = {name: value for name in READ_FLAGS if (value := arguments.pop(name)) is not None}
        if "missing" in given:
            given["missing"] = [code for text in given["missing"] for code in _codes(text)]
        if "names" in given:
            given["names"] = [name.strip() for name in given["names"].split(",")]
        if "skip_rows" in given:
            rows = given["skip_rows"].split(",")
            given["skip_rows"] = [int(row) if row.strip().isdecimal() else row for row in rows]
        command(**arguments, reading=ReadOptions(**given))

    signature = inspect.signature(command, eval_str=True)
    parameters = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    for name, (kind, metavar, text) in READ_FLAGS.items():
        flag = typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=text)
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, flag]
            )
        )
    with_flags.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
