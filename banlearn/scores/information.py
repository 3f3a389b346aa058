"""Entropy and mutual information, each multiplied by the number of rows."""

import numpy as np


def _n_log_n(n: np.ndarray) -> np.ndarray:
    """Σ n·ln n over the three family axes."""
    terms = np.maximum(n, 1e-300)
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
