"""Turn a scorecard into ordinary probability tables with the same P(class | all attributes).

Adding the same amount to every class's entry in a cell changes no such prediction, but it does change the network's
marginals, and so each prediction with gaps. That freedom is spent on making the marginals match the data's.
"""

from dataclasses import dataclass

import numpy as np

from banlearn.forest import Forest
from banlearn.learning.tuning.scorecard import Scorecard
from banlearn.model.network import TINY, Network

SWEEPS = 8
MOST_TILTS = 10
LONGEST_STEP = 3.0  # nats; an unbounded tilt could push a cell below the smallest float
HALVINGS = 6
CLOSE_ENOUGH = 1e-6  # nats between the wanted class prior and the network's


def as_network(card: Scorecard, untuned: Network) -> Network:
    """The card's network whose marginals are closest to those of `untuned`, which was estimated from the counts."""
    wanted_pairs = [np.log(joint.sum(0)) for joint in untuned.family_marginals()]
    tables = [
        table - table.mean(0) + pair - _log_sum(pair, 1) for table, pair in zip(card.tables, wanted_pairs, strict=True)
    ]
    logs = LogTables.normalised(card.forest, card.bias, tables)
    for _ in range(SWEEPS):
        logs = _swept(logs, wanted_pairs)
    for _ in range(MOST_TILTS):
        tilted = _tilted(logs, np.log(untuned.prior))
        if tilted is None:
            break
        logs = tilted
    return logs.network()


@dataclass(frozen=True)
class LogTables:
    """The logarithms of a network's prior and tables."""

    forest: Forest
    prior: np.ndarray
    tables: list[np.ndarray]

    @classmethod
    def normalised(cls, forest: Forest, bias: np.ndarray, scores: list[np.ndarray]) -> "LogTables":
        """From the leaves up, normalise each table of scores and add its normaliser to its parent's scores."""
        tables = list(scores)
        for i in forest.upward:
            normaliser = _log_sum(tables[i], 2)
            tables[i] = tables[i] - normaliser
            parent = forest.parents[i]
            if parent is None:
                bias = bias + normaliser[:, 0, 0]
            else:
                tables[parent] = tables[parent] + normaliser.swapaxes(1, 2)
        return cls(forest, bias - _log_sum(bias, 0), tables)

    def network(self) -> Network:
        return Network(self.forest, np.exp(self.prior), [np.exp(table) for table in self.tables])


def _log_sum(logs: np.ndarray, axis: int) -> np.ndarray:
    """scipy's logsumexp, whose checks take ten times as long as this on small tables."""
    peak = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - peak).sum(axis, keepdims=True)) + peak


def _swept(logs: LogTables, wanted_pairs: list[np.ndarray]) -> LogTables:
    """Iterative proportional fitting: walk round the forest, and scale each family to its wanted P(parent, x).

    The walk carries ln P(c, the level of the attribute where it stands). Going down an arc it turns the arc's table
    round, into P(parent | c, x), so that on coming back up it can pass on all that has changed below.
    """
    tables = list(logs.tables)
    here = logs.prior[:, None, None]
    path: list[tuple[int, np.ndarray]] = []

    def climb_to(ancestor: int | None) -> None:
        nonlocal here
        while path and path[-1][0] != ancestor:
            finished, turned = path.pop()
            joint = turned + here.swapaxes(1, 2)
            here = _log_sum(joint, 2)
            tables[finished] = joint - here

    for i in logs.forest.downward:
        climb_to(logs.forest.parents[i])
        joint = here + tables[i]
        joint += wanted_pairs[i] - _log_sum(joint, 0)
        own = _log_sum(joint, 1)
        path.append((i, joint - own))
        here = own.swapaxes(1, 2)
    climb_to(None)
    prior = here[:, 0, 0]
    return LogTables(logs.forest, prior - _log_sum(prior, 0), tables)


def _tilted(logs: LogTables, wanted_prior: np.ndarray) -> LogTables | None:
    """One step toward the wanted class prior. None if the prior is right already, or no step helps."""

    def divergence(log_prior: np.ndarray) -> float:
        return float(np.exp(wanted_prior) @ (wanted_prior - log_prior))

    if divergence(logs.prior) < CLOSE_ENOUGH:
        return None
    changes = _newton_step(logs, wanted_prior)
    largest = max([LONGEST_STEP, *(abs(change).max() for change in changes)])
    for size in LONGEST_STEP / largest * 0.5 ** np.arange(HALVINGS):
        scores = [table + size * change for table, change in zip(logs.tables, changes, strict=True)]
        trial = LogTables.normalised(logs.forest, logs.prior, scores)
        if divergence(trial.prior) < divergence(logs.prior):
            return trial
    return None


def _newton_step(logs: LogTables, wanted_prior: np.ndarray) -> list[np.ndarray]:
    """A change[p, x] to each table, the same for all classes, that favours the cells typical of the too rare ones.

    Direction k adds lift[k, p, x] = P(p, x | k) / P(p, x) to each cell. A unit of it changes ln P(c) by the mean lift
    in class c, less the mean over the classes.
    """
    given_class = LogTables(logs.forest, np.zeros(len(wanted_prior)), logs.tables).network().family_marginals()
    lifts = [cells / (np.tensordot(np.exp(wanted_prior), cells, 1) + TINY) for cells in given_class]
    slopes = sum(np.tensordot(cells, lift, ((1, 2), (1, 2))) for cells, lift in zip(given_class, lifts, strict=True))
    slopes -= np.exp(logs.prior) @ slopes
    root = np.exp(wanted_prior / 2)  # weighs each class's equation by its probability
    step = np.linalg.lstsq(root[:, None] * slopes * root, root * (wanted_prior - logs.prior), rcond=1e-4)[0] * root
    return [np.tensordot(step, lift, 1) for lift in lifts]
