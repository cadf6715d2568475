"""Smoothing the classes of rows. A few terms rank better if fitted to that than if fitted to the noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treerules.learn.points.search import Search
from treerules.learn.points.selection import Budget
from treerules.learn.points.targets import Target
from treerules.learn.rules.bins import MISSING_BIN, ColumnBins
from treerules.model.schema import Floats, Ints
from treerules.model.spreads import logistic
from treerules.model.table import sums_by

# The forest's part in what is expected. A row's own class has a part too, of half at this many rare rows.
_FOREST_SHARE, _LEAST_OWN_SHARE, _HALF_OWN = 0.2, 0.08, 3_000
# These are fitted to the classes themselves, so they must gain more than chance does.
_INTERACTIONS = Budget(price=3.0, max_conditions=30, max_terms=30)
_N_PASSES = 6
# What a column's curve is believed to vary by, in log odds, and how many degrees of freedom that belief has.
_VARIANCE, _BELIEF = 0.2, 1.0
# No step moves a bin further, since Newton's method overshoots where a class is rare.
_LONGEST_STEP = 2.0


def smoothed(target: Target, search: Search, binnings: Sequence[ColumnBins], votes: Floats) -> Target:
    """Each row's class, blended with what smooth curves, strong interactions and a forest expect."""
    weights, values = target.weights, target.values
    second, first = float(weights @ values), float(weights @ (1 - values))
    rare = max(min(first, second), 1e-300)
    # Where the forest is nearly always right, there is little to smooth or shrink, and edges are sharp.
    noise = min(10 * float(weights @ (values - votes) ** 2) / rare, 1)
    target = replace(target, ridge=target.ridge * max(noise, 0.01))
    sums = _curves(search.bins, binnings, target)
    sums += search.run(replace(target, offset=sums), _INTERACTIONS, 1.0).sums
    # Trees that were grown on a sample rich in the rare class expect too much of it.
    of_rare = votes if second <= first else 1 - votes
    of_rare = of_rare * min(rare / max(float(weights @ of_rare), 1e-300), 1)
    expected = (1 - _FOREST_SHARE) * logistic(sums) + _FOREST_SHARE * (
        of_rare if second <= first else 1 - of_rare
    )
    own = max(_LEAST_OWN_SHARE + (1 - _LEAST_OWN_SHARE) * rare / (rare + _HALF_OWN), 1 - noise)
    return replace(target, values=own * values + (1 - own) * expected)


def _curves(bins: Ints, binnings: Sequence[ColumnBins], target: Target) -> Floats:
    """Each row's log odds under a Gaussian process for each column, fitted in turn (backfitting).

    Each column's variance is estimated too, so that a weak one stays flat and a strong one may bend sharply.
    """
    codes, priors = [], []
    for own, binning in zip(bins.T, binnings, strict=True):
        sizes = sums_by(own, target.weights)
        filled = np.flatnonzero(sizes)
        codes.append(np.cumsum(sizes > 0)[own] - 1)
        priors.append(
            _covariance(
                sizes[filled] / sizes.sum(), binning.column.kind.is_ordered, filled[-1] == MISSING_BIN
            )
        )
    curves, variances = [np.zeros(len(prior)) for prior in priors], np.full(len(priors), _VARIANCE)
    sums = np.full(len(bins), target.constant())
    for _ in range(_N_PASSES):
        for column, (own, prior) in enumerate(zip(codes, priors, strict=True)):
            gradient, curvature = (sums_by(own, slopes) for slopes in target.slopes(sums))
            covariance = variances[column] * prior
            damping = np.linalg.inv(np.eye(len(prior)) + curvature[:, None] * covariance)
            duals = damping @ (gradient + curvature * curves[column])
            curve, freedom = covariance @ duals, len(prior) - np.trace(damping)
            variances[column] = (duals @ curve * variances[column] + _BELIEF * _VARIANCE) / (
                freedom + _BELIEF
            )
            step = np.clip(curve - curves[column], -_LONGEST_STEP, _LONGEST_STEP)
            curves[column] += step
            sums += step[own]
        gradient, curvature = target.slopes(sums)
        sums += np.clip(gradient.sum() / max(curvature.sum(), 1e-300), -_LONGEST_STEP, _LONGEST_STEP)
    return sums


def _covariance(shares: Floats, is_ordered: bool, has_missing: bool) -> Floats:
    """Between the bins of a column, about its mean: a trend and a random walk along ranks, or none."""
    covariance: Floats = np.eye(len(shares))
    if is_ordered:
        ranks = np.cumsum(shares) - shares / 2
        covariance = 3 * np.minimum.outer(ranks, ranks) + 6 * np.outer(ranks - 0.5, ranks - 0.5)
        if has_missing and len(shares) > 1:
            # A missing value is expected to be like the mean of the others, but may be far from it.
            mixture = np.eye(len(shares))
            mixture[-1] = np.append(shares[:-1] / shares[:-1].sum(), 0)
            covariance = mixture @ covariance @ mixture.T
            covariance[-1, -1] += 2
    centring = np.eye(len(shares)) - shares
    return centring @ covariance @ centring.T
