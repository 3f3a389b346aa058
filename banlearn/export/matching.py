"""How an engine without banlearn finds the level of a raw value."""

from dataclasses import dataclass

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.cells import EXACT_INTEGERS
from banlearn.data.matching import TextLookup
from banlearn.errors import BanlearnError
from banlearn.model.model import Model


@dataclass(frozen=True)
class Matching:
    """A value among `exact` has that level. Any other is placed among the `cuts` or, with none, is unseen.

    The values are texts if the attribute is text, and otherwise numbers on the scale of `Cells`.
    """

    attribute: Attribute
    gap_texts: list[str]
    exact: dict[str, int] | dict[float, int]
    cuts: tuple[float, ...] | None = None


def matchings(model: Model) -> list[Matching]:
    return [*map(_matching, model.schema.with_markers(model.spelling.na).attributes)]


def _matching(attribute: Attribute) -> Matching:
    lookup = attribute.lookup
    if isinstance(lookup, TextLookup):
        typed = [f"{key}{end}".removesuffix(".") for key in lookup.numerals for end in ("", "0")]
        spellings = [*lookup.exact, *typed, "0", "0.0", "true", "false", *(text[:10] for text in lookup.levels)]
        spellings += [text + end for text in lookup.levels if lookup.moments for end in (":00", " 00:00:00")]
        found = {text: lookup.find(text) for text in spellings}
        return Matching(attribute, [], {text: level for text, level in found.items() if level is not None})
    if isinstance(attribute, Bins):
        is_huge = attribute.origin != 0
    else:
        is_huge = any(isinstance(value, int) and abs(value) > EXACT_INTEGERS for value in attribute.values)
    if is_huge:
        raise BanlearnError(
            f"{attribute.name!r} holds whole numbers beyond 2**53, which an engine's floats can't tell apart. "
            "Subtract a constant from it, or make it text, and fit again."
        )
    return Matching(attribute, sorted(lookup.gap_texts), lookup.rounded_up | dict(lookup.exact), lookup.cuts)
