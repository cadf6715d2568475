"""Logic as canonical text, and digests of that. Stored models hold these, so they are part of the format."""

import hashlib
import json
from collections.abc import Iterable, Sequence

import numpy as np

from treerules.model.conditions import Condition, Interval
from treerules.model.rule import Rule
from treerules.model.schema import Column, Schema, value_text
from treerules.model.scorecard import Scorecard
from treerules.model.tree import Tree


def fingerprint(
    schema: Schema, inputs: Iterable[Column], rules: Sequence[Rule], cards: Sequence[Scorecard]
) -> str:
    """The digest of a whole model."""
    texts: dict[Condition, str] = {}

    def line(rule: Rule) -> str:
        outcome = json.dumps([isinstance(rule.outcome, str), value_text(rule.outcome)])
        return f"{rule.number}:{_tests(rule, texts)}:{outcome}"

    lines = [
        json.dumps([schema.target.name, _columns(inputs), *schema.target.reading.items()]),
        *map(line, rules),
    ]
    for card in sorted(cards, key=lambda card: card.name):
        lines += [json.dumps([card.name, card.start]), *sorted(map(line, card.terms))]
        lines += [f"{card.over!r}:{_tree(tree, schema)}" for tree in card.trees]
    return _digest(lines)


def term_key(term: Rule, schema: Schema) -> str:
    """A text that two terms share only if they match the same rows."""
    return json.dumps([_tests(term, {}), _columns(schema[name] for name in term.columns)])


def score_digest(card: Scorecard, schema: Schema) -> str:
    """A digest that two scores share only if they give every row the same value."""
    return _digest([str(card.start), *sorted(f"{term_key(t, schema)}:{t.outcome}" for t in card.terms)])


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]


def _tree(tree: Tree, schema: Schema) -> str:
    used, places = np.unique(tree.column, return_inverse=True)
    columns = [(schema.columns[at].name, schema.columns[at].categories) for at in used.tolist() if at >= 0]
    numbers = (places, np.nan_to_num(tree.threshold), tree.missing, tree.outcome, tree.routes)
    return json.dumps(columns) + hashlib.sha256(np.concatenate(numbers).astype("<f8").tobytes()).hexdigest()


def _columns(columns: Iterable[Column]) -> list[list[object]]:
    return sorted(
        [
            column.name,
            column.kind,
            sorted(map(value_text, column.missing_codes)),
            *filter(None, [column.cleaning, column.reading]),
        ]
        for column in columns
    )


def _tests(rule: Rule, texts: dict[Condition, str]) -> str:
    return ";".join(
        sorted(
            ",".join(sorted(texts.get(test) or texts.setdefault(test, _canonical(test)) for test in tests))
            for tests in rule.alternatives
        )
    )


def _canonical(condition: Condition) -> str:
    test: list[object]
    if condition.no_value:
        test = []
    elif isinstance(condition, Interval):
        test = [value_text(float(condition.low)), condition.low_closed]
        test += [value_text(float(condition.high)), condition.high_closed]
    else:
        test = [sorted(map(value_text, condition.values)), condition.negated]
    return json.dumps([condition.column, condition.missing, *test])
