"""Turn a scorecard into probability tables with the same P(class | all attributes).

Adding the same amount to every class's entry in a cell changes no such prediction. It does change the network's
marginals, and so each prediction with gaps. These shared amounts are chosen to make the marginals match the data's.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from banlearn.counting.row_counts import RowCounts
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.graph import Dag
from banlearn.inference.engine import Messages
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import CLASS, COMPONENT_AXES, SUBTYPE, Factor, log, log_sum
from banlearn.inference.network import Network
from banlearn.learning.families import Families
from banlearn.learning.gaps import with_gaps_filled
from banlearn.learning.smoothing import smoothing_for

EM_ROWS = 5_000  # So many rows show well enough what the gaps hold.
PRIOR_WEIGHT = 100  # Every answer on few findings rests on the class prior, so it counts for far more than a family.
RARE_CELL = 1e-4  # The solver scales a cell with a smaller share as if it had this one, which keeps its steps short.
SOLVER = {"maxiter": 40, "ftol": 1e-5}


def counted_network(schema: Schema, rows: Rows, dag: Dag) -> Network:
    """The textbook network of those rows. EM fills their gaps, so that it is right where they are missing at random."""
    families = Families.of(RowCounts(rows), dag)
    smoothing = smoothing_for(families, schema)
    every_kth = rows.take(np.arange(0, len(rows), 1 + len(rows) // EM_ROWS))  # The rows are in the order of a hash.
    return smoothing.network(with_gaps_filled(families, every_kth, smoothing))


def as_network(card: Network, counted: Network) -> Network:
    """The card's network on the arcs of `counted`, with marginals like its, which were estimated from the counts.

    Subtypes without arcs have learnt marginals that suit their answers, and keep them.
    """
    tables = [
        Factor(family.variables, log(shares / shares.sum(-1, keepdims=True))[None, None])
        + replace(table, logs=table.logs - table.logs.mean(CLASS))
        for table, family, shares in zip(card.tables, counted.tables, _family_shares(counted), strict=True)
    ]
    network = replace(card, dag=counted.dag, tables=tables)
    return matched(network, network if card.tilts and not counted.dag.arcs else counted, counted)


def matched(network: Network, like: Network, counted: Network) -> Network:
    """Add to the tables the shared amounts that bring their marginals nearest to `like`'s, and P(c) to `counted`'s.

    They minimise KL(like ‖ network) + PRIOR_WEIGHT · KL(the counted P(c) ‖ the network's).
    """
    if not network.tables:
        return network.normalised()
    prior = np.exp(counted.prior.logs[:, 0])
    shares = _family_shares(like)
    wanted = np.concatenate([each.ravel() for each in shares])
    ends = np.cumsum([each.size for each in shares])[:-1]
    scale = (wanted + RARE_CELL) ** -0.5  # This makes the Hessian's diagonal about 1.

    def moved(amounts: np.ndarray) -> Network:
        parts = zip(network.tables, np.split(amounts, ends), strict=True)
        return replace(network, tables=[replace(t, logs=t.logs + part.reshape(t.n_levels)) for t, part in parts])

    def objective(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        amounts = scale * unknowns
        messages = _without_findings(moved(amounts))
        by_class = log_sum(messages.joint, SUBTYPE)
        total = log_sum(by_class, CLASS)
        loss = total.item() - wanted @ amounts + PRIOR_WEIGHT * prior @ (log(prior) + (total - by_class).ravel())
        slopes = (1 + PRIOR_WEIGHT) * np.exp(by_class - total) - PRIOR_WEIGHT * prior[:, None, None]
        counts = messages.expected_counts(slopes * np.exp(messages.joint - by_class), range(len(shares)))
        return loss, scale * (np.concatenate([each.sum(COMPONENT_AXES).ravel() for each in counts]) - wanted)

    network = network.without_tilts.normalised().with_tilts(network.tilts)  # The loss then starts near 0.
    found = minimize(objective, np.zeros(len(wanted)), method="L-BFGS-B", jac=True, options=SOLVER)
    return replace(moved(scale * found.x), tilts=()).normalised().with_tilts(network.tilts)


def _without_findings(network: Network) -> Messages:
    return Messages(network, Evidence.nothing(len(network.tables)))


def _family_shares(network: Network) -> list[np.ndarray]:
    """P(its parent's level, own level) for each attribute."""
    messages = _without_findings(network)
    return [each.sum(COMPONENT_AXES) for each in messages.expected_counts(messages.posterior, range(len(network.dag)))]
