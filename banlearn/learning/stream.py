"""The counts of chunks that are gone, in bounded memory, with a sample of their rows."""

from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from banlearn import limits
from banlearn.counting.stored_counts import StoredCounts
from banlearn.data.chunk import Chunk
from banlearn.data.discovery import discover_schema
from banlearn.data.grid import first_grid, next_grid
from banlearn.data.merging import merged_schema, recut_maps
from banlearn.data.moves import Moves
from banlearn.data.options import ColumnOptions
from banlearn.data.row_sample import RowSample
from banlearn.data.schema import Schema
from banlearn.data.survey import Survey

SAMPLED_ROWS = 50_000
SAMPLED_CELLS = 4_000_000  # 32 MB of floats

GRID_CELLS = 2**21  # The grid is as fine as 16 MB of counts allow.
COARSEST_GRID, FINEST_GRID = 4, 64  # quantile bins per column; as many again may be added later


@dataclass(frozen=True)
class Stream:
    """The counts of all rows so far, on the levels of `grid`."""

    grid: Schema
    counts: StoredCounts
    survey: Survey

    @classmethod
    def of_survey(cls, grid: Schema, counts: StoredCounts, survey: Survey) -> "Stream":
        return cls(grid, counts, replace(survey, sample=survey.sample.at_most(SAMPLED_ROWS, SAMPLED_CELLS).copied()))

    @classmethod
    def start(cls, chunk: Chunk, options: ColumnOptions, threads: int) -> "Stream":
        survey = Survey.of(options, chunk)
        grid = first_grid(discover_schema(survey, options), survey, grid_bins(survey))
        return cls.of_survey(grid, _counted(chunk, grid, threads), survey)

    def add(self, chunk: Chunk, options: ColumnOptions, threads: int) -> "Stream":
        survey = self.survey.merge(Survey.of(options, chunk))
        # All the new rows help to choose the levels, since a class or a range may be in them alone.
        seen = replace(survey, sample=RowSample((*self.survey.sample.parts, chunk)))
        found = discover_schema(seen, options)
        grid = next_grid(self.grid, _singles(self.counts), self.survey, found, seen, grid_bins(survey))
        return self.of_survey(grid, self.counts_on(grid) + _counted(chunk, grid, threads), survey)

    def schema(self, options: ColumnOptions) -> Schema:
        """With the cuts that the options' rule chooses among the grid's."""
        classes = np.arange(len(self.counts.classes))[:, None]
        singles = [self.survey.weighing.as_observations(n, classes) for n in _singles(self.counts)]
        return merged_schema(self.grid, recut_maps(self.grid, singles, options.cut_rules(self.grid.columns)))

    def counts_on(self, schema: Schema) -> StoredCounts:
        return self.counts.moved(Moves.between(self.grid, schema, self.survey))

    def without_rows(self) -> "Stream":
        """With no sample, and no values but those of the grid."""
        return replace(self, survey=self.survey.without_rows(self.grid.attributes))


def _counted(chunk: Chunk, grid: Schema, threads: int) -> StoredCounts:
    limits.check_tables(grid.names, grid.n_levels, len(grid.target.classes))
    return StoredCounts.of(grid.encode_chunk(chunk, threads), threads)


def _singles(counts: StoredCounts) -> list[np.ndarray]:
    return [counts.single(i) for i in range(len(counts.n_levels))]


def grid_bins(survey: Survey, cells: int = GRID_CELLS) -> int:
    """As many quantile bins for each column as that many counts allow, with room for as many again."""
    n_classes = max(2, len(survey.target.classes))
    levels_each = isqrt(2 * cells // n_classes) // len(survey.tallies)
    return int(np.clip(levels_each // 2, COARSEST_GRID, FINEST_GRID))
