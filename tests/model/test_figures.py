from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from tests.random_models import random_tree
from treerules.model.figures import (
    RuleFigures,
    current_assessment,
    flags,
    stability_index,
    volume_moved,
    wilson,
)
from treerules.model.record import Assessment, Sample, Scores, Training


@pytest.mark.parametrize(("hits", "total"), [(0, 5), (5, 5), (8, 10), (431, 1000)])
def test_interval_is_wilsons(hits, total):
    assert wilson(hits, total) == pytest.approx(
        binomtest(hits, total).proportion_ci(method="wilson"), abs=1e-6
    )


def rate(hits, rows, **more):
    return RuleFigures(
        rows, rows / 10_000, (hits, rows - hits), precision=hits / rows, interval=wilson(hits, rows), **more
    )


@pytest.mark.parametrize(
    ("counted", "checked", "expected"),
    [
        (rate(900, 1000), rate(178, 200), []),
        (rate(900, 1000), rate(150, 200), ["weaker"]),
        (rate(900, 1000), rate(4, 5), []),  # Chance explains it.
        (rate(9000, 10_000), rate(8800, 10_000), []),  # Too small to matter.
        (rate(29, 29), None, ["thin"]),
        (None, rate(3, 4), ["thin"]),
        (rate(90, 100, missing_share=0.9), None, ["missing"]),
        (rate(55, 100), rate(50, 100, agreement=0.4), ["unstable"]),
    ],
)
def test_flags(counted, checked, expected):
    assert flags("yes", counted, checked) == expected


def test_volume_moves_only_by_much_and_beyond_chance():
    assert volume_moved(rate(1, 1000), rate(1, 2000), 10_000, 10_000)
    assert not volume_moved(rate(1, 4000), rate(1, 4500), 10_000, 10_000)
    assert not volume_moved(rate(1, 2), rate(1, 5), 10_000, 10_000)


def test_stability_index():
    before, now = (Sample(Scores(100), ((a,), (100 - a,), (0,))) for a in (50, 25))
    assert stability_index(before, before) == 0
    assert stability_index(before, now) == pytest.approx(0.25 * np.log(2) + 0.25 * np.log(1.5))


def test_stored_figures_are_dropped_if_of_other_rules_or_misshapen():
    model = random_tree(1)
    sample = current_assessment(model).counted

    def checked(fingerprint, sample):
        training = Training("cart", 1, assessment=Assessment(fingerprint, sample, sample))
        return current_assessment(replace(model, training=training)).checked

    assert checked(model.fingerprint, sample) == sample
    assert checked("0" * 12, sample) is None
    assert checked(model.fingerprint, replace(sample, counts=sample.counts[1:])) is None
    assert checked(model.fingerprint, replace(sample, right=(1.0,))) is None
