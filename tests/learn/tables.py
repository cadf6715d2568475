"""Small synthetic tables, and a way to compare the models that they give."""

import numpy as np
import pandas as pd


def numbers(seed, n_rows=300, n_columns=5, n_classes=2):
    """Distinct float32 values, and a noisy target; `n_classes=0` makes it a number."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, n_columns)).astype(np.float32)
    score = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=n_rows) / 2
    if not n_classes:
        return x, score
    return x, np.searchsorted(np.quantile(score, np.arange(1, n_classes) / n_classes), score)


def mixed(seed, n_rows=400, n_classes=2, gaps=0.1):
    """Numbers with ties, categories, a boolean and a date, with gaps in two of them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": rng.integers(0, 30, n_rows).astype(float),
            "rate": rng.integers(0, 100, n_rows) / 100,
            "colour": rng.choice(["red", "green", "blue", "grey", "pink"], n_rows).astype(object),
            "shape": rng.choice(["round", "square", "flat"], n_rows),
            "fresh": rng.random(n_rows) < 0.4,
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 60, n_rows), "D")).date,
        }
    )
    score = frame["size"] / 15 + frame["colour"].isin(["red", "pink"]) - frame["rate"] * frame["fresh"] * 2
    score += rng.normal(size=n_rows) / 3
    frame["y"] = pd.qcut(score, n_classes, labels=False) if n_classes else score.round(2)
    for name in ("size", "colour"):
        frame.loc[rng.random(n_rows) < gaps, name] = None
    return frame


def noise(seed, n_rows=1000):
    """Five number columns that say nothing about the class."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n_rows, 5))).add_prefix("x").assign(y=rng.integers(0, 2, n_rows))


def customers(seed, n_customers=300):
    """Eight nearly equal rows for each customer, whose class is a matter of chance."""
    frame = noise(seed, n_customers).assign(customer=[f"c{number}" for number in range(n_customers)])
    frame = pd.concat([frame] * 8, ignore_index=True)
    return frame.assign(x0=frame["x0"] + np.random.default_rng(seed + 1).normal(0, 1e-3, len(frame)))


def assert_same_model(one, other):
    assert [rule.alternatives for rule in one.rules] == [rule.alternatives for rule in other.rules]
    np.testing.assert_allclose(one.counts, other.counts, rtol=1e-9)
    if one.schema.is_regression:
        np.testing.assert_allclose(one.outcomes, other.outcomes, rtol=1e-9, atol=1e-12)
    else:
        assert one.fingerprint == other.fingerprint
