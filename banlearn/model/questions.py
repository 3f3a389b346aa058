"""Questions about one case: the probabilities of the class or of an attribute, and which finding to seek next."""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.schema import Schema
from banlearn.errors import BanlearnError, listing
from banlearn.inference.case import log_joint
from banlearn.inference.engine import Messages
from banlearn.inference.factors import SUBTYPE, TINY, log_sum, mutual_information
from banlearn.model.findings import Findings
from banlearn.model.model import Model


def query(model: Model, given: Any, about: Any = None) -> pd.Series:
    findings = possible_findings(model, given)
    if about is None or str(about) == model.schema.target.name:
        return pd.Series(_class_probabilities(model, findings), model.class_index, name="probability", copy=False)
    check_frequencies(model, "`about=`")
    i = model.schema.index(str(about))
    return pd.Series(_level_probabilities(model, findings, i), model.levels(i), name="probability", copy=False)


def next_test(model: Model, given: Any, costs: Any = None) -> pd.DataFrame:
    """I(class; attribute | findings) for each attribute whose level isn't known."""
    findings = possible_findings(model, given)
    attributes = model.schema.attributes
    classes = _class_probabilities(model, findings)
    messages = Messages(model.network, findings.case.as_evidence(len(attributes)))
    by_class = messages.marginals(np.exp(messages.joint - log_sum(messages.joint, SUBTYPE)))
    information = []
    for i, marginal in sorted(by_class.items()):
        # A test that is done has a result, so a level for gaps is not among its outcomes.
        results = marginal.sum(SUBTYPE)[:, : attributes[i].n_levels - attributes[i].gap_level, 0]
        information.append(
            mutual_information(classes[:, None] * results / np.maximum(results.sum(1, keepdims=True), TINY))
        )
    unknown = sorted(by_class)
    names = pd.Index([attributes[i].name for i in unknown], name="attribute")
    tests = pd.DataFrame({"information": np.array(information, float)}, names)
    if costs is not None:
        tests["cost"] = _costs(model.schema, costs)[unknown]
        tests["information_per_cost"] = tests.information / tests.cost
    return tests.sort_values(tests.columns[-1], ascending=False, kind="stable")


def check_frequencies(model: Model, what: str) -> None:
    if model.tuning:
        raise BanlearnError(
            f"{what} needs a model that isn't tuned: a tuned model's tables get the class right, but aren't the "
            "attributes' frequencies. Fit a BANClassifier, which is what the command fits without --tune."
        )


def possible_findings(model: Model, given: Any) -> Findings:
    """The findings, unless the network gives them a probability of 0, as it can without smoothing."""
    findings = Findings.of(model, given)
    if (deepened := model.network.with_deeper_zeros) is None:
        return findings
    joints = (log_joint(network.conditionals, findings.case) for network in (model.network, deepened))
    usual, deeper = (np.logaddexp.reduce(_with_class(joint, findings), None) for joint in joints)
    if deeper < usual - 1:
        known = [f"{name}={value}" for name, value in given.items()]
        raise BanlearnError(f"The findings {listing(known, 30)} are impossible together: their probability is 0.")
    return findings


def _with_class(joint: np.ndarray, findings: Findings) -> np.ndarray:
    """joint[..., c, h], with any finding about the class."""
    return joint if findings.of_class is None else joint + findings.of_class[:, None]


def _class_probabilities(model: Model, findings: Findings) -> np.ndarray:
    case = findings.case
    size = len(model.schema.attributes)
    if len(case.levels) == size:
        joint = model.network.for_complete_rows.lookup.of_case(case.levels)
    else:
        joint = log_joint(model.network.conditionals, case)
    divisor = model.calibration.divisor(findings.known(size)) if model.calibration.overlap else 1.0
    return _normalised(_with_class(model.class_scores(joint[..., None], divisor), findings))


def _level_probabilities(model: Model, findings: Findings, i: int) -> np.ndarray:
    if i in findings.case.levels:
        return np.eye(1, model.network.n_levels[i], findings.case.levels[i])[0]
    return _normalised(_with_class(log_joint(model.network.conditionals, findings.case, i), findings))


def _normalised(logs: np.ndarray) -> np.ndarray:
    """The probabilities along the first axis, with the others summed out."""
    by_level = np.logaddexp.reduce(logs.reshape(len(logs), -1), 1)
    return np.exp(by_level - np.logaddexp.reduce(by_level))


def _costs(schema: Schema, given: Any) -> np.ndarray:
    if not isinstance(given, Mapping | pd.Series):
        raise BanlearnError(f"The tests' costs must be a dict by column; got {given!r}.")
    costs = np.ones(len(schema.attributes))
    for name, cost in given.items():
        if not (isinstance(cost, Real) and 0 < float(cost) < inf):
            raise BanlearnError(f"The cost of {name!r} must be a number above 0; got {cost!r}.")
        if str(name) not in schema.unselected:
            costs[schema.index(str(name))] = cost
    return costs
