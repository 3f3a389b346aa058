"""Tables and timing that the benchmarks share."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd


def planted(
    rows: int, attributes: int, levels: int, classes: int, seed: int = 0, arc_share: float = 0.7, spread: float = 1.0
) -> tuple[pd.DataFrame, pd.Series, set[frozenset[str]]]:
    """Rows sampled from a random BAN, as categoricals, and its arcs. A larger `spread` makes the tables flatter."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    columns, arcs = [], set()
    for j in range(attributes):
        parent = rng.integers(j) if j and rng.random() < arc_share else None
        cumulative = rng.dirichlet(np.full(levels, spread), classes * levels).cumsum(1)
        row = y * levels + (0 if parent is None else columns[parent])
        draws = rng.random(rows)
        columns.append(sum((draws > cumulative[row, k]).astype(np.int8) for k in range(levels - 1)))
        if parent is not None:
            arcs.add(frozenset((f"a{parent}", f"a{j}")))
    states = [f"v{k}" for k in range(levels)]
    X = pd.DataFrame({f"a{j}": pd.Categorical.from_codes(codes, states) for j, codes in enumerate(columns)})
    return X, pd.Series(pd.Categorical.from_codes(y, [f"c{k}" for k in range(classes)]), name="class"), arcs


def seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The best of a few runs, which is the figure least disturbed by other work on the machine."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)
