"""How an engine without banlearn finds the level of a raw value."""

from dataclasses import dataclass

import pandas as pd

from banlearn.data.attributes import Attribute, Bins, Categories, as_stored
from banlearn.data.cells import EXACT_INTEGERS
from banlearn.data.codes import GAP
from banlearn.data.labels import loose_text
from banlearn.errors import BanlearnError
from banlearn.model.model import Model
from banlearn.reading.options import ReadOptions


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
    """The texts that mark a gap in the model's files, such as "" or -999, mark one here too."""
    options = ReadOptions(model=model)
    return [_matching(each, sorted(options.gap_texts(each.name))) for each in model.schema.attributes]


def _matching(attribute: Attribute, gap_texts: list[str]) -> Matching:
    if isinstance(attribute, Categories) and attribute.kind == "text":
        return Matching(attribute, gap_texts, dict.fromkeys(gap_texts, attribute.gap_code) | _spellings(attribute))
    markers = pd.to_numeric(pd.Series(gap_texts if attribute.kind == "number" else []), errors="coerce").dropna()
    gaps = dict.fromkeys(map(float, markers), attribute.gap_code)
    if isinstance(attribute, Bins):
        is_huge = attribute.origin != 0
    else:
        is_huge = any(isinstance(value, int) and abs(value) > EXACT_INTEGERS for value in attribute.values)
    if is_huge:
        raise BanlearnError(
            f"{attribute.name!r} holds whole numbers beyond 2**53, which an engine's floats can't tell apart. "
            "Subtract a constant from it, or make it text, and fit again."
        )
    if isinstance(attribute, Bins):
        return Matching(attribute, gap_texts, attribute.special_levels | gaps, attribute.cuts)
    if attribute.is_quantity:
        return Matching(attribute, gap_texts, gaps, tuple(attribute.midpoints))
    levels = dict(zip(map(float, attribute.values), attribute.value_codes, strict=True))
    stored = {number: level for value, level in levels.items() for number in as_stored(value)}
    return Matching(attribute, gap_texts, gaps | stored | levels)


def _spellings(attribute: Categories) -> dict[str, int]:
    """Each value's text, and what an engine makes of it if it holds the column as numbers, truth values or dates."""
    texts = [str(value) for value in attribute.values]
    typed = [text for text in map(loose_text, texts) if text.lstrip("-")[:1].isdecimal()]
    as_floats = [f"{text}.0" for text in typed if text.removeprefix("-").isdecimal()]
    as_days = [text.removesuffix(" 00:00:00") for text in typed]
    spellings = [*texts, *typed, *as_floats, *as_days, "true", "false"]
    found = {text: attribute.find(text, loosely=True) for text in spellings}
    return {text: level for text, level in found.items() if level != GAP}
