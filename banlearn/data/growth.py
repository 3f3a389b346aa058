"""Grow a schema for a new chunk, so that the counts so far carry over."""

from dataclasses import replace

import numpy as np

from banlearn.data.cells import MISSING, Cells
from banlearn.data.counts import Counts
from banlearn.data.cuts import SortedColumn, rows_by_class
from banlearn.data.discovery import Reading, commonest, in_order, learn_variables, survey_chunk, warn_of_pooling
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks
from banlearn.data.survey import FEW_NUMBERS, Tally
from banlearn.data.table import Chunk, weight_scale
from banlearn.data.variables import Bins, Categories, Variable


def grow(schema: Schema, counts: Counts, chunk: Chunk, reading: Reading) -> tuple[Schema, list[np.ndarray]]:
    """The schema with the chunk's new levels and classes, and each attribute's map from old codes to new ones."""
    survey = survey_chunk(reading, chunk)
    target = replace(schema.target.merge(chunk.target), name=schema.target.name)
    valueless = [old.name for old in schema.attributes if isinstance(old, Categories) and not old.levels]
    fresh = learn_variables(Chunks.of(chunk), survey, reading, valueless)
    attributes: list[Variable] = []
    for i, old in enumerate(schema.attributes):
        tally, cells, new = survey.tallies[old.name], chunk.table.columns[old.name], fresh.get(old.name, old)
        if isinstance(old, Categories) and new is old and not old.pooled and not tally.empty:
            if _too_many_numbers(old, tally):
                earlier = np.zeros((len(target.classes), len(old.levels)))
                earlier[target.positions(schema.target.classes)] = counts.single(i)[:, : len(old.levels)]
                new = _cut(old, earlier, chunk.with_classes(target), reading)
            else:
                new = _with_new_levels(old, cells, reading.max_levels)
        attributes.append(replace(new, gap_level=old.gap_level or (tally.gaps and reading.missing == "level")))
    pairs = list(zip(schema.attributes, attributes, strict=True))
    warn_of_pooling([new for old, new in pairs if not (isinstance(old, Categories) and old.pooled)], reading)
    return replace(schema, target=target, attributes=tuple(attributes)), [_code_map(old, new) for old, new in pairs]


def _too_many_numbers(old: Categories, tally: Tally) -> bool:
    numbers = old.kind == tally.kind == "number" and not tally.declared
    return numbers and (tally.counts is None or len({*old.levels, *tally.counts}) > FEW_NUMBERS)


def _cut(old: Categories, earlier: np.ndarray, chunk: Chunk, reading: Reading) -> Bins:
    """Cut from all the rows so far: the chunk's, and earlier[c, level]."""
    classes, levels = np.nonzero(earlier)
    values = np.r_[np.array(old.levels, float)[levels], chunk.table.columns[old.name].numbers(old.name, "number")]
    weights = np.r_[earlier[classes, levels], np.ones(len(chunk.labels)) if chunk.weights is None else chunk.weights]
    weights *= weight_scale(weights.sum(), len(weights))
    column = SortedColumn(values, rows_by_class(np.r_[classes, chunk.labels]), weights)
    return Bins(old.name, "number", tuple(column.cuts(reading.positions(column)).tolist()))


def _with_new_levels(old: Categories, cells: Cells, max_levels: int) -> Categories:
    tally = Tally.of(cells, None, declared=True)
    unseen = {level: size for level, size in (tally.counts or {}).items() if old.find(level) == MISSING}
    added, pooled = commonest(replace(tally, counts=unseen), max(0, max_levels - len(old.levels)))
    levels = in_order(old.levels + added, tally.order or old.levels * old.ordered)
    kind = "text" if added and cells.kind == "text" else old.kind
    return replace(old, kind=kind, levels=tuple(levels), pooled=pooled)


def _code_map(old: Variable, new: Variable) -> np.ndarray:
    if isinstance(old, Bins):
        return np.arange(old.size)
    levels = Cells(old.kind, np.array(old.levels, object), np.arange(len(old.levels)))
    codes = new.encode(levels, loosely=False)[0].tolist()
    codes += [new.size - 1 - new.gap_level] * old.pooled + [new.size - 1] * old.gap_level
    return np.array(codes or [0])
