"""The search for terms. Each round gathers candidates, chooses among them, and fits the coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treerules.learn.points.kernels import best_splits, match_terms, row_sums
from treerules.learn.points.selection import Budget, Pool, Selection, believable
from treerules.learn.points.targets import Target
from treerules.learn.points.terms import BARRED, MAX_TESTS, Term, Terms, as_arrays
from treerules.learn.rules.bitset_index import NO_BIN, rows_up_to
from treerules.learn.tree.lists import Words
from treerules.model.schema import Floats, Ints
from treerules.parallel import in_parts

# The price of a condition falls by this factor in each round, and then stays for up to this many more.
_COOLING, _N_LAST_ROUNDS, _MAX_ROUNDS = 2.5, 3, 40
# What each round tries: paths of the forest as terms and as parents, and the best splits of all parents.
_N_PATHS, _N_PARENT_PATHS, _N_SPLITS = 100, 12, 60
# A condition must also save this share of the loss that is left, which is what stops a large table.
_LEAST_SHARE = 0.001


@dataclass(frozen=True, eq=False)
class Fit:
    """Terms, of which the first is empty, with their coefficients and each row's sum of those."""

    terms: list[Term]
    coefficients: Floats
    sums: Floats

    @property
    def n_conditions(self) -> int:
        return sum(map(len, self.terms))


class _Layout:
    """The rows in order of their curvature, so that one weight serves all the rows of a word."""

    def __init__(self, bins: Ints, amounts: Floats, usable: Words) -> None:
        order, n_words = np.argsort(amounts[:, 1].astype(np.float32), kind="stable"), -(-len(bins) // 64)
        self.bins = np.full((64 * n_words, bins.shape[1]), NO_BIN, np.uint8)
        self.amounts = np.zeros((64 * n_words, 3))
        self.bins[: len(bins)], self.amounts[: len(bins)] = bins.take(order, 0), amounts.take(order, 0)
        sizes = np.minimum(len(bins) - 64 * np.arange(n_words), 64)
        self.curvature = self.amounts[:, 1].reshape(-1, 64).sum(axis=1) / sizes
        self._up_to, self._usable = rows_up_to(self.bins), usable

    def bits(self, terms: Sequence[Term]) -> Words:
        return match_terms(*as_arrays(terms), self._up_to, self._usable)


class Search:
    """Works on rows as `bins`, of shape (rows, columns).

    Args:
        support: How many observations each row is. A term matches at least `least`, and leaves as many out.
        paths: Terms that trees found.
    """

    def __init__(self, bins: Ints, support: Floats, least: float, terms: Terms, paths: list[Term]) -> None:
        self.bins, self._support, self._least = np.ascontiguousarray(bins), support, max(least, 1e-9)
        self._terms, self._paths, self._usable = terms, paths, np.array(terms.usable, np.uint64)
        self._as_given = _Layout(self.bins, np.zeros((len(bins), 3)), self._usable)

    def run(self, target: Target, budget: Budget, cost: float) -> Fit:
        """The best terms that were found. `cost` scales every price."""
        start = np.array([target.constant()])
        fit, price, n_left = Fit([()], start, np.repeat(start, len(self.bins))), np.inf, _N_LAST_ROUNDS
        for turn in range(
            _MAX_ROUNDS * (min(budget.max_terms, budget.max_conditions, len(self._usable)) > 0)
        ):
            terms, pool = self._pool(target, fit, turn, cost * budget.price)
            selection = Selection(pool, fit.coefficients)
            floor = max(cost * max(budget.price, _LEAST_SHARE * float(target.losses(fit.sums).sum())), 1e-6)
            is_full = fit.n_conditions >= budget.max_conditions or len(fit.terms) > budget.max_terms
            price = max(price if is_full else min(price, selection.best_gain()) / _COOLING, floor)
            moved = selection.improve(replace(budget, price=price), 2 * len(fit.terms) + 20)
            fit = self._fitted(target, [terms[place] for place in selection.chosen], selection.coefficients)
            if (is_full or price <= 1.3 * floor) and not (moved and (n_left := n_left - 1)):
                break
        return fit

    def _fitted(self, target: Target, terms: list[Term], start: Floats) -> Fit:
        bits = self._as_given.bits(terms).view(np.uint8)
        design = np.unpackbits(bits, axis=1, count=len(self.bins), bitorder="little").astype(np.float64)
        kept, coefficients = believable(design, self._terms.signs(terms), target, start)
        return Fit([terms[place] for place in kept], coefficients, coefficients @ design[kept])

    def _pool(self, target: Target, fit: Fit, turn: int, price: float) -> tuple[list[Term], Pool]:
        """The terms of `fit`, and then those to try. `price` is what chance could gain by a condition."""
        layout = _Layout(self.bins, np.column_stack([*target.slopes(fit.sums), self._support]), self._usable)
        terms = [*dict.fromkeys([*fit.terms, *self._candidates(fit, layout, turn)])]
        bits, sums = layout.bits(terms), np.empty((len(terms), 2))
        in_parts(lambda a, b: row_sums(bits[a:b], layout.amounts, sums[a:b]), len(terms), 16 * bits.size)
        gradient, support = sums.T
        signs, sizes = self._terms.signs(terms), np.array([*map(len, terms)])
        is_allowed = (np.minimum(support, support[0] - support) >= self._least) & (signs != BARRED)
        # One condition says the same as its opposite, so it is written for the fewer rows.
        is_allowed &= (sizes > 1) | (2 * support <= support[0])
        surcharges = price * self._terms.surcharges(terms)
        return terms, Pool(bits, layout.curvature, gradient, sizes, surcharges, signs, is_allowed, target)

    def _candidates(self, fit: Fit, layout: _Layout, turn: int) -> list[Term]:
        build = self._terms
        paths = self._paths[: _N_PATHS // 2] + self._paths[_N_PATHS // 2 + turn % 8 :: 8][: _N_PATHS // 2]
        short = [path for path in self._paths if len(path) < MAX_TESTS][turn % 4 :: 4][:_N_PARENT_PATHS]
        parents = [
            *dict.fromkeys([(), *(parent for term in fit.terms for parent in build.parents(term)), *short])
        ]
        bits, ordered = layout.bits(parents), np.array(build.ordered)
        gains, masks = (
            np.empty((len(parents), len(ordered))),
            np.empty((len(parents), len(ordered)), np.uint64),
        )

        def split(start: int, stop: int) -> None:
            part = slice(start, stop)
            best_splits(
                bits[part], layout.bins, layout.amounts, ordered, self._least, gains[part], masks[part]
            )

        in_parts(split, len(parents), 16 * bits.size * len(ordered))
        gains[0] = np.inf
        found = [*parents, *paths, *(other for term in fit.terms for other in build.neighbours(term))]
        for cell in np.argsort(-gains.ravel(), kind="stable")[
            : len(ordered) + _N_SPLITS + 2 * len(fit.terms)
        ].tolist():
            parent, column = divmod(cell, len(ordered))
            if mask := int(masks[parent, column]):
                for test in ((column, mask), build.opposite((column, mask))):
                    found += [build.joined(parents[parent], test), build.joined((), test)]
        found += [(build.opposite(term[0]),) for term in dict.fromkeys(found) if len(term) == 1]
        return [term for term in found if len(term) <= MAX_TESTS]
