"""Settle a schema from training rows: which columns are categories, which are cut, and which are left out."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import islice

from banlearn.data.attributes import Attribute, Categories, may_be_quantity
from banlearn.data.binning import learn_bins
from banlearn.data.cells import Value
from banlearn.data.chunk import Chunk
from banlearn.data.identifiers import is_identifier
from banlearn.data.options import ColumnOptions
from banlearn.data.schema import Schema
from banlearn.data.sources import Source
from banlearn.data.survey import Survey, Tally
from banlearn.data.target import Target
from banlearn.errors import BanlearnError, listing, warn

MANY_CLASSES = 20

# Text "looks like numbers" if it has many different values, and nearly all of the first ones match.
_FIGURES = re.compile(r"[-+$€£]*\d[\d,]*\.\d+%?|[$€£][\d,]+|\d+%|[1-9]\d{0,3}|\d+[-/]\d+[-/]\d+.*")
MANY_FIGURES = 30
FIGURES_TRIED = 100
FIGURES_SHARE = 0.9


def take_survey(source: Source, options: ColumnOptions) -> Survey:
    survey = source.combine("Surveying", partial(_survey_chunk, options, source.in_memory), Survey.merge)
    if not survey.n_rows:
        raise BanlearnError("The table has no rows to learn from (0 samples), or every row's weight is zero.")
    return survey


def _survey_chunk(options: ColumnOptions, in_memory: bool, chunk: Chunk) -> Survey:
    survey = Survey.of(options, chunk)
    return survey if in_memory else replace(survey, sample=survey.sample.at_most())


def discover_schema(survey: Survey, options: ColumnOptions) -> Schema:
    attributes = learn_attributes(survey, options, list(survey.tallies))
    schema = Schema(_distinct_target(survey), tuple(attributes.values()), tuple(survey.tallies), survey.named)
    if schema.identifiers:
        warn(
            f"Left out as identifiers, with a different value in nearly every row: {listing(schema.identifiers)}. "
            "To keep one, name it in `categorical=` or `numeric=`."
        )
    if unread := [name for name, tally in survey.tallies.items() if _looks_like_numbers(tally)]:
        warn(
            f"Read {listing(unread)} as text, although most of it looks like numbers or dates. Convert it first, or "
            "read the file with banlearn.read_table. To keep it as text, name it in `categorical=`."
        )
    n_classes = len(schema.target.classes)
    if n_classes > max(MANY_CLASSES, survey.n_rows / 2):
        warn(f"The target has {n_classes:,} classes in {survey.n_rows:,} rows. Check that it is not a measurement.")
    return schema


def _looks_like_numbers(tally: Tally) -> bool:
    texts = [value for value in islice(tally.counts or (), FIGURES_TRIED) if isinstance(value, str)]
    if tally.kind != "text" or tally.declared or len(texts) < MANY_FIGURES:
        return False
    return sum(bool(_FIGURES.fullmatch(text)) for text in texts) >= FIGURES_SHARE * len(texts)


def _distinct_target(survey: Survey) -> Target:
    name = survey.target.name
    while name in survey.tallies:
        name += "_"
    if name != survey.target.name:
        warn(f"X has a column named {survey.target.name!r}, as the target is. If it is the target, drop it from X.")
    return replace(survey.target, name=name)


def learn_attributes(survey: Survey, options: ColumnOptions, names: list[str]) -> dict[str, Attribute]:
    """An attribute for each of those columns but the identifiers."""
    bins = learn_bins(survey, [name for name in names if survey.tallies[name].counts is None], options)
    attributes: dict[str, Attribute] = {}
    for name in names:
        tally = survey.tallies[name]
        gap_level = tally.gaps and options.missing == "level"
        if name in bins:
            attributes[name] = replace(bins[name], gap_level=gap_level)
        elif tally.counts is not None and not is_identifier(tally):
            values, pooled = commonest(tally, options.max_levels)
            ordered = bool(tally.order) or (may_be_quantity(tally.kind, values) and not tally.declared and not pooled)
            attributes[name] = Categories(name, tally.kind, values, pooled, gap_level, ordered)
    return attributes


def commonest(tally: Tally, most: int) -> tuple[tuple[Value, ...], bool]:
    """The values to keep, in order, and whether any are left over."""
    counts = dict(tally.counts or {})
    for number in [value for value in counts if not isinstance(value, str) and str(value) in counts]:
        counts[number] += counts.pop(str(number))  # 2 and "2" are one level.
    values = in_order(counts, tally.order)
    if len(values) > most:
        kept = set(sorted(values, key=lambda value: -counts[value])[:most])
        values = [value for value in values if value in kept]
    return tuple(values), len(values) < len(counts) or tally.forgotten > 0


def in_order(values: Iterable[Value], declared: tuple[Value, ...]) -> list[Value]:
    """In the declared order if there is one, and otherwise sorted, numbers first."""
    places = {value: k for k, value in enumerate(declared)}
    return sorted(values, key=lambda value: (places.get(value, -1), isinstance(value, str), value))
