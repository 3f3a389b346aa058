"""The model as JSON data, for the page's scripts."""

from dataclasses import asdict
from math import isfinite
from typing import Any

import numpy as np

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.matching import NumberLookup
from banlearn.inference.factors import FIRST_LEVEL_AXIS, Factor
from banlearn.model.model import Model

DIGITS = 10  # Answers then match Python's far beyond what the page shows, at half the size of full precision.


def calculator_data(model: Model) -> dict[str, Any]:
    return {
        "network": network_data(model),
        "classes": [str(label) for label in model.classes],
        "costs": None if model.costs is None else model.costs.tolist(),
        "numberLookups": [_number_lookup(attribute) for attribute in model.schema.attributes],
        # A tuned model's tables get the class right, but aren't the attributes' frequencies.
        "expectsLevels": model.tuning is None,
    }


def network_data(model: Model) -> dict[str, Any]:
    """What engine.js needs."""
    network = model.network
    return {
        "nLevels": network.n_levels,
        "nResults": [attribute.n_levels - attribute.gap_level for attribute in model.schema.attributes],
        "components": network.components,
        "factors": [_factor(factor) for factor in network.factors],
        "plan": [asdict(step) for step in network.plan],
        "logPrior": model.log_class_prior.tolist(),
        "overlap": model.calibration.overlap,
        "weights": model.calibration.weights.tolist(),
    }


def _factor(factor: Factor) -> dict[str, Any]:
    """logs[c][h] is a flat table, in which the last variable runs fastest."""
    logs = factor.logs.reshape(*factor.logs.shape[:FIRST_LEVEL_AXIS], -1)
    return {"variables": factor.variables, "logs": np.char.mod(f"%.{DIGITS}g", logs).astype(float).tolist()}


def _number_lookup(attribute: Attribute) -> dict[str, Any] | None:
    """How a typed number finds its level, or None if the attribute has no ranges that JavaScript's numbers can hold."""
    if attribute.kind != "number" or (isinstance(attribute, Bins) and attribute.origin):
        return None
    lookup = attribute.lookup
    if not isinstance(lookup, NumberLookup) or lookup.cuts is None:
        return None
    return {
        "cuts": lookup.cuts,
        "exact": [[number, level] for number, level in lookup.exact.items() if isfinite(number)],
    }
