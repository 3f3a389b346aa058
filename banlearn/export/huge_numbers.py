"""SQL and ONNX hold numbers as doubles, so they refuse a model whose whole numbers are too large for those."""

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.cells import EXACT_INTEGERS
from banlearn.data.schema import Schema
from banlearn.errors import BanlearnError


def check_exact_numbers(schema: Schema) -> None:
    for attribute in filter(_has_huge_numbers, schema.attributes):
        raise BanlearnError(
            f"{attribute.name!r} holds whole numbers beyond 2**53, which an engine's floats can't tell apart. "
            "Subtract a constant from it, or make it text, and fit again."
        )


def _has_huge_numbers(attribute: Attribute) -> bool:
    if isinstance(attribute, Bins):
        return attribute.origin != 0
    is_huge = (isinstance(value, int) and abs(value) > EXACT_INTEGERS for value in attribute.values)
    return attribute.kind != "text" and any(is_huge)
