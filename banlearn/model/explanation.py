"""What a row's score consists of: a baseline and a term for each attribute, which add up to its log-odds.

Within a class and subtype, the evidence of a complete row is

    Σ ln P(xᵢ) + Σ ln [P(xᵢ | its parents) / P(xᵢ)]

The first sum is what each finding says alone. Each term of the second, a lift, is split into main effects, which go to
their attributes, and interactions, which their attributes share equally. The means of all these go to the baseline.
With gaps, a lift counts only if its whole family is present, and the findings next to a gap share what is left over.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.table import Table
from banlearn.data.target import BINARY
from banlearn.errors import BanlearnError
from banlearn.inference.engine import Messages, family_marginals
from banlearn.inference.evidence import Evidence, Selection
from banlearn.inference.factors import SUBTYPE, TINY, Factor, log, log_sum
from banlearn.inference.network import Network
from banlearn.model.deciding import best_others
from banlearn.model.effects import cell_shares
from banlearn.model.interactions import split
from banlearn.model.model import Model

LEAST_CLAIM = 1e-12  # Every finding has this claim on what is left over, so that rounding errors have a place to go.


@dataclass(frozen=True)
class Term:
    """What one attribute adds. `value` is None for a gap, and `range` is the bin that a number or date fell in."""

    attribute: str
    value: str | None
    nats: float
    range: str | None = None


@dataclass(frozen=True)
class Decision:
    """One row's log-odds of the class `first` against `second`. With costs, the prediction may be another class."""

    first: str
    second: str
    probabilities: tuple[float, float]
    prediction: str
    prior: float
    terms: list[Term]

    @property
    def log_odds(self) -> float:
        return self.prior + sum(term.nats for term in self.terms)

    @property
    def ranked(self) -> list[Term]:
        return sorted(self.terms, key=lambda term: -abs(term.nats))


def explain(model: Model, table: Table, classes: Sequence[Any] | None = None) -> pd.DataFrame:
    terms, _, _ = _explained(model, model.evidence(table), classes)
    return pd.DataFrame(terms, columns=["(prior)", *model.schema.names], copy=False)


def explain_row(model: Model, table: Table, row: int, classes: Sequence[Any] | None = None) -> Decision:
    check_row(row, table.n_rows)
    table = table.take(np.array([row]))
    evidence = model.evidence(table)
    [[prior, *nats]], [[first, second]], probabilities = _explained(model, evidence, classes)
    return Decision(
        first=str(model.classes[first]),
        second=str(model.classes[second]),
        probabilities=(float(probabilities[0, first]), float(probabilities[0, second])),
        prediction=str(model.decide(probabilities)[0]),
        prior=float(prior),
        terms=[
            Term(each.name, table.columns[each.name].text(0), float(nats[i]), _range_of(each, evidence.codes[i][0]))
            for i, each in enumerate(model.schema.attributes)
        ],
    )


def check_row(row: int, n_rows: int) -> None:
    if not -n_rows <= row < n_rows:
        raise BanlearnError(f"`row=` is {row}, but the table has {n_rows:,} rows, counted from 0.")


def check_has_odds(model: Model) -> None:
    if len(model.classes) < BINARY:
        raise BanlearnError("The model has one class, so there are no odds to explain.")


