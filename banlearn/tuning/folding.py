"""Turn a scorecard into ordinary probability tables with the same P(class | all attributes).

Adding the same amount to every class's entry in a cell changes no such prediction, but it does change the network's
marginals, and so each prediction with gaps. That freedom is spent on making the marginals match the data's.
"""

import numpy as np

from banlearn.model.network import Network
from banlearn.search.forests import NONE, preorder
from banlearn.tuning.scorecard import Scorecard

SWEEPS, TILTS = 8, 10
LONGEST_STEP = 3.0  # nats; an unbounded tilt could push a cell below the smallest float


def _log_sum(logs: np.ndarray, axis: int) -> np.ndarray:
    peak = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - peak).sum(axis, keepdims=True)) + peak


def family_marginals(network: Network) -> list[np.ndarray]:
    """P(c, parent's level, own level) for each attribute."""
    joints: dict[int, np.ndarray] = {}
    for i in preorder(network.parents):
        parent = int(network.parents[i])
        above = network.prior[:, None] if parent == NONE else joints[parent].sum(1)
        joints[i] = above[:, :, None] * network.tables[i]
    return [joints[i] for i in range(len(joints))]


def fold(card: Scorecard, untuned: Network) -> Network:
    wanted = [np.log(joint.sum(0)) for joint in family_marginals(untuned)]
    logs = [table - table.mean(0) + pair - _log_sum(pair, 1) for table, pair in zip(card.tables, wanted, strict=True)]
    log_prior = _normalise(card.parents, card.bias, logs)
    for _ in range(SWEEPS):
        log_prior = _sweep(card.parents, log_prior, logs, wanted)
    for _ in range(TILTS):
        tilted = _tilt(card.parents, log_prior, logs, np.log(untuned.prior))
        if tilted is None:
            break
        log_prior, logs = tilted
    return _network(card.parents, log_prior, logs)


def _network(parents: np.ndarray, log_prior: np.ndarray, logs: list[np.ndarray]) -> Network:
    return Network(parents, np.exp(log_prior), [np.exp(table) for table in logs])


def _tilt(
    parents: np.ndarray, log_prior: np.ndarray, logs: list[np.ndarray], wanted: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]] | None:
    """One Newton step toward the wanted class prior, by favouring the cells that are typical of the rarer classes.

    None if the prior is right already, or no step helps.
    """

    def distance(log_prior: np.ndarray) -> float:
        return float(np.exp(wanted) @ (wanted - log_prior))

    if distance(log_prior) < 1e-6:
        return None
    given_class = family_marginals(_network(parents, np.zeros(len(wanted)), logs))
    typical = [cells / (np.tensordot(np.exp(wanted), cells, 1) + 1e-300) for cells in given_class]
    slopes = sum(np.tensordot(cells, lift, ((1, 2), (1, 2))) for cells, lift in zip(given_class, typical, strict=True))
    slopes -= np.exp(log_prior) @ slopes
    root = np.exp(wanted / 2)
    step = np.linalg.lstsq(root[:, None] * slopes * root, root * (wanted - log_prior), rcond=1e-4)[0] * root
    changes = [np.tensordot(step, lift, 1) for lift in typical]
    largest = max([LONGEST_STEP, *(abs(change).max() for change in changes)])
    for size in LONGEST_STEP / largest * 0.5 ** np.arange(6):
        trial = [table + size * change for table, change in zip(logs, changes, strict=True)]
        if distance(trial_prior := _normalise(parents, log_prior, trial)) < distance(log_prior):
            return trial_prior, trial
    return None


def _normalise(parents: np.ndarray, bias: np.ndarray, logs: list[np.ndarray]) -> np.ndarray:
    """From the leaves up, normalise each table in place and pass its normaliser to its parent. Returns the prior."""
    for i in reversed(preorder(parents)):
        normaliser = _log_sum(logs[i], 2)
        logs[i] = logs[i] - normaliser
        if parents[i] == NONE:
            bias = bias + normaliser[:, 0, 0]
        else:
            logs[parents[i]] = logs[parents[i]] + normaliser.swapaxes(1, 2)
    return bias - _log_sum(bias, 0)


def _sweep(parents: np.ndarray, log_prior: np.ndarray, logs: list[np.ndarray], wanted: list[np.ndarray]) -> np.ndarray:
    """Iterative proportional fitting: walk round the forest, and scale each family to its wanted P(parent, x)."""
    here = log_prior[:, None, None]  # ln P(c, the level of the attribute where the walk stands)
    path: list[tuple[int, np.ndarray]] = []
    for i in [*preorder(parents), NONE]:
        while path and (i == NONE or path[-1][0] != parents[i]):
            finished, backward = path.pop()
            joint = backward + here.swapaxes(1, 2)
            here = _log_sum(joint, 2)
            logs[finished] = joint - here
        if i != NONE:
            joint = here + logs[i]
            joint += wanted[i] - _log_sum(joint, 0)
            own = _log_sum(joint, 1)
            path.append((i, joint - own))
            here = own.swapaxes(1, 2)
    return here[:, 0, 0] - _log_sum(here[:, 0, 0], 0)
