"""Grow a schema for a new chunk, so that the counts so far carry over."""

from dataclasses import replace

import numpy as np

from banlearn.data.cells import Cells
from banlearn.data.discovery import Reading, commonest, learn_variables, level_order, survey_chunk, warn_of_pooling
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks
from banlearn.data.survey import FEW_NUMBERS, Tally
from banlearn.data.table import Chunk
from banlearn.data.variables import Bins, Categories, Variable


def grow(schema: Schema, chunk: Chunk, reading: Reading) -> tuple[Schema, list[np.ndarray]]:
    """The schema with the chunk's new levels and classes, and each attribute's map from old codes to new ones."""
    survey = survey_chunk(reading, chunk)
    tallies = dict(survey.tallies)
    unsettled = [old.name for old in schema.attributes if _unsettled(old, tallies[old.name])]
    for old in schema.attributes:
        if isinstance(old, Categories) and old.levels and old.name in unsettled:
            tallies[old.name] = replace(tallies[old.name], counts=None)
    fresh = learn_variables(Chunks.of(chunk), replace(survey, tallies=tallies), reading, unsettled)
    attributes: list[Variable] = []
    for old in schema.attributes:
        tally, new = tallies[old.name], fresh.get(old.name, old)
        if new is old and isinstance(old, Categories):
            new = _with_new_levels(old, chunk.table.columns[old.name], reading.max_levels)
        attributes.append(replace(new, gap_level=old.gap_level or (tally.gaps and reading.missing == "level")))
    pairs = list(zip(schema.attributes, attributes, strict=True))
    warn_of_pooling([new for old, new in pairs if not (isinstance(old, Categories) and old.pooled)], reading)
    target = replace(schema.target.merge(chunk.target), name=schema.target.name)
    return replace(schema, target=target, attributes=tuple(attributes)), [_code_map(old, new) for old, new in pairs]


def _unsettled(old: Variable, tally: Tally) -> bool:
    """Whether the column has its first values now, or turns out to have too many numbers for categories."""
    if isinstance(old, Bins) or old.pooled or tally.empty:
        return False
    if not old.levels:
        return True
    numbers = old.kind == tally.kind == "number" and not tally.declared
    return numbers and (tally.counts is None or len({*old.levels, *tally.counts}) > FEW_NUMBERS)


def _with_new_levels(old: Categories, cells: Cells, max_levels: int) -> Categories:
    if old.pooled:
        return old
    tally = Tally.of(cells, None, declared=True)
    known = {str(level) for level in old.levels}
    unseen = {level: size for level, size in (tally.counts or {}).items() if str(level) not in known}
    added, pooled = commonest(replace(tally, counts=unseen), max(0, max_levels - len(old.levels)))
    if old.ordered:
        declared = {str(value): k for k, value in enumerate(cells.values)}
        levels = sorted(old.levels + added, key=lambda level: declared.get(str(level), -1))
    else:
        levels = sorted(old.levels + added, key=level_order)
    kind = "text" if added and cells.kind == "text" else old.kind
    return replace(old, kind=kind, levels=tuple(levels), pooled=pooled)


def _code_map(old: Variable, new: Variable) -> np.ndarray:
    if isinstance(old, Bins):
        return np.arange(old.size)
    levels = Cells(old.kind, np.array(old.levels, object), np.arange(len(old.levels)))
    codes = new.encode(levels, loosely=False)[0].tolist()
    codes += [new.size - 1 - new.gap_level] * old.pooled + [new.size - 1] * old.gap_level
    return np.array(codes or [0])
