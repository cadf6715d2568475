"""The model that every learner and reader makes, and that every exporter and review tool reads."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from treerules.errors import TreerulesError
from treerules.model.conditions import Condition, Interval, Members
from treerules.model.record import Training
from treerules.model.regions.examples import row_text, uncovered_row
from treerules.model.rule import Rule
from treerules.model.schema import Column, Floats, Ints, Kind, Label, Outcome, Schema, value_text
from treerules.model.tree import Tree

_DTYPES = {Kind.NUMBER: np.float64, Kind.INTEGER: np.int64, Kind.BOOLEAN: np.bool_, Kind.TEXT: object}


@dataclass(frozen=True, eq=False, repr=False)
class RuleModel:
    """A schema, with a tree or an ordered list of rules in which the first match decides.

    A rule's position is its index in `rules`; `numbers`, `outcomes` and `probabilities` are indexed alike.

    Attributes:
        logic: The tree, or the rules with `ELSE` last if there is one.
        stale_counts: By rule number, counts that were made before the rules were edited. The rules
            themselves then have none, so that nothing can pass these off as current.
        note: A reviewer's remark on the whole model.
        edited_from: If people edited the logic, the fingerprint that it first had.
        doubts: Where an older file that it was read from can be meant in two ways.
    """

    schema: Schema
    logic: Tree | tuple[Rule, ...]
    training: Training | None = None
    stale_counts: Mapping[int, tuple[float, ...]] = field(default_factory=dict)
    note: str = ""
    edited_from: str | None = None
    doubts: tuple[str, ...] = ()

    @property
    def tree(self) -> Tree | None:
        return self.logic if isinstance(self.logic, Tree) else None

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The rules in order, ending with `ELSE` if there is one."""
        return self.logic.rules(self.schema) if isinstance(self.logic, Tree) else self.logic

    @property
    def has_else(self) -> bool:
        return self.tree is not None or self.rules[-1].is_else

    @cached_property
    def n_rules(self) -> int:
        """How many rules there are, counting `ELSE` only where a row can reach it."""
        if self.tree:
            return self.tree.n_leaves
        return len(self.rules) - (self.has_else and self._uncovered is None)

    @property
    def n_conditions(self) -> int:
        return sum(rule.n_conditions for rule in self.rules)

    @cached_property
    def _uncovered(self) -> Mapping[str, object] | None:
        return uncovered_row(self.schema, [rule for rule in self.rules if not rule.is_else])

    def require_complete(self) -> None:
        """Refuse a model that leaves some row without an answer."""
        if not self.has_else and self._uncovered is not None:
            raise TreerulesError(
                f"No rule decides a row such as: {row_text(self._uncovered)}. "
                f"Add a last line, ELSE {self.schema.target.name} = ..."
            )

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that the logic uses, in schema order, with any further categories that rules name."""
        if self.tree:
            used = np.unique(self.tree.column[self.tree.column >= 0])
            return tuple(self.schema.columns[position] for position in used)
        named: dict[str, set[Label]] = {}
        for rule in self.rules:
            for alternative in rule.alternatives:
                for condition in alternative:
                    values = named.setdefault(condition.column, set())
                    if isinstance(condition, Members):
                        values.update(condition.values)
        return tuple(
            replace(
                column, categories=(*column.categories, *sorted(named[column.name] - {*column.categories}))
            )
            for column in self.schema.columns
            if column.name in named
        )

    @cached_property
    def _nodes(self) -> Ints:
        """A tree's node for each position. `ELSE` is the root."""
        assert self.tree
        return np.append(self.tree.leaves, 0) if self.tree.n_nodes > 1 else self.tree.leaves

    @cached_property
    def numbers(self) -> Ints:
        if self.tree:
            return np.arange(1, len(self._nodes) + 1) % len(self._nodes)
        return np.array([rule.number for rule in self.rules], np.int64)

    @cached_property
    def outcome_kind(self) -> Kind:
        """The kind of a prediction. Outcomes of mixed types, such as 0, 1 and "refer", all become text."""
        if self.tree or self.schema.is_regression:
            return self.schema.target.kind
        kinds = {_label_kind(rule.outcome) for rule in self.rules}
        return kinds.pop() if len(kinds) == 1 else Kind.TEXT

    @cached_property
    def outcomes(self) -> NDArray[np.generic]:
        """What each rule predicts, as `outcome_kind`."""
        dtype = _DTYPES[self.outcome_kind]
        if self.tree:
            stored = self.tree.outcome[self._nodes]
            return (
                stored
                if self.schema.is_regression
                else np.array(self.schema.classes, dtype)[stored.astype(int)]
            )
        as_text = self.outcome_kind is Kind.TEXT
        return np.array([value_text(rule.outcome) if as_text else rule.outcome for rule in self.rules], dtype)

    @cached_property
    def counts(self) -> Floats:
        """Shape (rules, classes), or (rules, 1) in regression; NaN where a rule has no counts."""
        if self.tree:
            counts = self.tree.counts[self._nodes]
            counts[self.tree.n_leaves :] = 0
            return counts
        unknown = (np.nan,) * (1 if self.schema.is_regression else len(self.schema.classes))
        return np.array([rule.counts or unknown for rule in self.rules], np.float64)

    @cached_property
    def probabilities(self) -> Floats:
        """Each rule's observed class rates; NaN where it has no counts, or decided no row."""
        with np.errstate(invalid="ignore"):
            rates: Floats = self.counts / self.counts.sum(axis=1, keepdims=True)
        return rates

    @cached_property
    def fingerprint(self) -> str:
        """Twelve hex digits that change with any answer or rule number, and not with counts or notes.

        Stored models hold this value, so how it is computed is part of their format.
        """
        columns = sorted(
            [
                column.name,
                column.kind,
                sorted(map(value_text, column.missing_codes)),
                *filter(None, [column.cleaning, column.reading]),
            ]
            for column in self.inputs
        )
        texts: dict[Condition, str] = {}
        target = self.schema.target
        digest = hashlib.sha256(json.dumps([target.name, columns, *target.reading.items()]).encode())
        for rule in self.rules:
            alternatives = sorted(
                ",".join(
                    sorted(texts.get(test) or texts.setdefault(test, _canonical(test)) for test in tests)
                )
                for tests in rule.alternatives
            )
            outcome = json.dumps([isinstance(rule.outcome, str), value_text(rule.outcome)])
            digest.update(f"\n{rule.number}:{';'.join(alternatives)}:{outcome}".encode())
        return digest.hexdigest()[:12]

    def with_counts(self, counts: Floats) -> "RuleModel":
        """The same rules as a list, with one row of new `counts` each."""
        rows = counts.tolist()
        rules = tuple(replace(rule, counts=tuple(row)) for rule, row in zip(self.rules, rows, strict=True))
        return replace(self, logic=rules, stale_counts={})


def _label_kind(label: Outcome) -> Kind:
    if isinstance(label, bool):
        return Kind.BOOLEAN
    return Kind.INTEGER if isinstance(label, int) else Kind.TEXT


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
