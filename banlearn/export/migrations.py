"""Bring an older model file's content up to today's format."""

from typing import Any

from banlearn.data.attributes import may_be_quantity
from banlearn.data.options import column_names


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    if content["version"] == 1:
        _from_1_to_2(content)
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
