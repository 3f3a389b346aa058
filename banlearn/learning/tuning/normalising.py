"""Turn a scorecard into ordinary probability tables with the same P(class | all attributes).

Adding the same amount to every class's entry in a cell changes no such prediction, but it does change the network's
marginals, and so each prediction with gaps. That freedom is spent on making the marginals match the data's.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import TypeVar

import numpy as np

from banlearn.learning.tuning.scorecard import Scorecard
from banlearn.model.log_tables import LogTables, log_sum
from banlearn.model.network import TINY, Network
from banlearn.model.subtypes import Subtypes, class_log_prior

SWEEPS = 8
MOST_STEPS = 10
LONGEST_STEP = 3.0  # nats; an unbounded tilt could push a cell below the smallest float
HALVINGS = 6
CLOSE_ENOUGH = 1e-6  # nats between the wanted class prior and the network's
NEGLIGIBLE_SLOPE = 1e-4  # of the steepest: a direction this flat can't move the prior

State = TypeVar("State")


def as_network(card: Scorecard, untuned: Network) -> Network:
    """The card's network whose marginals are closest to those of `untuned`, which was estimated from the counts."""
    wanted_pairs = [np.log(joint.sum(0)) for joint in untuned.family_marginals()]
    tables = [
        table - table.mean(0) + pair - log_sum(pair, 1) for table, pair in zip(card.tables, wanted_pairs, strict=True)
    ]
    logs = LogTables.normalised(card.forest, card.bias, tables)
    for _ in range(SWEEPS):
        logs = _swept(logs, wanted_pairs)

    def moved(old: LogTables, changes: list[np.ndarray]) -> LogTables:
        return LogTables.normalised(old.forest, old.prior, [*map(np.add, old.tables, changes)])

    def given_class(each: LogTables) -> list[np.ndarray]:
        return LogTables(each.forest, np.zeros(len(each.prior)), each.tables).network().family_marginals()

    return _toward_prior(logs, untuned.prior, attrgetter("prior"), given_class, moved).network()


def with_class_prior(subtypes: Subtypes, plain: Network, wanted_prior: np.ndarray) -> Subtypes:
    """Add a tilt that all components share, so that a row with no findings gets that prior."""
    n_classes = len(wanted_prior)

    def moved(old: Subtypes, changes: list[np.ndarray]) -> Subtypes:
        return Subtypes(old.bias, [*map(np.add, old.tilts, changes)])

    def given_class(each: Subtypes) -> list[np.ndarray]:
        joints = [joint.sum(1) for joint in each.network(plain).family_marginals()]
        by_class = [joint.reshape(n_classes, len(each), -1).sum(1, keepdims=True) for joint in joints]
        return [joint / (joint.sum(2, keepdims=True) + TINY) for joint in by_class]

    def log_prior(each: Subtypes) -> np.ndarray:
        return class_log_prior(each.network(plain), n_classes)

    return _toward_prior(subtypes, wanted_prior, log_prior, given_class, moved)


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
            here = log_sum(joint, 2)
            tables[finished] = joint - here

    for i in logs.forest.downward:
        climb_to(logs.forest.parents[i])
        joint = here + tables[i]
        joint += wanted_pairs[i] - log_sum(joint, 0)
        own = log_sum(joint, 1)
        path.append((i, joint - own))
        here = own.swapaxes(1, 2)
    climb_to(None)
    prior = here[:, 0, 0]
    return LogTables(logs.forest, prior - log_sum(prior, 0), tables)


def _divergence(prior: np.ndarray, log_prior: np.ndarray) -> float:
    return float(prior @ (np.log(prior) - log_prior))


def _toward_prior(
    state: State,
    wanted: np.ndarray,
    log_prior: Callable[[State], np.ndarray],
    given_class: Callable[[State], list[np.ndarray]],
    moved: Callable[[State, list[np.ndarray]], State],
) -> State:
    """Take Newton steps, each halved until it helps, until the class prior is the wanted one or no step helps."""
    for _ in range(MOST_STEPS):
        distance = _divergence(wanted, log_prior(state))
        if distance < CLOSE_ENOUGH:
            break
        changes = _newton_step(given_class(state), log_prior(state), wanted)
        largest = max([LONGEST_STEP, *(abs(change).max() for change in changes)])
        sizes = LONGEST_STEP / largest * 0.5 ** np.arange(HALVINGS)
        trials = (moved(state, [size * change for change in changes]) for size in sizes)
        nearer = next((trial for trial in trials if _divergence(wanted, log_prior(trial)) < distance), None)
        if nearer is None:
            break
        state = nearer
    return state


def _newton_step(given_class: list[np.ndarray], log_prior: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
    """A change[p, x] to each table, the same for all classes, that favours the cells typical of the too rare ones.

    given_class[i][k, p, x] is P(p, x | k). Direction k adds lift[k, p, x] = P(p, x | k) / P(p, x) to each cell. A unit
    of it changes ln P(c) by the mean lift in class c, less the mean over the classes.
    """
    lifts = [cells / (np.tensordot(wanted, cells, 1) + TINY) for cells in given_class]
    slopes = sum(np.tensordot(cells, lift, ((1, 2), (1, 2))) for cells, lift in zip(given_class, lifts, strict=True))
    slopes -= np.exp(log_prior) @ slopes
    root = np.sqrt(wanted)  # weighs each class's equation by its probability
    weighted_slopes = root[:, None] * slopes * root
    shortfall = root * (np.log(wanted) - log_prior)
    step = root * np.linalg.lstsq(weighted_slopes, shortfall, rcond=NEGLIGIBLE_SLOPE)[0]
    return [np.tensordot(step, lift, 1) for lift in lifts]
