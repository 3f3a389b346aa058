"""A network's scores for a minibatch, with its gaps summed out, and the way back from them to the tilts.

A pass takes stacked[line, c, h] and codes[n, i]. It gives joint[c, h, n], and a function that turns a loss's derivative
by `joint` into its derivative by `stacked`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from banlearn.inference.engine import Messages
from banlearn.inference.evidence import Evidence
from banlearn.inference.network import Network
from banlearn.learning.tuning.sample import LEAST_LOG
from banlearn.learning.tuning.subtypes.tilts import TiltBasis, product

Pass = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]


def passes_through(plain: Network, basis: TiltBasis) -> Callable[[np.ndarray, np.ndarray], Pass]:
    prior, *tables = (replace(each, logs=each.logs.astype(np.float32)) for each in (plain.prior, *plain.tables))
    if plain.dag.arcs:
        return partial(_along_arcs, Network(plain.dag, prior, tables), basis)
    return partial(_without_arcs, basis.stacked([each.logs for each in (*tables, prior)], gap=-np.inf), basis)


def _along_arcs(plain: Network, basis: TiltBasis, stacked: np.ndarray, codes: np.ndarray) -> Pass:
    network = plain.with_tilts(basis.tilts(stacked))
    messages = Messages(network, Evidence(list(codes.T), len(codes)).as_likelihoods(network.n_levels))

    def backward(slopes: np.ndarray) -> np.ndarray:
        return basis.stacked(messages.expected_counts(slopes, range(len(plain.factors), len(network.factors))), gap=0)

    return messages.joint, backward


def _without_arcs(tables: np.ndarray, basis: TiltBasis, stacked: np.ndarray, codes: np.ndarray) -> Pass:
    """A gap then sums to the same in every row. It is looked up as a level is, at a hundredth of the cost."""
    logs = tables + stacked
    one_hot = basis.one_hot(codes)
    if codes.min() >= 0:
        return _looked_up(one_hot, logs)
    peaks = np.maximum.reduceat(logs, basis.gap_lines)
    terms = exp(logs - peaks[basis.owners])
    totals = np.add.reduceat(terms, basis.gap_lines)
    logs[basis.gap_lines] = np.log(totals) + peaks
    joint, counted = _looked_up(one_hot, logs)

    def backward(slopes: np.ndarray) -> np.ndarray:
        counts = counted(slopes)
        of_gaps = counts[basis.gap_lines] / totals
        counts[basis.gap_lines] = 0
        return counts + terms * of_gaps[basis.owners]

    return joint, backward


def _looked_up(one_hot: sparse.csr_array, logs: np.ndarray) -> Pass:
    joint = np.ascontiguousarray(product(one_hot, logs).transpose(1, 2, 0))
    return joint, lambda slopes: product(one_hot.T, slopes.transpose(2, 0, 1))


def exp(logs: np.ndarray) -> np.ndarray:
    """In place, and never so small as to be slow."""
    return np.exp(np.maximum(logs, LEAST_LOG, out=logs), out=logs)
