"""Split a row's log-odds into one term per attribute.

By the chain rule in depth-first order, a present attribute's term is ln P(its value | c, the present values before
it). Where its parent is present, that is just its table's entry. Where the parent is a gap, it is

    ln Σₚ P(xᵢ | p, c)·P(the parent is p | c, the present values before i).

With subtypes, a class's term is a weighted mean of its subtypes' terms.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banlearn.model.inference import Codes, GapMessages, in_runs, joint_log_likelihood, present_term
from banlearn.model.log_tables import log_sum
from banlearn.model.network import TINY, Network, log
from banlearn.model.subtypes import class_log_prior, subtype_shares


@dataclass(frozen=True)
class Term:
    """What one attribute adds. `value` is None for a gap, and `range` is the bin that a number or date fell in."""

    attribute: str
    value: str | None
    nats: float
    range: str | None = None


@dataclass(frozen=True)
class Decision:
    """One row's log-odds of the class `first` against `second`."""

    first: str
    second: str
    probabilities: tuple[float, float]
    prediction: str  # with costs, it may be another class
    prior: float
    terms: list[Term]

    @property
    def log_odds(self) -> float:
        return self.prior + sum(term.nats for term in self.terms)

    @property
    def ranked(self) -> list[Term]:
        return sorted(self.terms, key=lambda term: -abs(term.nats))


def log_odds_terms(network: Network, codes: Codes, pairs: np.ndarray, n_classes: int) -> np.ndarray:
    """terms[n] sums to the log-odds of class pairs[n, 0] against pairs[n, 1]: the prior's, then each attribute's."""
    shares = subtype_shares(network, n_classes)
    log_prior = class_log_prior(network, n_classes)

    def terms(columns: Codes, size: int) -> np.ndarray:
        *run, first, second = columns
        rows = np.arange(size)
        weights = np.ones((size, n_classes, 1))
        if len(network.prior) > n_classes:
            evidence = joint_log_likelihood(network, run, size) - network.log_prior
            weights = subtype_weights(shares, evidence.reshape(size, *shares.shape))
        result = np.zeros((size, 1 + len(run)))
        result[:, 0] = log_prior[first] - log_prior[second]
        for i, term in chain_terms(network, run):
            by_class = np.einsum("nch,nch->nc", weights, term.reshape(weights.shape))
            result[:, 1 + i] = by_class[rows, first] - by_class[rows, second]
        return result

    return in_runs(terms, network, [*codes, *pairs.T], len(pairs))


def subtype_weights(prior: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """weights[n, c, h] under which the mean of evidence[n, c, h] is exactly ln Σₕ prior[c, h]·exp(evidence).

    That value lies between the mean under the prior and the mean under the posterior, so one mix of the two gives it.
    """
    joint = log(prior) + evidence
    exact = log_sum(joint, 2)
    posterior = np.exp(joint - exact)
    low = (prior * evidence).sum(2, keepdims=True)
    high = (posterior * evidence).sum(2, keepdims=True)
    mix = np.clip((exact - low) / np.maximum(high - low, TINY), 0, 1)
    return mix * posterior + (1 - mix) * prior


def chain_terms(network: Network, codes: Codes) -> Iterator[tuple[int, np.ndarray]]:
    """Each attribute, depth first, with its term[n, c]."""
    messages = GapMessages(network, codes)
    # For the attributes on the path from the root: ln P(i is x | c, the values before i), where i is a gap.
    beliefs: dict[int, np.ndarray] = {}
    for i in network.forest.downward:
        parent = network.forest.parents[i]
        while beliefs and next(reversed(beliefs)) != parent:
            finished, _ = beliefs.popitem()
            messages.send_up(finished)
        term = present_term(network, codes, i)
        beliefs[i] = log(messages.given_parent(i))
        if parent is not None and len(orphans := messages.gap_rows[parent]):
            predicted = _predicted(network.tables[i], beliefs[parent] + messages.below.get(parent, 0.0))
            own = codes[i][orphans]
            present = np.flatnonzero(own >= 0)
            term[orphans[present]] = predicted[own[present], :, present]
            beliefs[i][:, :, messages.parent_codes(i) < 0] = predicted[:, :, own < 0]
        yield i, term


def _predicted(table: np.ndarray, parent_logs: np.ndarray) -> np.ndarray:
    """ln Σₚ P(x | p, c)·P(p) as [x, c, k], where P(p) is proportional to exp(parent_logs[p, c, k])."""
    chances = np.exp(parent_logs - parent_logs.max(0))
    chances /= chances.sum(0)
    return log(table.swapaxes(1, 2) @ chances.swapaxes(0, 1)).swapaxes(0, 1)
