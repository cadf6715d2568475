"""A model as the versioned JSON file, whose shape `model.stored` gives."""

import json
import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any

import msgspec
import numpy as np

from treerules.export.checksums import BLANK, JSON
from treerules.model.conditions import Condition, Members
from treerules.model.core import RuleModel
from treerules.model.notation import FORMAT_VERSION
from treerules.model.rule import Rule
from treerules.model.schema import Column, Schema, value_text
from treerules.model.scorecard import Scorecard
from treerules.model.stored import (
    NOT_FINITE,
    Bound,
    StoredCondition,
    StoredModel,
    StoredNode,
    StoredRule,
    StoredScore,
    StoredTree,
)
from treerules.model.tree import Tree

_one_line = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def to_json(model: RuleModel) -> str:
    """Strict JSON, with one line for each column, node or rule."""
    schema, tree = model.schema, model.tree
    stored = StoredModel(
        format="treerules",
        version=FORMAT_VERSION,
        fingerprint=model.fingerprint,
        checksum=BLANK,
        edited_from=model.edited_from,
        note=model.note,
        target=schema.target,
        columns=schema.columns,
        link=model.link,
        scores=tuple((_sum if model.link else _score)(card, schema) for card in model.scorecards),
        tree=tuple(_node(tree, node, schema) for node in range(tree.n_nodes)) if tree else (),
        rules=() if tree or model.link else tuple(_rule(rule, schema) for rule in model.rules),
        stale_counts={str(number): counts for number, counts in model.stale_counts.items()},
        training=model.training,
    )
    # A score's terms lie two levels deeper than rules do.
    entries = [
        f"  {_one_line(key)}: {_laid_out(value, 3 if key == 'scores' else 1, '  ')}"
        for key, value in _plain(stored).items()
    ]
    return JSON.applied_to_text("{\n" + ",\n".join(entries) + "\n}\n")


def _laid_out(value: object, levels: int, indent: str) -> str:
    """JSON in which the first `levels` of lists and objects have one item to a line."""
    if not (levels and value and isinstance(value, list | dict)):
        return _one_line(value)
    inner = indent + "  "
    if isinstance(value, list):
        start, end, items = "[", "]", [_laid_out(item, levels - 1, inner) for item in value]
    else:
        start, end = "{", "}"
        items = [f"{_one_line(key)}: {_laid_out(item, levels - 1, inner)}" for key, item in value.items()]
    return f"{start}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{end}"


@cache
def _defaults(cls: Any) -> dict[str, object]:
    described: Any = msgspec.inspect.type_info(cls)
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in described.fields
    }


def _plain(value: Any) -> Any:
    """Dataclasses and their plain values, as what `json` can write."""
    if isinstance(value, float):
        return value if math.isfinite(value) else NOT_FINITE[str(value)]
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if is_dataclass(value) or isinstance(value, msgspec.Struct):
        cls: type = type(value)
        given = ((name, getattr(value, name), default) for name, default in _defaults(cls).items())
        return {name: _plain(item) for name, item, default in given if item != default}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return _plain(value.tolist()) if isinstance(value, np.generic | np.ndarray) else str(value)


def _bound(column: Column, number: float) -> Bound:
    return value_text(column.decode(number)) if column.kind.is_time and math.isfinite(number) else number


def _node(tree: Tree, node: int, schema: Schema) -> StoredNode:
    outcome, counts = tree.label(node, schema), tuple(tree.counts[node].tolist())
    if tree.column[node] < 0:
        return StoredNode(node, outcome, counts)
    column = schema.columns[tree.column[node]]
    threshold = _bound(column, float(tree.threshold[node])) if column.kind.is_ordered else None
    route = () if column.kind.is_ordered else tuple(tree.route(node, schema))
    children = tuple(tree.children(node))
    return StoredNode(node, outcome, counts, column.name, threshold, route, int(tree.missing[node]), children)


def _rule(rule: Rule, schema: Schema) -> StoredRule:
    alternatives = tuple(
        tuple(_condition(test, schema[test.column]) for test in tests) for tests in rule.alternatives
    )
    return StoredRule(rule.number, alternatives, rule.outcome, rule.counts, rule.note, rule.reason)


def _score(card: Scorecard, schema: Schema) -> StoredScore:
    terms = tuple(_rule(term, schema) for term in card.terms)
    return StoredScore(card.name, card.start, terms, card.higher_is_worse, card.odds, card.spread)


def _sum(card: Scorecard, schema: Schema) -> StoredScore:
    def flat(tree: Tree) -> StoredTree:
        is_test = tree.column >= 0
        points, thresholds = tree.outcome[~is_test], tree.threshold[is_test & (tree.route_start < 0)]
        parts = (tree.column, tree.missing[is_test], points.astype(np.int64), thresholds, tree.routes)
        return StoredTree(*(tuple(part.tolist()) for part in parts))

    return StoredScore(card.name, card.start, (), over=card.over, trees=tuple(map(flat, card.trees)))


def _condition(test: Condition, column: Column) -> StoredCondition:
    parts: dict[str, Any] = {}
    if isinstance(test, Members):
        parts["none_of" if test.negated else "one_of"] = tuple(sorted(test.values))
    elif test.no_value:
        parts["one_of"] = ()
    else:
        if test.has_low:
            parts["at_least" if test.low_closed else "above"] = _bound(column, test.low)
        if test.has_high:
            parts["at_most" if test.high_closed else "below"] = _bound(column, test.high)
    return StoredCondition(test.column, test.missing, **parts)
