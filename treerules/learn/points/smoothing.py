"""A smooth curve for each column, added up. A few terms fitted to it rank better than if fitted to noise."""

from collections.abc import Sequence

import numpy as np

from treerules.learn.points.targets import Target
from treerules.learn.rules.bins import MISSING_BIN, ColumnBins
from treerules.model.schema import Floats, Ints
from treerules.model.table import sums_by

_N_PASSES = 6
# What a column's curve is believed to vary by, in log odds, and how many degrees of freedom that belief has.
_VARIANCE, _BELIEF = 0.2, 1.0
# No step moves a bin further, since Newton's method overshoots where a class is rare.
_LONGEST_STEP = 2.0


def smooth_sums(bins: Ints, binnings: Sequence[ColumnBins], target: Target, start: float) -> Floats:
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
    sums = np.full(len(bins), start)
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
