"""The shape of the JSON model file: one class for each kind of object. A field at its default is left out."""

from typing import Literal

from msgspec import Struct, field

from treerules.model.record import Spread, Training
from treerules.model.schema import Column, Label, Link, Outcome, ScoreOutcome
from treerules.model.scorecard import Odds

# A number; a date or timestamp in ISO 8601; a time as rules write it; or one of `NOT_FINITE`.
Bound = float | str
# Strict JSON has no token for these, so they are written as text.
NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}


class _Stored(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class StoredNode(_Stored, frozen=True):
    """A leaf, or a test of one column. `missing` and `route` give positions in `children`."""

    id: int
    outcome: Outcome
    counts: tuple[float, ...]
    column: str | None = None
    threshold: Bound | None = None
    route: tuple[int, ...] = ()
    missing: int | None = None
    children: tuple[int, ...] = ()


class StoredCondition(_Stored, frozen=True):
    """Bounds on an ordered column, or one list of categories. With `one_of` empty, no value passes."""

    column: str
    missing: bool
    above: Bound | None = None
    at_least: Bound | None = None
    below: Bound | None = None
    at_most: Bound | None = None
    one_of: tuple[Label, ...] | None = None
    none_of: tuple[Label, ...] | None = None


class StoredRule(_Stored, frozen=True):
    number: int
    alternatives: tuple[tuple[StoredCondition, ...], ...]
    outcome: Outcome | ScoreOutcome
    counts: tuple[float, ...] | None = None
    note: str = ""
    reason: str = ""


class StoredTree(_Stored, frozen=True):
    """A tree of an ensemble. Its nodes are in breadth-first order, and each test has two children.

    Attributes:
        column: For each node, the position of the column that it tests, or -1 at a leaf.
        thresholds: For each test of a number.
        missing: For each test, the child that a missing value takes.
        routes: For each test of categories in turn, the child of each category and then of one never seen.
        points: For each leaf.
    """

    column: tuple[int, ...]
    missing: tuple[Literal[0, 1], ...]
    points: tuple[int, ...]
    thresholds: tuple[float, ...] = ()
    routes: tuple[Literal[0, 1], ...] = ()


class StoredScore(_Stored, frozen=True):
    """The outcome of each term is its points."""

    name: str
    start: int
    terms: tuple[StoredRule, ...]
    higher_is_worse: bool = True
    odds: Odds | None = None
    spread: Spread | None = None
    over: float = 1.0
    trees: tuple[StoredTree, ...] = ()


class StoredModel(_Stored, frozen=True, kw_only=True):
    format: Literal["treerules"]
    version: int
    fingerprint: str
    checksum: str = ""
    edited_from: str | None = None
    note: str = ""
    target: Column
    columns: tuple[Column, ...]
    link: Link | None = None
    scores: tuple[StoredScore, ...] = ()
    tree: tuple[StoredNode, ...] = ()
    rules: tuple[StoredRule, ...] = ()
    stale_counts: dict[str, tuple[float, ...]] = field(default_factory=dict)
    training: Training | None = None
