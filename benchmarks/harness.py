"""What the benchmarks share: synthetic data, timing side by side, and a table of results."""

import time
from collections.abc import Callable

import numpy as np


def synthetic(n_rows: int, n_columns: int = 20, n_classes: int = 2, seed: int = 0, dtype: type = np.float32):
    """Number columns and labels from scikit-learn's generator, with 5% of the labels drawn at random."""
    from sklearn.datasets import make_classification

    x, y = make_classification(
        n_rows, n_columns, n_informative=10, n_classes=n_classes, flip_y=0.05, random_state=seed
    )
    return x.astype(dtype), y


def seconds(work: Callable[[], object], budget: float = 2.0) -> float:
    """The best of up to twenty runs. Runs stop once they have used `budget` seconds."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def show_time(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 1 else f"{value:.3g} s"


def header(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    """One line of a Markdown table, printed as soon as it is known."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
