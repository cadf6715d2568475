"""Terms as the search holds them, and those that are worth trying beside some others."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from treerules.learn.rules.bins import MAX_WIDTH, MISSING_BIT, ColumnBins
from treerules.learn.tree.lists import Words
from treerules.model.schema import Floats, Ints

# A column's place among those with bins, and the mask of the bins that pass.
Test = tuple[int, int]
# Sorted. An ordered column's masks have one bound each.
Term = tuple[Test, ...]

MAX_TESTS = 3
# Stands for the sign of a term that no sign would keep monotonic.
BARRED = 2
# What chance gains by each nat that it takes to name a subset, as a share of what it gains by a threshold.
_CHANCE_A_NAT = 0.33


class Terms:
    """Builds terms on some columns, each of which has a `direction` of 1, -1 or 0."""

    def __init__(self, binnings: Sequence[ColumnBins], direction: Ints) -> None:
        self.usable = [binning.usable for binning in binnings]
        self.ordered = [binning.column.kind.is_ordered for binning in binnings]
        self._direction, self._binnings = direction.tolist(), binnings
        self._surcharges: dict[Test, float] = {}

    def opposite(self, test: Test) -> Test:
        return test[0], self.usable[test[0]] & ~test[1]

    def joined(self, term: Term, test: Test) -> Term:
        """The term with one more test, which takes the place of any that it narrows."""
        column, mask = test[0], test[1] & self.usable[test[0]]
        if mask == self.usable[column]:
            return term
        kept = []
        for other in term:
            both = other[1] & mask
            if other[0] == column and not (self.ordered[column] and self._is_band(column, both)):
                mask = both
            else:
                kept.append(other)
        return tuple(sorted([*kept, (column, mask)]))

    def _is_band(self, column: int, mask: int) -> bool:
        present, top = mask & ~MISSING_BIT, (self.usable[column] & ~MISSING_BIT).bit_length()
        return bool(present) and not present & 1 and present.bit_length() < top

    def parents(self, term: Term) -> Iterator[Term]:
        """What may gain by one more test: the term and its parts, and the rows outside each test."""
        for size in range(1, MAX_TESTS):
            yield from combinations(term, size)
        yield from ((self.opposite(test),) for test in term)

    def neighbours(self, term: Term) -> Iterator[Term]:
        """The term with one test moved by a bin or two, or with missing values on its other side."""
        for place, (column, mask) in enumerate(term):
            usable, rest = self.usable[column], term[:place] + term[place + 1 :]
            flips = [MISSING_BIT & usable]
            if self.ordered[column]:
                lower = (mask if mask & 1 else usable & ~mask) & ~MISSING_BIT
                flips += [lower ^ moved for moved in (lower >> 1, lower >> 2, 2 * lower + 1, 4 * lower + 3)]
                flips[1:] = [flip & ~MISSING_BIT for flip in flips[1:]]
            elif usable.bit_count() <= 16:
                flips += [1 << bin for bin in range(usable.bit_count())]
            yield from (self.joined(rest, (column, mask ^ flip)) for flip in flips if flip)

    def signs(self, terms: Sequence[Term]) -> Ints:
        """The sign that each term's points must have: 0 for either, or `BARRED`."""
        return np.array([*map(self._sign, terms)]) if any(self._direction) else np.zeros(len(terms), int)

    def _sign(self, term: Term) -> int:
        signs = set()
        for column, mask in term:
            if mask & ~MISSING_BIT not in (0, self.usable[column] & ~MISSING_BIT):
                signs.add(self._direction[column] * (-1 if mask & 1 else 1))
        return BARRED if signs >= {1, -1} else sum(signs)

    def surcharges(self, terms: Sequence[Term]) -> Floats:
        """For each term, how many more conditions it is charged for than it has.

        The best subset of many categories gains far more by chance than the best threshold does.
        """
        for test in {test for term in terms for test in term} - self._surcharges.keys():
            groups = self._binnings[test[0]].groups
            n_all, n_in = len(groups), sum(test[1] >> bin & 1 for bin in groups.tolist())
            choices = math.lgamma(n_all + 1) - math.lgamma(n_in + 1) - math.lgamma(n_all - n_in + 1)
            self._surcharges[test] = max(_CHANCE_A_NAT * choices - 1, 0)
        return np.array([sum(map(self._surcharges.__getitem__, term)) for term in terms], np.float64)

    def of_paths(self, columns: Ints, masks: Words) -> list[Term]:
        """The short ones among the paths of trees, those that were drawn most first."""
        is_short = columns[:, MAX_TESTS] < 0
        both = np.hstack([columns[is_short, :MAX_TESTS].astype(np.uint64), masks[is_short, :MAX_TESTS]])
        counts: dict[Term, int] = {}
        for row, count in Counter(map(tuple, both.tolist())).items():
            term: Term = ()
            for column, mask in zip(row[:MAX_TESTS], row[MAX_TESTS:], strict=True):
                term = self.joined(term, (column, mask)) if column < len(self.usable) else term
            counts[term] = counts.get(term, 0) + count
        return sorted(counts, key=counts.__getitem__, reverse=True)


def as_arrays(terms: Sequence[Term]) -> tuple[Ints, Words]:
    """The columns and the masks of terms, as kernels take them."""
    columns, masks = np.full((len(terms), MAX_WIDTH), -1), np.zeros((len(terms), MAX_WIDTH), np.uint64)
    rows = [row for row, term in enumerate(terms) for _ in term]
    places = [place for term in terms for place in range(len(term))]
    columns[rows, places] = [column for term in terms for column, _ in term]
    masks[rows, places] = np.array([mask for term in terms for _, mask in term], np.uint64)
    return columns, masks
