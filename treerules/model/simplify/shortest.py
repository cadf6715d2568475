"""Choosing the shortest of several equivalent lists, and proving it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from treerules.model.core import RuleModel
from treerules.model.regions.bitsets import below
from treerules.model.regions.changes import differing_row
from treerules.model.regions.decisions import Decisions, Entry, entries
from treerules.model.regions.space import Space
from treerules.model.simplify.lineage import successor
from treerules.model.simplify.ordering import Ordering
from treerules.model.simplify.trimming import trimmed

# Overlapping rules can fall into very many cells. Past this many more than rules, they keep their order.
_MAX_EXTRA_CELLS = 1_000
# Past this many cells, only the most promising order is worked out in full.
_FEW_CELLS = 200


def simplify(model: RuleModel) -> RuleModel:
    """An ordered list that gives every possible row the same outcome, with as few conditions as was found.

    A new rule has the summed counts of the old rules whose rows it decides. If it decides only some of an old
    rule's rows, it has no counts, and so no probabilities, until it is recounted. A model that cannot be
    shortened is returned as it is.
    """
    model.require_complete()
    space = Space((model.schema, model.rules))
    old = entries(space, model.rules)
    lists = list(_candidates(space, old, is_tree=model.tree is not None))
    sizes = [sum(space.size(entry.box) for entry in candidate) for candidate in lists]
    shortest = [candidate for candidate, size in zip(lists, sizes, strict=True) if size == min(sizes)]
    best = min(
        (successor(model, space, old, candidate) for candidate in shortest),
        key=lambda result: (sum(rule.counts is None for rule in result.rules), len(result.rules)),
    )
    if (best.n_conditions, len(best.rules)) >= (model.n_conditions, len(model.rules)):
        return model
    if (row := differing_row(model, best)) is not None:
        raise AssertionError(f"Simplifying changed the outcome of {row}")
    return best


def _candidates(space: Space, old: Sequence[Entry], *, is_tree: bool) -> Iterator[list[Entry]]:
    limit = len(old) + _MAX_EXTRA_CELLS
    cells = list(islice(_cells(space, old), limit + 1))
    overlapping = len(cells) > len(old)
    if not is_tree and (overlapping or len(cells) <= _FEW_CELLS):
        # The list's own order comes first, so that it wins a tie. The last entry reached becomes `ELSE`.
        decisions = Decisions(space, old)
        reached = next(p for p in reversed(range(len(old))) if decisions.reaches(p, old[p].box))
        yield trimmed(space, [*old[:reached], replace(old[reached], box={})])
    if len(cells) <= limit:
        for candidate in islice(Ordering(space, cells).lists(), None if len(cells) <= _FEW_CELLS else 1):
            yield trimmed(space, candidate)


def _cells(space: Space, old: Sequence[Entry]) -> Iterator[Entry]:
    """What each entry decides, as boxes that do not overlap."""
    decisions = Decisions(space, old)
    for position, entry in enumerate(old):
        for piece in decisions.remainder(entry.box, below(position)):
            yield from (replace(entry, box=part) for part in space.parts(piece))
