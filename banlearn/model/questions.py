"""Questions about one case: the classes' probabilities given some findings, and which finding to seek next."""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.cells import as_cells, plain
from banlearn.data.codes import GAP
from banlearn.data.schema import Schema, UnseenValues
from banlearn.errors import BanlearnError
from banlearn.model.model import Model
from banlearn.model.network import TINY, Network, log
from banlearn.model.subtypes import class_scores

PLAIN_TYPES = (str, int, float, bool, np.integer, np.float64, np.bool_)


def query(model: Model, findings: Any) -> pd.Series:
    levels = levels_of(model.schema, findings)
    if levels.min(initial=0) >= 0:
        joint = model.for_complete_rows.log_joint(levels)
    else:
        joint, _, _ = _upward(model.components, levels)
    scores = class_scores(joint[:, None], len(model.classes))[:, 0]
    chances = np.exp(scores - scores.max())
    return pd.Series(chances / chances.sum(), model.class_index, name="probability", copy=False)


def next_test(model: Model, findings: Any, costs: Any = None) -> pd.DataFrame:
    """I(class; attribute | findings) for each attribute that isn't known."""
    levels = levels_of(model.schema, findings)
    unknown = np.flatnonzero(levels < 0).tolist()
    joints = _joints(model.components, levels)
    by_class = [joints[i].reshape(len(model.classes), -1, joints[i].shape[1]).sum(1) for i in unknown]
    names = pd.Index([model.schema.attributes[i].name for i in unknown], name="attribute")
    tests = pd.DataFrame({"information": np.array([*map(_information, by_class)], float)}, names)
    if costs is not None:
        tests["cost"] = _costs(model.schema, costs)[unknown]
        tests["information_per_cost"] = tests.information / tests.cost
    return tests.sort_values(tests.columns[-1], ascending=False, kind="stable")


def levels_of(schema: Schema, findings: Any) -> np.ndarray:
    """Each attribute's level, or GAP where it is to be summed out."""
    if not isinstance(findings, Mapping | pd.Series):
        raise BanlearnError(f"The findings must be a dict or a Series by column; got a {type(findings).__name__}.")
    levels = [GAP] * len(schema.attributes)
    unseen = UnseenValues()
    for name, value in findings.items():
        if name not in schema.positions and str(name) in schema.identifiers:
            continue
        i = schema.index(str(name))
        attribute = schema.attributes[i]
        if isinstance(value, PLAIN_TYPES) and attribute.kind in ("text", "number") and value == value:
            levels[i] = attribute.find(value if isinstance(value, float) else plain(value))
        if levels[i] == GAP:  # the long way round, for a gap, a date or a value spelt otherwise
            codes, values = attribute.encode(as_cells(pd.Series([value]), attribute.name))
            levels[i] = int(codes[0])
            unseen.add(attribute.name, values)
    unseen.warn()
    return np.array(levels, np.intp)


def _upward(network: Network, levels: np.ndarray) -> tuple[np.ndarray, dict[int, np.ndarray], dict[int, np.ndarray]]:
    """ln P(c, findings). Then, up to a factor for each class, the likelihood of the findings in each attribute's
    subtree: as [c, its level], and as [c, its parent's level].
    """
    joint = network.log_prior.copy()
    below: dict[int, np.ndarray] = {}
    messages: dict[int, np.ndarray] = {}
    for i in network.forest.upward:
        table = network.tables[i]
        logs = np.zeros((len(table), table.shape[2]))
        if levels[i] != GAP:
            logs[:, np.arange(table.shape[2]) != levels[i]] = -inf
        for child in network.forest.children[i]:
            logs += np.log(messages[child])
        peak = logs.max(1)
        joint += peak
        below[i] = np.exp(logs - peak[:, None])
        messages[i] = np.maximum(np.einsum("cpx,cx->cp", table, below[i]), TINY)
    for root in network.forest.roots:
        joint += np.log(messages[root][:, 0])
    return joint, below, messages


def _joints(network: Network, levels: np.ndarray) -> dict[int | None, np.ndarray]:
    """P(c, attribute i is x | findings) as joints[i][c, x]."""
    joint, below, messages = _upward(network, levels)
    chances = np.exp(joint - joint.max())
    joints: dict[int | None, np.ndarray] = {None: chances[:, None] / chances.sum()}
    for i in network.forest.downward:
        from_parent = joints[network.forest.parents[i]] / messages[i]
        joints[i] = below[i] * np.einsum("cp,cpx->cx", from_parent, network.tables[i])
    return joints


def _information(joint: np.ndarray) -> float:
    independent = np.outer(joint.sum(1), joint.sum(0))
    return max(float((joint * (log(joint) - log(independent))).sum()), 0.0)


def _costs(schema: Schema, given: Any) -> np.ndarray:
    if not isinstance(given, Mapping | pd.Series):
        raise BanlearnError(f"The tests' costs must be a dict by column; got {given!r}.")
    costs = np.ones(len(schema.attributes))
    for name, cost in given.items():
        if not (isinstance(cost, Real) and 0 < float(cost) < inf):
            raise BanlearnError(f"The cost of {name!r} must be a number above 0; got {cost!r}.")
        costs[schema.index(str(name))] = cost
    return costs
