"""A table with a model's answers beside its own columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from treerules.data import arrow
from treerules.data.batch import Batch
from treerules.data.options import ReadOptions
from treerules.data.origin import Origin
from treerules.data.scoring import input_batches
from treerules.errors import TreerulesError
from treerules.export.phrases import Phrases
from treerules.feedback import note, option
from treerules.model.core import RuleModel
from treerules.model.notation import name_text
from treerules.model.predictor import positions
from treerules.model.schema import Ints, Kind, value_text
from treerules.model.table import Table

# Rows handed on at a time. A rule's text can be far longer than its row.
_ROWS = 65_536


def predicted_tables(
    model: RuleModel, data: Any, options: ReadOptions, *, probabilities: bool, explain: bool
) -> Iterator[pa.Table]:
    """The rows of some files as they were written, with the answers added. There is at least one table."""
    model.require_complete()
    by_rule = _answers(model, probabilities)
    reasons = Reasons(model) if explain else None
    first: Origin | None = None
    batches = input_batches(data, model.inputs, options, model.schema, streamed=True, all_columns=True)
    for batch, inputs in batches:
        first = first or batch.origin
        deciding = positions(model, inputs)
        added = {name: _spread(values, deciding) for name, values in by_rule.items()}
        if reasons:
            added["rule"] = reasons.column(inputs, deciding)
        names = [*first.names, *model.schema.output_names(added, first.names)]
        table = pa.Table.from_arrays([*_columns(batch, first), *added.values()], names=names)
        yield from (table[start : start + _ROWS] for start in range(0, max(len(table), 1), _ROWS))


def _answers(model: RuleModel, probabilities: bool) -> dict[str, pa.Array]:
    """The added columns, with one value for each rule."""
    outcomes = model.outcomes
    as_text = model.outcome_kind is Kind.TEXT
    answers = {
        "prediction": arrow.from_texts(outcomes.tolist()) if as_text else arrow.from_numpy(outcomes),
        "rule_id": arrow.from_numpy(model.numbers),
    }
    if not probabilities:
        return answers
    if model.schema.is_regression:
        raise TreerulesError(f"A regression model has no probabilities. Leave out {option('probabilities')}.")
    if np.isnan(model.counts).any():
        note(
            "The rules have no current counts, so probabilities are empty. "
            "`treerules evaluate` recounts them."
        )
    for label, rates in zip(model.schema.classes, model.probabilities.T, strict=False):
        answers[f"probability_{value_text(label)}"] = arrow.from_numpy(rates, present=~np.isnan(rates))
    return answers


def _spread(by_rule: pa.Array, deciding: Ints) -> pa.Array:
    return pa.DictionaryArray.from_arrays(arrow.from_numpy(deciding), by_rule)


def _columns(batch: Batch, first: Origin) -> list[Any]:
    """The batch's columns, in the order of the first file's."""
    own, column = batch.origin, batch.shown or batch.raw
    if own.names == first.names:
        return [column(position) for position in range(len(own.names))]
    if len(own.names) != len(first.names):
        raise TreerulesError(
            f"{own.label} and {first.label} have different columns. Predict them one by one."
        )
    return [column(own.position(name, first.names)) for name in first.names]


class Reasons:
    """Each rule's text, as the rule file has it.

    That text leaves `MISSING AS` and `OTHER AS` to the file's header. A row that needs one of them gets
    the rule in full instead, so that what stands beside a row is always true of it.
    """

    def __init__(self, model: RuleModel) -> None:
        short, target = Phrases(model), name_text(model.schema.target.name)
        self._texts = arrow.from_texts(
            [
                ("ELSE" if rule.is_else else f"IF {phrases.rule(rule)} THEN")
                + f" {target} = {phrases.outcome(rule.outcome)}"
                for phrases in (short, Phrases(model.schema))
                for rule in model.rules
            ]
        )
        tested = [{test.column for tests in rule.alternatives for test in tests} for rule in model.rules]
        self._testing = {name: np.array([name in names for names in tested]) for name in short.stand_ins}

    def column(self, inputs: Table, deciding: Ints) -> pa.Array:
        in_full = np.zeros(len(deciding), bool)
        for column, values in zip(inputs.columns, inputs.values, strict=True):
            if column.name in self._testing:
                unusual = np.isnan(values) if column.kind.is_ordered else ~(values < len(column.categories))
                in_full |= unusual & self._testing[column.name][deciding]
        return _spread(self._texts, deciding + in_full * (len(self._texts) // 2))
