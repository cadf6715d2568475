"""A model as a Python module that needs only the standard library."""

import numpy as np

from treerules.export.checksums import CODE, blank_seal
from treerules.export.python_logic import Logic
from treerules.export.python_source import (
    INDENT,
    bracketed,
    literal,
    read_arguments,
    readers,
    tuple_literal,
)
from treerules.export.rendering import render
from treerules.model.core import RuleModel
from treerules.model.schema import Column, Kind

_TYPES = {Kind.NUMBER: "float", Kind.TEXT: "str", Kind.INTEGER: "int", Kind.BOOLEAN: "bool"}
# From this size, a tree of numbers repays a second, faster copy of itself in `predict`.
_SHORTCUT_LEAVES = 100


def to_python(model: RuleModel) -> str:
    """The source of a module with `predict`, `rule_id`, `predict_proba` and `predict_many`."""
    model.require_complete()
    logic = Logic(model)
    outcomes = [literal(outcome) for outcome in model.outcomes.tolist()]
    answers = [f"{number}, {outcome}" for number, outcome in zip(model.numbers, outcomes, strict=True)]
    statements = "\n".join(logic.statements(answers))
    is_classifier = not model.schema.is_regression
    has_nan = is_classifier and np.isnan(model.probabilities).any()
    classes = f"CLASSES: tuple[{_TYPES[model.schema.target.kind]}, ...] = "
    source = render(
        "python/model.py.jinja",
        fingerprint=model.fingerprint,
        seal=blank_seal(model),
        target=literal(model.schema.target.name),
        columns=tuple_literal("COLUMNS: tuple[str, ...] = ", (column.name for column in model.inputs)),
        classes=is_classifier and tuple_literal(classes, model.schema.classes),
        outcome_type=_TYPES[model.outcome_kind],
        constants={name: literal(float(bound)) for name, bound in sorted(logic.constants.items())},
        reads=[_read(logic, column) for column in model.inputs],
        statements=statements,
        shortcut=_shortcut(logic, outcomes),
        probabilities=is_classifier and _probabilities(model),
        readers=readers(model.inputs),
        needs_math=has_nan or any(column.kind.is_ordered for column in model.inputs),
    )
    return CODE.applied_to_text(source)


def _read(logic: Logic, column: Column) -> str:
    """A column that no test needs is still read, so that the module refuses what the model refuses."""
    assignment = f"{logic.variables[column.name]} = " if column.name in logic.tested else ""
    return bracketed(f"{assignment}_read(", ["row", *read_arguments(column)], ")", INDENT)


def _probabilities(model: RuleModel) -> str:
    """The entries of a dict from rule number to class rates."""
    return "\n".join(
        tuple_literal(f"{number}: ", rates, ",", INDENT)
        for number, rates in zip(model.numbers, model.probabilities.tolist(), strict=True)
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
