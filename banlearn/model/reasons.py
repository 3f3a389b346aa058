"""What counts against a case: how far its log-odds would fall if one value were typical, with all else as it is.

A typical value has, in every factor, the mean of the entries of the attribute's levels, weighted by their shares of the
rows. In a plain BAN's complete row, that gives the mean log-odds over the values that the attribute might have had.
"""

from collections import defaultdict
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.codes import GAP
from banlearn.data.options import is_whole
from banlearn.errors import BanlearnError
from banlearn.inference.engine import Messages, collect
from banlearn.inference.evidence import Evidence, Selection
from banlearn.inference.factors import Factor, log
from banlearn.inference.network import Network
from banlearn.limits import MAX_ATTRIBUTES
from banlearn.model.deciding import best_classes, best_others
from banlearn.model.effects import cell_shares
from banlearn.model.explanation import check_has_odds
from banlearn.model.model import Model

LEAST_FALL = 0.005  # A smaller fall would be shown as +0.00 nats.
DECIMALS = 9  # Falls that are equal but for rounding errors go by the order of the columns.


def reasons(
    model: Model, evidence: Evidence, k: int = 3, positive: Any = None, predicted: np.ndarray | None = None
) -> pd.DataFrame:
    """Each row's k largest falls, as texts such as "age: <=25 (+0.84)", and None where it has no more.

    They are about the positive class, if the user or the model names one, and otherwise about each row's predicted
    class. `predicted` gives those classes' positions, where a threshold has decided them.
    """
    check_has_odds(model)
    names = reason_names(model, k)
    logs = model.log_posterior(evidence)
    if positive is not None or model.positive is not None:
        predicted = np.full(evidence.n_rows, model.positive_class(positive))
    elif predicted is None:
        predicted = best_classes(np.exp(logs), model.costs)
    by_attribute = falls(model, evidence, np.column_stack([predicted, best_others(logs, predicted)])).round(DECIMALS)
    findings = [[f"{each.name}: {level}" for level in each.levels] for each in model.schema.attributes]
    texts = np.full((evidence.n_rows, len(names)), None, object)
    for rank, chosen in enumerate(np.argsort(-by_attribute, kind="stable")[:, : len(names)].T):
        sizes = by_attribute[np.arange(evidence.n_rows), chosen]
        for n in np.flatnonzero(sizes >= LEAST_FALL).tolist():
            i = chosen[n]
            texts[n, rank] = f"{findings[i][evidence.codes[i][n]]} ({sizes[n]:+.2f})"
    return pd.DataFrame(texts, columns=names, dtype=object)


def reason_names(model: Model, k: int) -> list[str]:
    """Of the columns of reasons. There are never more than attributes."""
    if not is_whole(k, 1, MAX_ATTRIBUTES):
        raise BanlearnError(f"The number of reasons must be a whole number from 1 up; got {k!r}.")
    return [f"reason_{rank + 1}" for rank in range(min(k, len(model.schema.attributes)))]


def typical_shares(model: Model) -> list[np.ndarray]:
    """The share of the rows at each level of each attribute."""
    return [cells.reshape(-1, cells.shape[-1]).sum(0) for cells in cell_shares(model.network)]


def falls(model: Model, evidence: Evidence, pairs: np.ndarray) -> np.ndarray:
    """falls[n, i] in the log-odds of pairs[n, 0] against pairs[n, 1], were attribute i typical. A gap has 0."""
    shares = typical_shares(model)

    def of_run(network: Network, run: Evidence, rows: Selection) -> np.ndarray:
        divisors = model.calibration.divisors(run)

        def log_odds(joint: np.ndarray) -> np.ndarray:
            first, second = np.take_along_axis(model.class_scores(joint, divisors), pairs[rows].T, 0)
            return first - second

        messages = Messages(network, run)
        beliefs = messages.marginals(np.ones_like(messages.joint))
        actual = log_odds(messages.joint)
        results = np.zeros((len(shares), run.n_rows))
        for i, factors in _factors_by_attribute(network).items():
            typical = {factor: _with_typical(factor, i, shares[i]) for factor in factors}
            changes = (_change(after - before, i, run, beliefs) for before, after in typical.items())
            joint = reduce(np.add, changes, messages.joint)
            if network.dag.most_parents > 1:
                _redo_rows_with_several_gaps(joint, typical, i, network, run)
            results[i] = (run.codes[i] != GAP) * (actual - log_odds(joint))
        return results.T

    return model.in_runs(of_run, evidence, len(shares), keeping=True)


def _factors_by_attribute(network: Network) -> dict[int, list[Factor]]:
    factors = defaultdict(list)
    for factor in network.factors:
        for i in factor.variables:
            factors[i].append(factor)
    return factors


def _with_typical(factor: Factor, i: int, shares: np.ndarray) -> Factor:
    """The factor with the typical entry at every level of attribute i."""
    return replace(factor, logs=np.broadcast_to(factor.mean_over(i, shares).over(factor.variables), factor.logs.shape))


def _change(difference: Factor, i: int, run: Evidence, beliefs: dict[int, np.ndarray]) -> np.ndarray:
    """What a difference in one of attribute i's factors adds to the joint[c, h, n].

    Where another of its variables is a gap, that is ln E[exp(difference)] under what the row makes one believe of the
    gap. These changes add up if the gaps around i are independent, as they are in a forest.
    """
    change = difference.entries(run.codes)
    for j in (beliefs.keys() & difference.variables) - {i}:
        rows = np.flatnonzero(run.gaps[j])
        codes = {k: run.codes[k][rows] for k in difference.variables if k != j}
        ratios = np.exp(difference.over([j, *codes]))[..., *codes.values()]
        change = np.broadcast_to(change, (*beliefs[j].shape[:2], run.n_rows)).copy()
        change[..., rows] = log(np.einsum("chxk,chxk->chk", beliefs[j], ratios))
    return change


def _redo_rows_with_several_gaps(
    joint: np.ndarray, new: dict[Factor, Factor], i: int, network: Network, run: Evidence
) -> None:
    """With several parents, the changes around attribute i depend on each other if two of them hold a gap."""
    gaps = [run.gaps[j] for factor in new for j in factor.variables if j in run.gaps and j != i]
    rows = np.flatnonzero((sum(gaps) > 1) & (run.codes[i] != GAP))
    if len(rows):
        tables, tilts = ([new.get(factor, factor) for factor in each] for each in (network.tables, network.tilts))
        joint[..., rows] = collect(replace(network, tables=tables, tilts=tilts), run.take(rows))