def _explained(
    model: Model, evidence: Evidence, classes: Sequence[Any] | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """terms[n, the baseline and then each attribute], the pair of classes that they are about, and P(class | row)."""
    check_has_odds(model)
    first, second = _named_classes(model, classes)
    pairs = np.empty((evidence.n_rows, BINARY), np.intp)
    probabilities = np.empty((evidence.n_rows, len(model.classes)))

    def of_run(network: Network, run: Evidence, rows: Selection) -> np.ndarray:
        joint = Messages(network, run, keep=False).joint
        divisors = model.calibration.divisors(run)
        scores = model.class_scores(joint, divisors).T
        probabilities[rows] = np.exp(scores - log_sum(scores, 1))
        pairs[rows, 0] = scores.argmax(1) if first is None else first
        pairs[rows, 1] = best_others(scores, pairs[rows, 0]) if second is None else second
        terms = _evidence_terms(network, _pieces(network), run, joint, pairs[rows]) / divisors
        terms[0] += _contrast(log_sum(network.log_prior, SUBTYPE)[pairs[rows], 0])
        return terms.T

    return model.in_runs(of_run, evidence, 1 + len(evidence.codes), n_jobs=1), pairs, probabilities


def _named_classes(model: Model, classes: Sequence[Any] | None) -> list[int | None]:
    """None stands for each row's most probable class or, as the second, for its most probable other."""
    if classes is None:
        return [None, None]
    if np.shape(classes) != (BINARY,):
        raise BanlearnError(f"`classes=` must be a pair of labels; got {classes!r}.")
    return [None if label is None else model.schema.target.position(label, "classes") for label in classes]


@dataclass(frozen=True)
class _Piece:
    """A finding's own evidence, or a lift. `parts` has each variable's part of it, and `mean` is by class.

    `strength` is the information that a lift holds, which is its variables' claim on what a gap among them leaves over.
    """

    parts: dict[int, Factor]
    mean: np.ndarray
    strength: float = 0.0


@lru_cache(maxsize=2)  # Each run of rows asks again, with the network or with the one for complete rows.
def _pieces(network: Network) -> list[_Piece]:
    cells = cell_shares(network)
    log_subtypes = Factor((), network.log_prior - log_sum(network.log_prior, SUBTYPE))
    pieces = []
    for i, marginal in enumerate(family_marginals(network)):
        family = Factor(network.dag.family(i), log(marginal))
        alone, lift = _alone_and_lift(family)
        class_alone, class_lift = _alone_and_lift(
            Factor(family.variables, log_sum((family + log_subtypes).logs, SUBTYPE))
        )
        pieces.append(_Piece({i: alone}, _mean(class_alone.over(family.variables), cells[i])))
        if network.dag.parents[i]:
            information = np.exp(network.log_prior) * (marginal * lift.logs).reshape(*network.components, -1).sum(2)
            pieces.append(_Piece(_shared_out(lift, cells[i]), _mean(class_lift.logs, cells[i]), information.sum()))
    return pieces


def _alone_and_lift(family: Factor) -> tuple[Factor, Factor]:
    """From ln P(parents, x): ln P(x), and ln [P(x | parents) / P(x)]."""
    *parents, own = family.variables
    alone = reduce(Factor.sum_out, parents, family)
    return alone, family - family.sum_out(own) - alone


def _mean(logs: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return (logs * cells).reshape(len(logs), -1).sum(1)


def _shared_out(lift: Factor, cells: np.ndarray) -> dict[int, Factor]:
    """Each variable's equal share of every part that it is in, and of the constant."""
    parts = split(lift, cells)
    shares = {scope: Factor(scope, part.logs / len(scope or lift.variables)) for scope, part in parts.items()}
    return {
        i: reduce(add, (share for scope, share in shares.items() if i in scope or not scope)) for i in lift.variables
    }


def _evidence_terms(
    network: Network, pieces: list[_Piece], run: Evidence, joint: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """terms[the baseline and then each attribute, n], which sum to ln P(row | first class) − ln P(row | second)."""
    by_subtype = (joint - network.log_total - network.log_prior[..., None]).transpose(2, 0, 1)
    weights, exact = _subtype_weights(network.log_prior[pairs], by_subtype[np.arange(run.n_rows)[:, None], pairs])
    present = np.array([codes >= 0 for codes in run.codes]).reshape(len(run.codes), run.n_rows)
    terms = np.zeros((1 + len(present), run.n_rows))
    claims = LEAST_CLAIM * present
    for piece in pieces:
        counts = present[list(piece.parts)].all(0)
        mean = _contrast(piece.mean[pairs])
        terms[0] += counts * mean
        for i, part in piece.parts.items():
            nats = _contrast(np.einsum("nkh,nkh->nk", weights, part.entries_of(pairs, run.codes)))
            terms[1 + i] += counts * (nats - mean / len(piece.parts))
            claims[i] += max(piece.strength, 0) * (present[i] & ~counts)
    left_over = _contrast(exact) - terms.sum(0)
    terms[1:] += left_over * claims / np.maximum(claims.sum(0), TINY)
    return terms


def _subtype_weights(log_prior: np.ndarray, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights over the last axis, the subtypes, under which the mean evidence is the class's; and that evidence.

    The class's evidence is ln Σₕ P(h | c) · exp(evidence). It lies between the mean under the subtypes' prior and the
    mean under their posterior, so one mix of those two sets of weights gives it exactly.
    """
    log_prior = log_prior - log_sum(log_prior, -1)
    exact = log_sum(log_prior + evidence, -1)
    prior = np.exp(log_prior)
    posterior = np.exp(log_prior + evidence - exact)
    low = (prior * evidence).sum(-1, keepdims=True)
    high = (posterior * evidence).sum(-1, keepdims=True)
    mix = np.clip((exact - low) / np.maximum(high - low, TINY), 0, 1)
    return mix * posterior + (1 - mix) * prior, exact[..., 0]


def _contrast(by_pair: np.ndarray) -> np.ndarray:
    return by_pair[:, 0] - by_pair[:, 1]


def _range_of(attribute: Attribute, level: int) -> str | None:
    if not isinstance(attribute, Bins) or not attribute.cuts or level not in range(attribute.n_ordered):
        return None
    return attribute.rounded_levels[level]
