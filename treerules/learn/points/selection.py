"""Choosing terms from a pool, by adding, dropping and swapping them under a quadratic loss."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from treerules.learn.points.kernels import overlaps
from treerules.learn.points.targets import Target
from treerules.learn.tree.lists import Words
from treerules.model.schema import Flags, Floats, Ints

# Two terms are near-copies from this correlation of their rows on, or from this Jaccard index.
_ALIKE = 0.7
# How many of the best moves are tried before none is taken to be allowed.
_N_TRIED = 30


@dataclass(frozen=True)
class Budget:
    """What a condition must gain, and how many conditions and terms there may be."""

    price: float
    max_conditions: int
    max_terms: int


@dataclass(frozen=True, eq=False)
class Pool:
    """Terms to choose from. The first is the start of the score, which every row gets.

    Attributes:
        curvature: By word, that of each of its rows.
        gradient: For each term, at the coefficients that the first ones have now.
        surcharges: What each term must gain beyond the price of its conditions.
        signs: The sign that each term's coefficient must have, or 0.
    """

    bits: Words
    curvature: Floats
    gradient: Floats
    sizes: Ints
    surcharges: Floats
    signs: Ints
    is_allowed: Flags
    target: Target

    @cached_property
    def ridge(self) -> Floats:
        return self.target.ridges(len(self.sizes))


def believable(design: Floats, signs: Ints, target: Target, start: Floats) -> tuple[list[int], Floats]:
    """The rows of `design` to keep, and their exact coefficients. Those that clash go, the weakest first."""
    kept, shared = [*range(len(design))], design @ design.T
    while True:
        start = target.fitted(design[kept] if len(kept) < len(design) else design, start)
        if not (wrong := _clashes(shared[np.ix_(kept, kept)], start, signs[kept], target)).any():
            return kept, start
        weakest = int(np.argmin(np.where(wrong, np.abs(start) * design[kept].std(axis=1), np.inf)))
        kept, start = kept[:weakest] + kept[weakest + 1 :], np.delete(start, weakest)


def _clashes(shared: Floats, coefficients: Floats, signs: Ints, target: Target) -> Flags:
    """The terms that have the wrong sign for a constraint, or that repeat or undo another term.

    `shared` has the number of rows in each pair of terms. The first is the start.
    """
    shares, own = shared[1:, 1:] / shared[0, 0], shared[0, 1:] / shared[0, 0]
    spread, signed = np.sqrt(own * (1 - own)), np.outer(coefficients[1:], coefficients[1:])
    covariance = shares - np.outer(own, own)
    undoes = np.sign(signed) * covariance < -_ALIKE * np.outer(spread, spread)
    undoes |= (signed < 0) & (shares > _ALIKE * (own + own[:, None] - shares))
    repeats = np.abs(covariance) > target.max_likeness * np.outer(spread, spread)
    np.fill_diagonal(repeats, False)
    wrong: Flags = np.append(False, (undoes | repeats).any(axis=1)) | (coefficients * signs < 0)
    return wrong


class Selection:
    """Every move is judged with all coefficients fitted again, so a term gains only by what is new in it.

    Attributes:
        chosen: Places in the pool, beginning with 0.
    """

    def __init__(self, pool: Pool, coefficients: Floats) -> None:
        self._pool, self.chosen, self.coefficients = pool, [*range(len(coefficients))], coefficients
        self._rows: dict[int, tuple[Floats, Floats]] = {}
        self._diagonal = self._overlaps(0)[0] + pool.ridge
        self._linear = pool.gradient + coefficients @ self._products(self.chosen)[0]

    def _overlaps(self, term: int) -> tuple[Floats, Floats]:
        """The curvature and the number of the rows that a term shares with each other one."""
        if term not in self._rows:
            bits, weights = self._pool.bits, self._pool.curvature
            self._rows[term] = (
                overlaps(bits[term], bits, weights),
                overlaps(bits[term], bits, np.ones(len(weights))),
            )
        return self._rows[term]

    def _products(self, terms: list[int]) -> tuple[Floats, Floats]:
        """The curvature that these terms share with all, and the inverse of the Hessian among them."""
        products = np.array([self._overlaps(term)[0] for term in terms])
        return products, np.linalg.inv(products[:, terms] + np.diag(self._pool.ridge[terms]))

    def improve(self, budget: Budget, n_moves: int) -> bool:
        """Make the best move, up to this many times. Return whether any was made."""
        return sum(1 for _ in takewhile(lambda _: self._move(budget), range(n_moves))) > 0

    def best_gain(self) -> float:
        """What the best term to add would gain for each of its conditions."""
        return float(np.max(self._gains()[0, 1:] / self._pool.sizes[1:], initial=0))

    def _gains(self) -> Floats:
        """Row 0 adds each term, and each other row swaps it for a chosen one. Column 0 only drops that."""
        pool, chosen = self._pool, self.chosen
        products, inverse = self._products(chosen)
        coefficients, own = inverse @ self._linear[chosen], np.diag(inverse)[:, None]
        projections = inverse @ products
        residual = self._linear - coefficients @ products
        variance = np.maximum(self._diagonal - np.einsum("ij,ij->j", products, projections), 1e-9)
        projections[0] = 0
        residuals = residual + projections * (coefficients[:, None] / own)
        gains: Floats = residuals**2 / (2 * (variance + projections**2 / own))
        gains[(residuals * pool.signs < 0) | ~pool.is_allowed] = -np.inf
        gains[:, chosen] = -np.inf
        gains[1:, 0] = 0
        gains[1:] -= coefficients[1:, None] ** 2 / (2 * own[1:])
        gains -= pool.surcharges - pool.surcharges[chosen][:, None]
        return gains

    def _move(self, budget: Budget) -> bool:
        pool, chosen, gains = self._pool, self.chosen, self._gains()
        growth = pool.sizes - pool.sizes[chosen][:, None]
        gains -= budget.price * growth
        gains[growth > budget.max_conditions - pool.sizes[chosen].sum()] = -np.inf
        if len(chosen) > budget.max_terms:
            gains[0] = -np.inf
        for _ in range(_N_TRIED):
            out, into = divmod(int(gains.argmax()), gains.shape[1])
            if gains[out, into] <= 0.02 * budget.price + 1e-9:
                return False
            if self._take(
                [term for place, term in enumerate(chosen) if place != out or not out] + [into] * bool(into)
            ):
                return True
            gains[out, into] = -np.inf
        return False

    def _take(self, terms: list[int]) -> bool:
        coefficients = self._products(terms)[1] @ self._linear[terms]
        shared = np.array([self._overlaps(term)[1][terms] for term in terms])
        if _clashes(shared, coefficients, self._pool.signs[terms], self._pool.target).any():
            return False
        self.chosen, self.coefficients = terms, coefficients
        return True
