"""Bring an older model file's content up to today's format."""

from typing import Any

import numpy as np

from banlearn.data.attributes import may_be_quantity
from banlearn.data.options import column_names
from banlearn.inference.factors import TINY, log, mutual_information


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    if content["version"] == 1:
        _from_1_to_2(content)
    if content["version"] == 2:  # noqa: PLR2004
        _from_2_to_3(content)
    return content


def _from_1_to_2(content: dict[str, Any]) -> None:
    """Entries that format 2 only adds have defaults that mean what format 1 did."""
    content.update(version=2, subtypes=None, counts=None, positive=None)
    if content["estimator"] == "TunedBANClassifier":
        content["parameters"]["subtypes"] = 1
    if content["scores"]["criterion"] == "tuned":
        content["scores"]["criterion"] = "mdl"
    categorical = column_names(content["parameters"]["categorical"], content["columns"], "categorical")
    for entry in content["attributes"]:
        if "levels" in entry:
            entry["values"] = entry.pop("levels")
            # Format 1 sorted "inf" and "-inf" after the numbers, so such a column is not in order.
            in_order = not entry["pooled"] and not any(isinstance(value, str) for value in entry["values"])
            if in_order and entry["name"] not in categorical and may_be_quantity(entry["kind"], entry["values"]):
                entry["ordered"] = True


def _from_2_to_3(content: dict[str, Any]) -> None:
    """Format 2 held probabilities, at most one parent, and no calibration."""
    content.update(version=3, unselected=[], baseline=None, calibration={"overlap": 0, "weights": []})
    content["constraints"].update(tiers=[], allowed=None)
    content["target"]["log_prior"] = _logs(content["target"].pop("prior")).tolist()
    for entry in content["attributes"]:
        parent = entry.pop("parent")
        logs = _logs(entry.pop("table"))
        entry["parents"] = [] if parent is None else [parent]
        entry["log_table"] = (logs.squeeze(1) if parent is None else logs).tolist()
    content["tilts"] = []
    if subtypes := content.pop("subtypes"):
        names = [None, *(entry["name"] for entry in content["attributes"])]
        pairs = zip(names, [subtypes["bias"], *subtypes["tilts"]], strict=True)
        content["tilts"] = [{"attribute": name, "logs": logs} for name, logs in pairs]
    is_textbook = content["estimator"] == "BANClassifier"
    if is_textbook:
        content["parameters"]["calibrate"] = False
    content["scores"].update(
        optimal=is_textbook and content["parameters"]["search"] != "greedy",
        mutual_information=content["counts"] and [*map(_mutual_information, content["counts"]["levels"])],
        shared_arcs=[],
    )


def _logs(probabilities: Any) -> np.ndarray:
    return log(np.array(probabilities, float))


def _mutual_information(counts: Any) -> float:
    n = np.array(counts, float)
    return mutual_information(n / max(n.sum(), TINY))
