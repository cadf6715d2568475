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
from treerules.export.outputs import Outputs, outputs_of
from treerules.export.reasons import check_count
from treerules.feedback import note, option
from treerules.model.core import RuleModel
from treerules.model.results import Results
from treerules.model.schema import Ints, Kind
from treerules.review.reasons import ReasonFinder, RuleTexts

# Rows handed on at a time. A rule's text can be far longer than its row.
_ROWS = 65_536


def predicted_tables(
    model: RuleModel,
    data: Any,
    options: ReadOptions,
    *,
    probabilities: bool,
    explain: bool,
    reasons: int | None = None,
) -> Iterator[pa.Table]:
    """The rows of some files as they were written, with the answers added. There is at least one table."""
    model.require_complete()
    if probabilities:
        _check_probabilities(model)
    if explain:
        model.require_rules(option("explain"))
    if reasons is not None:
        check_count(reasons)
    finder, rules = reasons and ReasonFinder(model, reasons), explain and RuleTexts(model)
    first: Origin | None = None
    batches = input_batches(data, model.inputs, options, model.schema, streamed=True, all_columns=True)
    for batch, inputs in batches:
        first = first or batch.origin
        results, names = Results.of(model, inputs), outputs_of(model, first.names, n_reasons=reasons or 0)
        added = _answers(results, names, probabilities)
        if finder:
            places = finder.places(inputs, results)
            added |= {
                name: _texts(finder.texts, own) for name, own in zip(names.reasons, places, strict=True)
            }
        if rules:
            (name,) = model.schema.output_names(["rule"], [*first.names, *added])
            added[name] = _texts(rules.texts, rules.places(inputs, results.positions))
        table = pa.Table.from_arrays([*_columns(batch, first), *added.values()], names=[*first.names, *added])
        yield from (table[start : start + _ROWS] for start in range(0, max(len(table), 1), _ROWS))


def _check_probabilities(model: RuleModel) -> None:
    if model.schema.is_regression:
        raise TreerulesError(f"A regression model has no probabilities. Leave out {option('probabilities')}.")
    if np.isnan(model.counts).any() and not model.has_curve:
        note(
            "The rules have no current counts, so probabilities are empty. "
            "`treerules evaluate` recounts them."
        )


def _answers(results: Results, names: Outputs, probabilities: bool) -> dict[str, pa.Array]:
    """The added columns. One that follows from the rule alone holds each value once."""
    model, deciding = results.model, results.positions
    if model.outcome_kind is Kind.TEXT:
        predictions = _texts(model.outcomes.tolist(), deciding)
    elif model.score_outcomes:
        predictions = arrow.from_numpy(results.predictions)
    else:
        predictions = _spread(arrow.from_numpy(model.outcomes), deciding)
    answers = {names.prediction: predictions}
    if not model.link:
        answers[names.rule_id] = _spread(arrow.from_numpy(model.numbers), deciding)
    answers |= {names.scores[own]: arrow.from_numpy(values) for own, values in results.outputs.items()}
    if probabilities:
        table = results.probabilities if model.has_curve else model.probabilities
        for name, rates in zip(names.probabilities, table.T, strict=True):
            values = arrow.from_numpy(rates, present=~np.isnan(rates))
            answers[name] = values if model.has_curve else _spread(values, deciding)
    return answers


def _spread(by_rule: pa.Array, deciding: Ints) -> pa.Array:
    return pa.DictionaryArray.from_arrays(arrow.from_numpy(deciding), by_rule)


def _texts(texts: list[str], places: Ints) -> pa.Array:
    """The text at each place, and null at -1."""
    return pa.DictionaryArray.from_arrays(
        arrow.from_numpy(places, present=places >= 0), arrow.from_texts(texts)
    )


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
