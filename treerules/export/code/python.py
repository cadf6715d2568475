"""A model as a Python module that needs only the standard library."""

import keyword
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from treerules.export.code.printer import Bracketed, Printer, Term, reader_name
from treerules.export.reasons import N_REASONS
from treerules.model.core import RuleModel
from treerules.model.schema import Cleaning, Column, Kind, Link, Outcome, value_text
from treerules.model.values import intervals, spellings

_TYPES = {Kind.NUMBER: "float", Kind.TEXT: "str", Kind.INTEGER: "int", Kind.BOOLEAN: "bool"}


class PythonPrinter(Printer):
    INDENT, WIDTH = "    ", 88
    AND, OR, EQUALS, NULL = "and", "or", "==", "None"
    IS_NAN, IS_NOT_NAN = "math.isnan({})", "not math.isnan({})"
    IF, IF_NOT, RETURN = "if {}:", "if not ({}):", "return {}"
    YIELD, YIELD_NOTHING, RULE_ID, UNUSED = "yield {}", "yield from ()", "_rule_id", "_"
    DECLARE, ADD = "{} = {}", "{} += {}  # rule {}"
    ADD_LEAF, TREE, LEAVE = "{} += {}", "while True:", "break"
    EXP, SAFE_EXP = "math.exp", "math.exp(min({}, 700))"
    # Linters take an l for a digit.
    RESERVED = frozenset({"row", "math", "l", "float", *keyword.kwlist})

    def literal(self, value: Outcome) -> str:
        """A float stays a float, since Python compares two of those fastest."""
        if isinstance(value, str):
            return repr(value) if '"' in value else f'"{repr(value)[1:-1]}"'
        if not isinstance(value, float):
            return repr(value)
        if not math.isfinite(value):
            return repr(float(value)).replace("nan", "math.nan").replace("inf", "math.inf")
        text = value_text(value).replace("e+", "e")
        return f"{text}.0" if text.lstrip("-").isdigit() else text

    def members(self, variable: str, items: Sequence[str], negated: bool) -> Term:
        if len(items) > 1:
            return Bracketed(f"{variable} {'not in' if negated else 'in'} {{", items, "}")
        signs = ("is", "is not") if items[0] in ("None", "True", "False") else ("==", "!=")
        return f"{variable} {signs[negated]} {items[0]}"

    def interval(self, variable: str, comparisons: Sequence[tuple[str, str]]) -> Term:
        *low, (sign, bound) = comparisons
        return "".join(f"{to} {other.replace('>', '<')} " for other, to in low) + f"{variable} {sign} {bound}"

    def as_float(self, score: str) -> str:
        return f"float({score})"

    def tuple_of(self, start: str, values: Iterable[Outcome], end: str = "", depth: int = 0) -> str:
        """The source of a tuple, between two texts."""
        items = [*map(self.literal, values)]
        if len(items) == 1:
            return f"{self.INDENT * depth}{start}({items[0]},){end}"
        return self.listing(f"{start}(", items, f"){end}", depth)

    def read_arguments(self, column: Column) -> list[str]:
        """What follows the row in a call of `_read`."""
        reader = (
            f"_read_{self.variables[column.name]}" if self._own_reader(column) else f"_{reader_name(column)}"
        )
        codes = self.missing_codes(column)
        return [self.literal(column.name), reader, *[f"missing=[{', '.join(codes)}]"] * bool(codes)]

    def own_readers(self) -> str:
        """The definition of a reader for each column that the plain one of its kind does not suit."""
        return "\n".join(filter(None, map(self._own_reader, self.columns)))

    def _own_reader(self, column: Column) -> str:
        start = f"_read_{self.variables[column.name]} = "
        if column.unit is not None:
            return self.listing(f"{start}_amounts(", self.amount_arguments(column), ")")
        if column.cleaning:
            start += f"_cleaned(_{reader_name(column)}"
            is_respelt = column.cleaning is Cleaning.ANY_SPELLING
            return self._mapping(f"{start}, ", spellings(column)) if is_respelt else f"{start})"
        return self._mapping(f"{start}_intervals(", known) if (known := intervals(column)) else ""

    def _mapping(self, start: str, entries: Mapping[str, str]) -> str:
        return self.listing(
            f"{start}{{", (": ".join(map(self.literal, pair)) for pair in entries.items()), "})"
        )


def to_python(model: RuleModel, reasons: int | None = None) -> str:
    """The source of a module with `predict`, `rule_id`, `predict_proba` and `predict_many`.

    It also has `scores` if the model has any, and `reasons` if it has those or a number of them is given.
    """
    printer, schema = PythonPrinter(model), model.schema

    def read(column: Column) -> str:
        assignment = f"{printer.variables[column.name]} = " * (column.name in printer.tested)
        return printer.listing(f"{assignment}_read(", ["row", *printer.read_arguments(column)], ")", 1)

    decisions = printer.decisions("{}")
    # A column that no test needs is still read, so that the module refuses what the model refuses.
    reads = [*map(read, model.inputs)]
    told = printer.reasons(reasons)
    rates = zip(model.numbers, model.probabilities.tolist(), strict=True)
    has_nan = bool(schema.classes) and not model.link and np.isnan(model.probabilities).any()
    uses_math = has_nan or model.calibrated or model.link is Link.SOFTMAX or "math." in decisions + told
    return printer.source(
        "code/model.py.jinja",
        class_type=_TYPES[schema.target.kind],
        outcome_type=_TYPES[model.outcome_kind],
        reads=reads,
        decisions=decisions,
        reasons=told,
        reason_reads=[read(column) for column in model.inputs if column.name in printer.tested],
        n_reasons=reasons or N_REASONS,
        probabilities=(printer.tuple_of(f"{number}: ", row, ",", 1) for number, row in rates),
        needs_math=uses_math or any(column.kind.is_ordered for column in model.inputs),
    )
