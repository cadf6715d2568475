"""The model that every learner and reader makes, and that every exporter and review tool reads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from treerules.errors import TreerulesError
from treerules.model.conditions import Members
from treerules.model.digests import fingerprint
from treerules.model.record import Training
from treerules.model.regions.examples import row_text, uncovered_row
from treerules.model.rule import Rule
from treerules.model.schema import (
    Column,
    Floats,
    Ints,
    Kind,
    Label,
    Link,
    Outcome,
    Schema,
    ScoreOutcome,
    value_text,
)
from treerules.model.scorecard import Scorecard
from treerules.model.tree import Tree

_DTYPES = {Kind.NUMBER: np.float64, Kind.INTEGER: np.int64, Kind.BOOLEAN: np.bool_, Kind.TEXT: object}


@dataclass(frozen=True, eq=False, repr=False)
class RuleModel:
    """A schema, with a tree or an ordered list of rules in which the first match decides.

    A rule's position is its index in `rules`; `numbers`, `outcomes` and `probabilities` are indexed alike.

    Attributes:
        logic: The tree, or the deciding rules with `ELSE` last if there is one.
        stale_counts: By rule number, counts that were made before the rules were edited. The rules
            themselves then have none, so that nothing can pass these off as current.
        note: A reviewer's remark on the whole model.
        edited_from: If people edited the logic, the fingerprint that it first had.
        doubts: Where an older file that it was read from can be meant in two ways.
        scorecards: The scores that are worked out before a list decides, in the order of `schema.scores`.
        link: Set for an ensemble, whose rules are only a way to pick its outcome, and are shown to nobody.
    """

    schema: Schema
    logic: Tree | tuple[Rule, ...]
    training: Training | None = None
    stale_counts: Mapping[int, tuple[float, ...]] = field(default_factory=dict)
    note: str = ""
    edited_from: str | None = None
    doubts: tuple[str, ...] = ()
    scorecards: tuple[Scorecard, ...] = ()
    link: Link | None = None

    @property
    def tree(self) -> Tree | None:
        return self.logic if isinstance(self.logic, Tree) else None

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The deciding rules in order, ending with `ELSE` if there is one."""
        return self.logic.rules(self.schema) if isinstance(self.logic, Tree) else self.logic

    @cached_property
    def terms(self) -> tuple[Rule, ...]:
        """The rules that add to a score."""
        return tuple(term for card in self.scorecards for term in card.terms)

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        """The terms, and then the deciding rules."""
        return self.terms + self.rules

    @cached_property
    def calibrated(self) -> Scorecard | None:
        """The score whose odds give the probabilities. There is at most one."""
        return next((card for card in self.scorecards if card.odds), None)

    @property
    def has_curve(self) -> bool:
        """Whether probabilities come from the scores, and not from the deciding rule's counts."""
        return bool(self.calibrated or self.link)

    @property
    def picks_largest(self) -> bool:
        """Whether each class has a score and a rule, and the first of the largest scores decides."""
        return bool(self.link) and len(self.scorecards) > 1

    @cached_property
    def trees(self) -> tuple[Tree, ...]:
        """Those of an ensemble."""
        return tuple(tree for card in self.scorecards for tree in card.trees)

    def require_rules(self, what: str) -> None:
        """Refuse an ensemble, which has no rules for `what` to work on."""
        if self.link:
            raise TreerulesError(
                f"{what} needs rules, and this model is an ensemble of {len(self.trees):,} trees. "
                "Get short rules from it first: treerules extract MODEL DATA -o short.rules"
            )

    @property
    def leading(self) -> Scorecard | None:
        """The score that ranks rows: the one with odds, or else the first."""
        return self.calibrated or next(iter(self.scorecards), None)

    @cached_property
    def score_outcomes(self) -> dict[int, ScoreOutcome]:
        """By position, the outcomes that are scores. They are NaN in `outcomes`."""
        outcomes = enumerate(rule.outcome for rule in self.rules) if self.scorecards else ()
        return {position: outcome for position, outcome in outcomes if isinstance(outcome, ScoreOutcome)}

    @property
    def has_else(self) -> bool:
        return self.tree is not None or self.rules[-1].is_else

    @cached_property
    def n_rules(self) -> int:
        """How many rules there are, with terms, counting `ELSE` only where a row can reach it."""
        if self.tree:
            return self.tree.n_leaves
        if self.link:
            return sum(tree.n_leaves for tree in self.trees)
        return len(self.all_rules) - (self.has_else and self._uncovered is None)

    @property
    def n_conditions(self) -> int:
        """How many a reader meets; in an ensemble, how many splits there are."""
        if self.link:
            return self.n_rules - len(self.trees)
        return sum(rule.n_conditions for rule in self.all_rules)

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
        if self.tree or self.link:
            tested = np.concatenate(
                [[-1], *(tree.column for tree in ([self.tree] if self.tree else self.trees))]
            )
            used = np.unique(tested)[1:]
            return tuple(self.schema.columns[position] for position in used)
        named: dict[str, set[Label]] = {}
        for rule in self.all_rules:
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
        constants = [
            np.nan if isinstance(rule.outcome, ScoreOutcome) else rule.outcome for rule in self.rules
        ]
        return np.array([*map(value_text, constants)] if self.outcome_kind is Kind.TEXT else constants, dtype)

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
        """Twelve hex digits that change with any answer or rule number, and not with counts or notes."""
        return fingerprint(self.schema, self.inputs, self.rules, self.scorecards)

    def with_rules(self, change: Callable[[Rule], Rule]) -> "RuleModel":
        """A list in which `change` has been applied to every rule, terms included."""
        cards = (replace(card, terms=tuple(map(change, card.terms))) for card in self.scorecards)
        return replace(self, logic=tuple(map(change, self.rules)), scorecards=tuple(cards))

    def with_only(self, rule: Rule) -> "RuleModel":
        """A list of one rule or term, which tests no score, on the same columns."""
        return RuleModel(replace(self.schema, scores=()), (rule,))

    def with_counts(self, counts: Floats) -> "RuleModel":
        """The same rules as a list, with one row of new `counts` each."""
        rows = counts.tolist()
        rules = tuple(replace(rule, counts=tuple(row)) for rule, row in zip(self.rules, rows, strict=True))
        return replace(self, logic=rules, stale_counts={})


def _label_kind(label: Outcome | ScoreOutcome) -> Kind:
    if isinstance(label, bool):
        return Kind.BOOLEAN
    return Kind.INTEGER if isinstance(label, int) else Kind.TEXT
