"""A treerules estimator at the end of a pipeline, as rules on the original columns."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treerules.errors import TreerulesError
from treerules.model.conditions import Alternative, Condition, Interval, Members
from treerules.model.core import RuleModel
from treerules.model.rule import Rule
from treerules.model.schema import Schema
from treerules.read.scikit.features import Feature
from treerules.read.scikit.logic import narrowed, passing
from treerules.read.scikit.nodes import Nodes
from treerules.read.scikit.pipelines import Inputs, UserData, input_names, traced, width_of
from treerules.read.scikit.splits import restate


def behind_pipeline(
    last: Any, steps: Sequence[Any], data: UserData | None, target: str | None, names: Sequence[str] | None
) -> tuple[RuleModel, Inputs]:
    """Each bound of each condition is restated as a tree of one split would be. A tree becomes its rules."""
    model: RuleModel = last.model_
    own_names = input_names(last.n_features_in_, getattr(last, "feature_names_in_", None))
    if dated := [column.name for column in model.inputs if column.kind.is_time]:
        raise TreerulesError(
            f'Cannot import a pipeline whose rules test the times in "{dated[0]}". Use its model_.'
        )

    def follow(features: list[Feature]) -> list[Feature]:
        """One feature for each of the model's inputs."""
        made = dict(zip(own_names, traced(steps, features), strict=True))
        return [
            replace(made[c.name], is_double=True)
            if c.kind.is_ordered
            else made[c.name].coded(c.codes, len(c.codes))
            for c in model.inputs
        ]

    known = getattr((steps or [last])[0], "feature_names_in_", None)
    all_names = input_names(width_of((steps or [last])[0]), known if names is None else names)
    inputs = Inputs.of(
        all_names, follow, model.schema.classes, target or model.schema.target.name, data, known is not None
    )
    bounds = [
        *dict.fromkeys(
            b
            for rule in model.all_rules
            for tests in rule.alternatives
            for t in tests
            for b in _bounds(t, model)
        )
    ]
    splits = restate(_stumps(bounds, model), inputs.features, inputs.columns)
    schema = replace(inputs.schema, scores=model.schema.scores)
    restated = {
        bound: passing(splits[3 * place], 3 * place + 1 + _passes_right(bound), schema)
        for place, bound in enumerate(bounds)
    }

    def on_columns(rule: Rule) -> Rule:
        found: list[Alternative] = []
        for tests in rule.alternatives:
            alternatives: list[Alternative] = [
                tuple(test for test in tests if model.schema[test.column].is_score)
            ]
            for bound in (bound for test in tests for bound in _bounds(test, model)):
                alternatives = narrowed(alternatives, restated[bound]) if restated[bound] else []
            found += alternatives
        return replace(rule, alternatives=tuple(found) or (_never(schema),))

    training = model.training and replace(model.training, importances={})
    return replace(model.with_rules(on_columns), schema=schema, training=training), inputs


def _bounds(test: Condition, model: RuleModel) -> list[Condition]:
    if model.schema[test.column].is_score:
        return []
    if isinstance(test, Members) or test.no_value or not (test.has_low and test.has_high):
        return [test]
    return [replace(test, high=math.inf, high_closed=True), replace(test, low=-math.inf, low_closed=True)]


def _passes_right(test: Condition) -> bool:
    return isinstance(test, Interval) and test.has_low


def _stumps(bounds: Sequence[Condition], model: RuleModel) -> Nodes:
    """For each bound, a split and its two leaves."""
    places = {column.name: place for place, column in enumerate(model.inputs)}
    tests, codes = np.zeros((3, 3 * len(bounds))), {}
    for place, test in enumerate(bounds):
        cut = test.cuts[not _passes_right(test)] if isinstance(test, Interval) else 0.0
        tests[:, 3 * place] = places[test.column], cut, test.missing != _passes_right(test)
        if isinstance(test, Members):
            column = model.inputs[places[test.column]]
            codes[3 * place] = [code for label, code in column.codes.items() if test.holds(label)]
            codes[3 * place] += [len(column.codes)] * test.negated
    nodes = np.arange(3 * len(bounds))
    left = np.where(nodes % 3, -1, nodes + 1)
    return Nodes(left, nodes + 2, tests[0].astype(np.int64), tests[1], tests[2] > 0, tests[1], codes)


def _never(schema: Schema) -> Alternative:
    column = schema.columns[0]
    return (
        Interval.nothing(column.name, missing=False)
        if column.kind.is_ordered
        else Members(column.name, frozenset()),
    )
