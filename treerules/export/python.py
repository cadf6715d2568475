"""A model as a Python module that needs only the standard library."""

import math
import re

from treerules.export.python_logic import Logic
from treerules.export.python_source import (
    INDENT,
    bracketed,
    literal,
    number_literal,
    read_arguments,
    readers,
    tuple_constant,
)
from treerules.export.rendering import render
from treerules.model.core import RuleModel
from treerules.model.schema import Kind

_TYPES = {Kind.NUMBER: "float", Kind.TEXT: "str", Kind.INTEGER: "int", Kind.BOOLEAN: "bool"}
# From this size, a tree of numbers repays a second, faster copy of itself in `predict`.
_SHORTCUT_LEAVES = 100


def to_python(model: RuleModel) -> str:
    """The source of a module with `predict`, `rule_id`, `predict_proba` and `predict_many`."""
    model.require_complete()
    logic = Logic(model)
    numbers = model.numbers.tolist()
    outcomes = [literal(outcome) for outcome in model.outcomes.tolist()]
    reads = [
        bracketed(f"{logic.variables[column.name]} = _read(", ["row", *read_arguments(column)], ")", INDENT)
        for column in model.inputs
    ]
    answers = [f"{number}, {outcome}" for number, outcome in zip(numbers, outcomes, strict=True)]
    statements = "\n".join(logic.statements(answers))
    # A column that only the untested last rule mentions is still read, so that bad values are refused.
    words = set(re.findall(r"\w+", re.sub(_STRING, "", statements)))
    reads = [read if read.split()[0] in words else INDENT + read.split(" = ", 1)[1] for read in reads]
    probabilities = _probabilities(model)
    needed = readers(model.inputs)
    math_names = {"inf", "isnan", "nan"} & {*words, *re.findall(r"\bnan\b", probabilities)}
    if any(column.kind.is_ordered for column in model.inputs):
        math_names.add("nan")
    if any(isinstance(code, float) and math.isinf(code) for c in model.inputs for code in c.missing_codes):
        math_names.add("inf")
    return render(
        "python/model.py.jinja",
        fingerprint=model.fingerprint,
        target=literal(model.schema.target.name),
        columns=tuple_constant("COLUMNS: tuple[str, ...]", (column.name for column in model.inputs)),
        classes=probabilities and _classes(model),
        outcome_type=_TYPES[model.outcome_kind],
        constants={name: number_literal(bound) for name, bound in sorted(logic.constants.items())},
        reads=reads,
        statements=statements,
        shortcut=_shortcut(logic, outcomes),
        n_columns=len(model.inputs),
        probabilities=probabilities,
        readers=needed,
        math_names=sorted(math_names),
    )


_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


def _classes(model: RuleModel) -> str:
    return tuple_constant(f"CLASSES: tuple[{_TYPES[model.schema.target.kind]}, ...]", model.schema.classes)


def _probabilities(model: RuleModel) -> str:
    """The entries of a dict from rule number to class rates."""
    if model.schema.is_regression:
        return ""
    lone = "," if len(model.schema.classes) == 1 else ""
    return "\n".join(
        f"{INDENT}{number}: ({rates[0]},),"
        if lone
        else bracketed(f"{number}: (", list(map(repr, rates)), "),", INDENT)
        for number, rates in zip(model.numbers.tolist(), model.probabilities.tolist(), strict=True)
    )


def _shortcut(logic: Logic, outcomes: list[str]) -> str:
    """Statements for a row of floats, which read only the columns on its path; or nothing.

    Reading every column with care costs several times more than walking the tree.
    """
    tree, columns = logic.model.tree, logic.model.inputs
    if tree is None or tree.n_leaves < _SHORTCUT_LEAVES:
        return ""
    if any(column.kind is not Kind.NUMBER or column.missing_codes for column in columns):
        return ""
    return "\n".join(logic.tree_statements(tree, outcomes, 2, lambda name: f"_float(row[{literal(name)}])"))
