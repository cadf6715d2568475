"""A model as an ES module with no dependencies."""

import json
import math
from collections.abc import Sequence

from treerules.export.code.printer import Printer, Term, flat, joined, reader_name
from treerules.export.reasons import N_REASONS
from treerules.model.conditions import Condition
from treerules.model.core import RuleModel
from treerules.model.schema import Cleaning, Column, Outcome, value_text
from treerules.model.values import spellings

# A longer list of categories becomes a Set.
_LONGEST_CHAIN = 3
_RESERVED = """
arguments await break case catch class const continue debugger default delete do else enum eval export extends
false finally for function if implements import in instanceof interface let new null package private protected
public return static super switch this throw true try typeof undefined var void while with yield read row
decide
"""


class JavaScriptPrinter(Printer):
    INDENT, WIDTH = "  ", 100
    AND, OR, EQUALS, NULL = "&&", "||", "===", "null"
    IS_NAN, IS_NOT_NAN = "Number.isNaN({})", "!Number.isNaN({})"
    IF, RETURN, END_IF = "if ({}) {", "return {};", ("}",)
    IF_NOT, YIELD, YIELD_NOTHING, RULE_ID, UNUSED = (
        "if (!({})) {",
        "yield {};",
        "yield* [];",
        "ruleNumber",
        "",
    )
    DECLARE, ADD = "let {} = {};", "{} += {}; // rule {}"
    ADD_LEAF, TREE, LEAVE = "{} += {};", "for (;;) {", "break;"
    EXP, SAFE_EXP = "Math.exp", "Math.exp({})"
    RESERVED = frozenset(_RESERVED.split())

    def literal(self, value: Outcome) -> str:
        """Text holds no `<`, so that the module can stand inside a page."""
        if isinstance(value, str):
            escaped = json.dumps(value, ensure_ascii=not value.isprintable())
            return escaped.replace("<", "\\u003c")
        if isinstance(value, float) and math.isfinite(value):
            return value_text(value)
        return json.dumps(value) + "n" * (isinstance(value, int) and abs(value) >= 2**53)

    def members(self, variable: str, items: Sequence[str], negated: bool) -> Term:
        if len(items) <= _LONGEST_CHAIN:
            sign, operator = ("!==", self.AND) if negated else ("===", self.OR)
            return joined(operator, [f"{variable} {sign} {item}" for item in items])
        name = f"SET_{len(self.constants) + 1}"
        self.constants[name] = self.listing("new Set([", items, "])")
        return f"{'!' * negated}{name}.has({variable})"

    def read(self, column: Column) -> str:
        """The statement that gives a column's variable its value."""
        variable, reader = self.variables[column.name], f"as{reader_name(column).title()}"
        if column.cleaning:
            known = ""
            if column.cleaning is Cleaning.ANY_SPELLING:
                entries = (f"[{', '.join(map(self.literal, pair))}]" for pair in spellings(column).items())
                known = self.listing(", new Map([", entries, "])")
            self.constants[f"READ_{variable}"], reader = f"cleaned({reader}{known})", f"READ_{variable}"
        elif column.unit is not None:
            reader = f"READ_{variable}"
            self.constants[reader] = self.listing("amounts(", self.amount_arguments(column), ")")
        codes = [f"[{', '.join(codes)}]"] if (codes := self.missing_codes(column)) else []
        return self.listing(
            f"const {variable} = read(", ["row", self.literal(column.name), reader, *codes], ");", 1
        )


def to_javascript(model: RuleModel, conditions: Sequence[Condition] = (), reasons: int | None = None) -> str:
    """The source of a module that exports `predict`, `ruleId` and, for classes, `predictProba`.

    Args:
        conditions: If any, a further function `holds(row)` says which of these a row passes.
        reasons: As for Python, which also says when there are `scores`.
    """
    printer = JavaScriptPrinter(model)
    reads = {column.name: printer.read(column) for column in model.inputs}
    decisions = printer.decisions("[{}]")
    holds = [flat(printer.condition(condition)) for condition in conditions]
    rates = zip(model.numbers.tolist(), model.probabilities.tolist(), strict=True)
    return printer.source(
        "code/model.js.jinja",
        reads="\n".join(reads.values()),
        decisions=decisions,
        conditions=holds,
        reasons=printer.reasons(reasons),
        reason_reads=[read for name, read in reads.items() if name in printer.tested],
        n_reasons=reasons or N_REASONS,
        probabilities=(
            printer.listing(f"[{number}, [", printer.literals(row), "]],", 1) for number, row in rates
        ),
    )
