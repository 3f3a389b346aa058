"""What `partial_fit` keeps between chunks, in bounded memory.

At first that is the rows themselves, so the model is the one that `fit` would give. Once there are too many, it is
their counts on a grid that is finer than the model's bins, and each model's cuts are chosen among the grid's.
"""

from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from banlearn import limits
from banlearn.counting.stored_counts import StoredCounts
from banlearn.data.attributes import Attribute, Bins
from banlearn.data.chunk import Chunk
from banlearn.data.discovery import discover
from banlearn.data.growth import grow, hole_cuts
from banlearn.data.merging import merged_schema, recut_maps
from banlearn.data.options import ColumnOptions
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks
from banlearn.data.survey import Survey
from banlearn.data.weights import Weighing

HELD_ROWS = 50_000
HELD_CELLS = 2_000_000

GRID_CELLS = 2**22  # the grid is as fine as 32 MB of counts allow
COARSEST_GRID, FINEST_GRID = 4, 64  # quantile bins per column; as many again may be added later


@dataclass(frozen=True)
class Stream:
    """The counts of all rows so far, and each column's least and greatest number."""

    schema: Schema
    counts: StoredCounts
    weighing: Weighing
    extremes: dict[str, tuple[float, ...]]

    @classmethod
    def of_survey(cls, schema: Schema, counts: StoredCounts, survey: Survey) -> "Stream":
        return cls(schema, counts, survey.weighing, {name: tally.extremes for name, tally in survey.tallies.items()})

    @classmethod
    def start(cls, chunk: Chunk, options: ColumnOptions, threads: int) -> "Stream":
        survey = Survey.of(options, chunk)
        schema = discover(Chunks.of(chunk), survey, _on_grid(options, survey))
        attributes = tuple(_with_holes(attribute, chunk) for attribute in schema.attributes)
        schema = replace(schema, attributes=attributes)
        return cls.of_survey(schema, StoredCounts.of(schema.encode_chunk(chunk, threads), threads), survey)

    def add(self, chunk: Chunk, options: ColumnOptions, threads: int) -> "Stream":
        survey = Survey.of(options, chunk)
        target = replace(self.schema.target.merge(chunk.target), name=self.schema.target.name)
        places = target.positions(self.schema.target.classes)
        weighing = self.weighing.with_classes(places, len(target.classes))
        weighing += survey.weighing.with_classes(target.positions(chunk.target.classes), len(target.classes))
        counts = self.counts.with_classes(places, len(target.classes))
        attributes, maps = grow(
            self.schema,
            [counts.single(i) for i in range(len(counts.n_levels))],
            self.extremes,
            chunk.with_classes(target),
            replace(survey, target=target, weighing=weighing),
            _on_grid(options, survey),
            most_bins=2 * _grid_bins(survey),
        )
        schema = replace(self.schema, target=target, attributes=attributes)
        limits.check_tables(schema.names, schema.n_levels, len(target.classes))
        counts = counts.with_levels(maps, schema.n_levels)
        counts += StoredCounts.of(schema.encode_chunk(chunk, threads), threads)
        seen = {name: self.extremes[name] + tally.extremes for name, tally in survey.tallies.items()}
        return Stream(schema, counts, weighing, {name: ends and (min(ends), max(ends)) for name, ends in seen.items()})

    def cut(self, options: ColumnOptions) -> tuple[Schema, StoredCounts]:
        """The schema and counts, in rows, with the cuts that the options' rule chooses on the grid."""
        counts = self.counts.as_rows(self.weighing)
        singles = [counts.single(i) for i in range(len(counts.n_levels))]
        maps = recut_maps(self.schema, singles, options.cut_rules(self.schema.columns))
        schema = merged_schema(self.schema, maps)
        return schema, counts.with_levels(maps, schema.n_levels)


def can_hold(chunk: Chunk) -> bool:
    return chunk.table.n_rows <= min(HELD_ROWS, HELD_CELLS / len(chunk.table.columns))


def _with_holes(attribute: Attribute, chunk: Chunk) -> Attribute:
    if not isinstance(attribute, Bins) or attribute.fixed:
        return attribute
    holes = hole_cuts(attribute.numbers(chunk.table.columns[attribute.name]), dates=attribute.kind == "date")
    return replace(attribute, cuts=tuple(sorted({*attribute.cuts, *holes})))


def _grid_bins(survey: Survey) -> int:
    n_classes = max(2, len(survey.target.classes))
    levels_each = isqrt(GRID_CELLS // n_classes) // len(survey.tallies)
    return int(np.clip(levels_each // 2, COARSEST_GRID, FINEST_GRID))


def _on_grid(options: ColumnOptions, survey: Survey) -> ColumnOptions:
    return replace(options, grid_bins=_grid_bins(survey))
