"""Choosing a tree's size by the squared error of its rates or means on held-out rows.

That is a proper score: unlike a count of errors, it rewards a split whose two sides differ in risk but share
a majority. Each estimate is first shrunk toward its parent's. A split is then judged by whether it puts rows
in the right order, and not by how far a small leaf overshoots.
"""

from collections.abc import Callable, Sequence

import numpy as np

from treerules.learn.objective import Objective
from treerules.learn.prune.cost_complexity import Nesting
from treerules.model.record import CurvePoint
from treerules.model.schema import Flags, Floats, Ints
from treerules.model.tree import Tree

# A tree grown without some rows, and the tally of those rows.
Trial = tuple[Nesting, Floats]

# "Noise" is the share of the root's error that the best subtree leaves. The constants below were chosen on
# the benchmark tables, and checked on others.
# A parent's estimate counts as this many rows, and as this many more times the square of the noise.
_PARENT_ROWS, _NOISY_PARENT_ROWS = 3.0, 100.0
# A leaf must remove this share of the error that is left, and up to this much more on a noisy table.
_LEAF_PRICE, _NOISY_LEAF_PRICE = 2e-4, 1e-3
# A smaller subtree may give up this share of the gain, times the noise.
_TOLERANCE = 0.01
# The least sizes of a leaf that are tried, and the rise in error that one may cost, times the noise.
_LEAF_SIZES, _THICK_LEAF_COST = (30.0, 10.0, 3.0), 0.17
# A tree of pure noise gains up to about this many rows' worth of error.
_CHANCE_ROWS = 10.0
# A class is rare if it has under this share of the root's error.
_RARE_CLASS = 0.03
_MAX_CURVE_POINTS = 60
_ROOT_ALONE = np.finfo(float).max


def choose_subtree(main: Nesting, trials: Sequence[Trial]) -> tuple[Tree, tuple[CurvePoint, ...]]:
    """The subtree of `main` that is worth its leaves, and the validated score of each size."""
    objective, path = main.objective, main.path()
    alphas, n_leaves = path.ccp_alphas, path.n_leaves
    # Each subtree stands for a range of alphas, and is judged at that range's geometric middle.
    middles = np.append(np.sqrt(alphas[:-1] * alphas[1:]), _ROOT_ALONE)
    weight = sum(float(objective.weight(tally)[0]) for _, tally in trials)

    by_class = _squared_errors(trials, middles, _PARENT_ROWS)
    parent_rows = _PARENT_ROWS + _NOISY_PARENT_ROWS * _noise(by_class.sum(axis=1)) ** 2
    errors = _squared_errors(trials, middles, parent_rows).sum(axis=1)
    best, gain, noise = errors.min(), errors[-1] - errors.min(), _noise(errors)
    # Means go on gaining by small steps for longer than rates do, so their price rises later.
    noisiness = min(2 * noise, 1) ** (6 if objective.is_regression else 2)
    costs = errors + best * n_leaves * (_LEAF_PRICE + _NOISY_LEAF_PRICE * noisiness)
    chosen = len(alphas) - 1
    if gain > min(_CHANCE_ROWS / weight, 0.1) * best:
        costs[~_keeps_clear_classes(by_class, by_class.min(axis=0), by_class[-1])] += errors[-1]
        chosen = int(np.flatnonzero(costs <= costs.min() + gain * (_TOLERANCE * noise + 1e-9))[-1])

    losses = sum(tree.sum_leaves(objective.loss(tree.tree.counts, tally), middles) for tree, tally in trials)
    assert isinstance(losses, np.ndarray)
    scores = 1 - losses / max(losses[-1] if objective.is_regression else weight, 1e-300)
    return main.at(alphas[chosen]), _curve(alphas, n_leaves, scores, chosen)


def choose_leaf_size(pilot: Callable[[float], Sequence[Trial]], total_weight: float) -> tuple[float, float]:
    """The largest least size of a leaf that costs little, and the table's noise.

    Thin leaves are exact where the target follows a rule, and are too thin to act on where it does not.

    Args:
        pilot: Gives trials whose leaves have at least a given weight.
    """
    if not (trials := pilot(0.0)):
        return 0.0, 1.0
    free, root = _best_errors(trials)
    noise = _noise(np.array([free.sum(), root.sum()]))
    for size in _LEAF_SIZES:
        if 20 * size <= total_weight and size * noise >= 0.1:
            errors, _ = _best_errors(pilot(size))
            is_cheap = errors.sum() <= free.sum() * (1 + _THICK_LEAF_COST * noise)
            if is_cheap and _keeps_clear_classes(errors[None], free, root)[0]:
                return size, noise
    return 0.0, noise


def _best_errors(trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    """Each class's error at the best alpha, and at the root."""
    highest = max(1e-290, *(float(nesting.closes.max()) for nesting, _ in trials))
    alphas = np.append(np.geomspace(1e-6 * highest, highest, 60), _ROOT_ALONE)
    errors = _squared_errors(trials, alphas, _PARENT_ROWS)
    return errors[np.argmin(errors.sum(axis=1))], errors[-1]


def _keeps_clear_classes(errors: Floats, best: Floats, root: Floats) -> Flags:
    """For each row of `errors`, whether it still finds every rare class that can be told from the others.

    A rare class weighs too little in the total for its loss to show there.
    """
    clear = (best < root / 2) & (root < _RARE_CLASS * root.sum())
    kept: Flags = np.all(errors[:, clear] <= best[clear] + root[clear] / 20, axis=1)
    return kept


def _noise(errors: Floats) -> float:
    return float(np.clip(errors.min() / errors[-1], 0, 1)) if errors[-1] > 0 else 1.0


def _squared_errors(trials: Sequence[Trial], alphas: Floats, parent_rows: float) -> Floats:
    """The held-out error at each alpha: shape (alphas, classes), or (alphas, 1) in regression."""
    sums = []
    for nesting, tally in trials:
        estimates = _shrunk_estimates(nesting.tree, nesting.objective, parent_rows)
        sums.append(nesting.sum_leaves(nesting.objective.squared_errors(estimates, tally), alphas))
    total: Floats = np.sum(sums, axis=0)
    return total


def _shrunk_estimates(tree: Tree, objective: Objective, parent_rows: float) -> Floats:
    estimates = np.array(objective.estimates(tree.counts))
    doubt = parent_rows / (objective.weight(tree.counts)[:, None] + parent_rows)
    for level in tree.levels[1:]:
        estimates[level] += doubt[level] * (estimates[tree.parent[level]] - estimates[level])
    return estimates


def _curve(alphas: Floats, n_leaves: Ints, scores: Floats, chosen: int) -> tuple[CurvePoint, ...]:
    spaced = len(alphas) - np.geomspace(1, len(alphas), _MAX_CURVE_POINTS).round().astype(int)
    return tuple(
        CurvePoint(
            int(n_leaves[step]), None, round(float(scores[step]), 6), float(alphas[step]), step == chosen
        )
        for step in sorted({*spaced.tolist(), chosen}, reverse=True)
    )
