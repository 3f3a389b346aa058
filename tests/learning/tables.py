"""Simulated tables whose true probabilities are known."""

import numpy as np
import pandas as pd


def drawn(rng, log_odds):
    return pd.Series(rng.logistic(size=len(log_odds)) < log_odds, name="y").astype(int)


def alike_signs(rows, signs=20, seed=0):
    """Every sign is a noisy view of one cause, so together they say far less than a network of few arcs thinks."""
    rng = np.random.default_rng(seed)
    cause = rng.normal(size=rows)
    X = pd.DataFrame(np.where(cause[:, None] + rng.normal(0, 1.2, (rows, signs)) > 0, "yes", "no")).add_prefix("sign")
    return X, drawn(rng, cause - 1)


def chain(rows, length=4, seed=0):
    """Rows from a BAN in which each attribute depends on the class and on the one before it."""
    rng = np.random.default_rng(seed)
    y = drawn(rng, np.full(rows, -0.5))
    columns = {}
    previous = drawn(rng, np.zeros(rows))
    for k in range(length):
        previous = columns[f"x{k}"] = drawn(rng, 3 * previous + y - 2)
    return pd.DataFrame(columns).astype(float), y
