"""Which inputs an ONNX graph has, and a standalone Python function that builds them from rows."""

from treerules.errors import TreerulesError
from treerules.export.code.python import PythonPrinter
from treerules.feedback import option
from treerules.model.core import RuleModel
from treerules.model.schema import Column, Kind


def input_columns(model: RuleModel, *, matrix: bool, all_columns: bool) -> tuple[Column, ...]:
    """The columns that the graph is fed, in order."""
    model.require_complete()
    columns = model.schema.columns
    if not columns:
        raise TreerulesError("An ONNX graph needs an input, and this model has no columns. Add a rule.")
    if matrix and (texts := [column.name for column in columns if column.kind is Kind.TEXT]):
        raise TreerulesError(
            f'A matrix holds only numbers, and column "{texts[0]}" is text. '
            f"Leave out {option('matrix', True)} to give each column an input of its own."
        )
    return columns if matrix or all_columns else model.inputs or columns[:1]


def matrix_name(model: RuleModel) -> str:
    return model.schema.output_name("input")


def to_onnx_feed(model: RuleModel, *, matrix: bool = False, all_columns: bool = False) -> str:
    """The source of a module whose `feed(rows)` suits `to_onnx` with the same options."""
    columns = input_columns(model, matrix=matrix, all_columns=all_columns)
    printer, calls = PythonPrinter(model, columns), []
    for column in columns:
        key = "" if matrix else f"{printer.literal(column.name)}: "
        arguments = ["rows", "object" if column.kind is Kind.TEXT else "np.float64"]
        calls.append(printer.listing(f"{key}_input(", [*arguments, *printer.read_arguments(column)], "),", 2))
    return printer.source(
        "code/onnx_feed.py.jinja",
        matrix=matrix and printer.literal(matrix_name(model)),
        calls=calls,
        needs_math=any(column.kind.is_ordered for column in columns),
    )
