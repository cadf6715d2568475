"""Choosing the shortest of several equivalent lists, and proving it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter

from treerules.errors import TreerulesError
from treerules.feedback import note
from treerules.model.core import RuleModel
from treerules.model.regions.bitsets import below
from treerules.model.regions.changes import differing_row
from treerules.model.regions.decisions import Decisions, Entry, entries
from treerules.model.regions.space import Space
from treerules.model.simplify.lineage import successor
from treerules.model.simplify.ordering import Ordering
from treerules.model.simplify.trimming import tidy, trimmed

MAX_RULES = 10_000
# Overlapping rules fall into cells. With more extra cells than this, each or in all, they keep their order.
_EXTRA_CELLS_EACH, _EXTRA_CELLS = 8, 1_000
# Past this many cells, only the most promising order is worked out in full.
_FEW_CELLS = 200


def simplify(model: RuleModel, *, keep_counts: bool = True) -> RuleModel:
    """An ordered list that gives every possible row the same outcome, with as few conditions as were found.

    A new rule has the summed counts of the old rules whose rows it decides, so rules that merge share one
    probability. A model that cannot be shortened is returned as it is. Terms are kept.

    Args:
        keep_counts: If False, a new rule may decide just some of an old rule's rows. That saves a few more
            conditions, but the rule then has no counts, and so no probabilities, until it is recounted.
    """
    model.require_rules("Simplifying")
    if sum(len(rule.alternatives) for rule in model.rules) > MAX_RULES + 1:
        raise TreerulesError(f"Simplifying takes at most {MAX_RULES:,} rules. Prune the model first.")
    model.require_complete()
    if not model.tree and any(rule.reason for rule in model.rules):
        note("The rules stay as they are: shorter ones would give their reasons to other rows.")
        return model
    space = Space((model.schema, model.rules))
    old = entries(space, model.rules)
    keep_counts = keep_counts and not _n_uncounted(model)
    results = [model]
    candidates = _candidates(model, space, old, keep_counts=keep_counts)
    sized = [(sum(space.size(entry.box) for entry in candidate), candidate) for candidate in candidates]
    for size, candidate in sorted(sized, key=itemgetter(0)):
        if size > min(sum(rule.n_conditions for rule in result.rules) for result in results):
            break
        result = successor(model, space, old, candidate)
        if not (keep_counts and _n_uncounted(result)):
            results.append(result)
    if keep_counts:
        results.append(tidy(model))
    best = min(results, key=lambda result: (result.n_conditions, _n_uncounted(result), len(result.rules)))
    if best is not model and (row := differing_row(model, best)) is not None:
        raise AssertionError(f"Simplifying changed the outcome of {row}")
    return best


def _n_uncounted(model: RuleModel) -> int:
    return sum(rule.counts is None for rule in model.rules)


def _candidates(
    model: RuleModel, space: Space, old: Sequence[Entry], *, keep_counts: bool
) -> Iterator[list[Entry]]:
    decisions = Decisions(space, old)
    limit = len(old) + min(_EXTRA_CELLS_EACH * len(old), _EXTRA_CELLS)
    cells = list(islice(_cells(decisions, old), limit + 1))
    few = len(cells) <= _FEW_CELLS
    if model.tree is None and (few or len(cells) > len(old)):
        # The list's own order comes first, so that it wins a tie. The last entry reached becomes `ELSE`.
        last = next(spot for spot in reversed(range(len(old))) if decisions.reaches(spot, old[spot].box))
        yield trimmed(space, [*old[:last], replace(old[last], box={})])
    if len(cells) > limit:
        return
    counted = sum(1 << spot for spot, cell in enumerate(cells) if model.rules[cell.rule].support)
    for keep_whole in (True, False) if few and counted and not keep_counts else (keep_counts,):
        ordering = Ordering(space, cells, counted, keep_whole=keep_whole)
        for candidate in islice(ordering.lists(), None if few else 1):
            yield candidate
            # Trimming a long list is all but sure to split some old rule's rows.
            if few or not keep_counts:
                yield trimmed(space, candidate)


def _cells(decisions: Decisions, old: Sequence[Entry]) -> Iterator[Entry]:
    """What each entry decides, as boxes that do not overlap."""
    for position, entry in enumerate(old):
        for piece in decisions.remainder(entry.box, below(position)):
            yield from (replace(entry, box=part) for part in decisions.space.parts(piece))
