"""Entropy and mutual information, each multiplied by the number of rows."""

import numpy as np
from scipy.special import xlogy

from banlearn.inference.factors import TINY

STRENGTHS = (0.5, 2, 8, 32, 128)  # rows of the overall class shares that may be added to each level's


def _n_log_n(n: np.ndarray) -> np.ndarray:
    """Σ n·ln n over the three family axes."""
    terms = np.maximum(n, TINY)
    np.log(terms, out=terms)
    terms *= n
    return terms.sum((0, 1, 2))


def _total(n: np.ndarray, *axes: int) -> np.ndarray:
    return n.sum(axes, keepdims=True)


def entropy(n: np.ndarray) -> np.ndarray:
    """N·H(node)"""
    return _n_log_n(_total(n, 0, 1, 2)) - _n_log_n(_total(n, 0, 1))


def information(n: np.ndarray) -> np.ndarray:
    """N·I(node; its parents)"""
    return entropy(n) + _n_log_n(n) - _n_log_n(_total(n, 2))


def log_likelihood(n: np.ndarray) -> np.ndarray:
    """N·I(node; its parents) − N·H(node)"""
    return information(n) - entropy(n)


def conditional_information(n: np.ndarray) -> np.ndarray:
    """N·I(parent; node | class)"""
    by_parent = _total(n, 2)
    return _n_log_n(n) - _n_log_n(by_parent) - _n_log_n(_total(n, 1)) + _n_log_n(_total(by_parent, 1))


def per_row(total: np.ndarray, n: np.ndarray) -> np.ndarray:
    """An information in nats per row of the family."""
    return np.maximum(total, 0) / np.maximum(n.sum((0, 1, 2)), TINY)


def class_information(n: np.ndarray, n_rows: float) -> np.ndarray:
    """The nats per row of the table that a node saves in predicting the class, judged on rows that are left out.

    Unlike I(node; class) on the training rows, it isn't flattered by many levels, or by gaps, which save nothing.
    """
    class_shares = _total(n, 1, 2) / np.maximum(_total(n, 0, 1, 2), TINY)
    own = np.minimum(n, 1)
    savings = []
    for strength in STRENGTHS:
        predicted = (n - own + strength * class_shares) / (_total(n, 0) - own + strength)
        savings.append((xlogy(n, predicted) - xlogy(n, class_shares)).sum((0, 1, 2)))
    return np.maximum(np.max(savings, axis=0), 0) / n_rows
