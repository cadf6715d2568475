"""The rows that the search for a list works on."""

import numpy as np

from treerules.learn.validation.folds import Observations
from treerules.learn.validation.hashing import reseeded, row_hashes

SEARCH_ROWS = 50_000


def search_sample(observations: Observations, seed: int) -> Observations:
    """Up to `SEARCH_ROWS` rows that weigh the same within each class, and keep each class's total weight.

    Rare classes keep all their rows. Weighted rows are repeated or drawn in proportion, and all come in an
    order of their own, so that neither the table's order nor weights against copies can change the list.
    """
    data = observations.data
    order = np.argsort(reseeded(row_hashes(data), seed))
    weights = data.row_weights
    labels = data.y.astype(np.intp) if data.target.categories else np.zeros(len(weights), np.intp)
    totals = np.bincount(labels, weights)
    quota = SEARCH_ROWS / np.count_nonzero(totals)
    sizes = np.minimum(totals, np.maximum(SEARCH_ROWS * totals / totals.sum(), quota / 2))
    sizes = np.ceil(sizes * (1 - 1e-9)).astype(int)
    chosen = []
    for label in np.flatnonzero(totals):
        rows = order[labels[order] == label]
        ends, step = weights[rows].cumsum(), totals[label] / sizes[label]
        chosen.append(rows[np.searchsorted(ends, (np.arange(sizes[label]) + 0.4999) * step)])
    rows = np.concatenate(chosen)
    groups = (
        observations.groups[rows] if observations.counts is None else np.arange(len(rows), dtype=np.uint64)
    )
    sample = data.take(rows).weighted(totals[labels[rows]] / sizes[labels[rows]])
    return Observations(sample, observations.scale, groups)
