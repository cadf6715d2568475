"""An ensemble as its own library holds it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treerules.errors import TreerulesError
from treerules.model.schema import Link
from treerules.read.scikit.features import Feature
from treerules.read.scikit.nodes import Nodes


@dataclass(frozen=True, eq=False)
class Source:
    """Scores that are each a start plus the leaves of some trees, divided by `over`.

    Attributes:
        scores: For each tree, the score that it adds to.
        reads: Gives the features that the trees test, from those that the library is given.
        classes: The labels; none for a number.
        names: Those of the library's inputs, if it knows any.
        is_single: Whether the library adds in 32-bit floats.
    """

    library: str
    trees: Sequence[Nodes]
    scores: Sequence[int]
    starts: Sequence[float]
    link: Link
    reads: Callable[[Sequence[Feature]], list[Feature]]
    n_inputs: int
    classes: Sequence[Any] = ()
    names: Sequence[str] | None = None
    over: float = 1.0
    is_single: bool = False


def refused(library: str, what: str, remedy: str) -> TreerulesError:
    """The error for what cannot be exact."""
    return TreerulesError(f"Cannot import {library} with {what} exactly. {remedy}")


def with_categories(
    features: Sequence[Feature], trees: Sequence[Nodes], labels: Mapping[int, Sequence[Any]]
) -> list[Feature]:
    """Features of which some hold categories: these `labels`, or else the codes themselves."""
    named: dict[int, set[int]] = {}
    for tree in trees:
        for node, codes in tree.codes.items():
            named.setdefault(int(tree.feature[node]), set()).update(codes)
    return [
        replace(feature.coded({label: code for code, label in enumerate(labels[place])}, -1), has_labels=True)
        if place in labels
        else feature.coded({code: code for code in sorted(named[place])}, -1)
        if place in named
        else feature
        for place, feature in enumerate(features)
    ]


def members(words: Sequence[int]) -> list[int]:
    """The places of the set bits in words of 32."""
    bits = np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little")
    places: list[int] = np.flatnonzero(bits).tolist()
    return places
