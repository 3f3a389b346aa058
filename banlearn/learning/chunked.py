"""What `partial_fit` keeps between chunks, in bounded memory.

At first that is the rows themselves, so the model is the one that `fit` would give. Whenever too many are held, they
are added to a `Stream` of counts.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from banlearn.counting.counts import Counts
from banlearn.counting.stored_counts import StoredCounts, stored_cells
from banlearn.data.attributes import Bins
from banlearn.data.chunk import Chunk
from banlearn.data.grid import first_grid
from banlearn.data.names import gap_markers
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks
from banlearn.data.survey import Survey
from banlearn.errors import BanlearnError
from banlearn.learning.idle_numbers import with_idle_bins
from banlearn.learning.stream import Stream, grid_bins
from banlearn.learning.textbook import TextbookLearner
from banlearn.model.model import Model
from banlearn.threads import thread_count

HELD_ROWS = 50_000
HELD_CELLS = 4_000_000  # 32 MB of floats

# A pickled `fit` keeps counts in place of its rows, on a grid that is coarse enough for the pickle to stay small.
PICKLED_GRID_CELLS = 2**19
MOST_PICKLED_CELLS = 2**20  # 8 MB


@dataclass(frozen=True, eq=False)
class Memory:
    """The rows so far: those that are `counted`, and the later ones that are still `held`.

    `overlap` is the calibration of the `fit` that came first, which is kept if too few rows are left to measure it.
    """

    learner: TextbookLearner
    counted: Stream | None = None
    held: Chunk | None = None
    overlap: float = 0.0

    @property
    def is_empty(self) -> bool:
        return self.counted is None and self.held is None

    @property
    def layout(self) -> tuple[tuple[str, ...], bool]:
        """The table's columns, and whether the user named them."""
        if self.held is not None:
            return tuple(self.held.table.columns), self.held.table.named
        assert self.counted is not None
        return self.counted.grid.columns, self.counted.grid.named

    @property
    def n_cells(self) -> int:
        """Of the whole table so far."""
        counted = self.counted.survey.n_rows * len(self.counted.grid.columns) if self.counted else 0
        return counted + (self.held.table.n_rows * len(self.held.table.columns) if self.held else 0)

    def add(self, chunk: Chunk, learner: TextbookLearner) -> "Memory":
        """With a chunk's rows, and with the learner's options from now on. The first file's spelling stays."""
        learner = replace(learner, spelling=self.learner.spelling or learner.spelling)
        chunk = _without_markers(chunk, learner.spelling.na if learner.spelling else [])
        self._check_readable(chunk, learner)
        held = Chunk.concatenate([chunk] if self.held is None else [self.held, chunk])
        memory = Memory(learner, self.counted, held, self.overlap)
        if _can_hold(held.table.n_rows, len(held.table.columns)):
            return memory
        return replace(memory, counted=memory.all_counted(), held=None)

    def checked_schema(self) -> Schema:
        """Raise what learning would raise of the options, at a small part of its cost."""
        if self.counted is None and self.held is not None:
            return self.learner.count(Chunks.of(self.held))[0]
        schema = self.all_counted().schema(self.learner.column_options())
        self.learner.knowledge(schema)
        return schema

    def model(self) -> Model:
        learner = self.learner
        if self.counted is None and self.held is not None:
            return learner.learn(Chunks.of(self.held))
        counted = self.all_counted()
        schema = counted.schema(learner.column_options())
        schema = with_idle_bins(schema, counted.survey, learner.knowledge(schema).constraints, learner.penalty)
        return learner.from_counts(schema, counted.counts_on(schema), counted.survey, earlier_overlap=self.overlap)

    def all_counted(self) -> Stream:
        if self.held is None:
            assert self.counted is not None
            return self.counted
        count = Stream.start if self.counted is None else self.counted.add
        threads = thread_count(self.learner.n_jobs, self.held.table.n_rows * len(self.held.table.columns))
        return count(self.held, self.learner.column_options(), threads)

    def _check_readable(self, chunk: Chunk, learner: TextbookLearner) -> None:
        """Refuse text among numbers now, and not when the chunk comes to be counted."""
        options = learner.column_options()
        _, to_cut = options.declared(list(chunk.table.columns))
        if to_cut:
            Survey.of(options, chunk)
        for attribute in self.counted.grid.attributes if self.counted else ():
            if isinstance(attribute, Bins):
                attribute.numbers(chunk.table.columns[attribute.name])


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryOfFit(Memory):
    """What `fit` leaves, in case `partial_fit` follows. People share pickled models, so its pickle has no rows."""

    schema: Schema
    survey: Survey

    def __deepcopy__(self, _memo: Any) -> Self:
        return self  # It never changes, and a copy should go on from the same rows.

    def __reduce__(self) -> tuple[Any, ...]:
        counted = self.counted or self._on_coarse_grid()
        return Memory, (self.learner, counted and counted.without_rows(), None, self.overlap)

    def _on_coarse_grid(self) -> Stream | None:
        assert self.held is not None
        fine = first_grid(self.schema, self.survey, grid_bins(self.survey, PICKLED_GRID_CELLS))
        for grid in (fine, self.schema):
            if stored_cells(grid.n_levels, len(grid.target.classes)) <= MOST_PICKLED_CELLS:
                return Stream(grid, StoredCounts.of(grid.encode_chunk(self.held)), self.survey)
        return None


def memory_of_fit(
    learner: TextbookLearner, schema: Schema, counts: Counts, survey: Survey, overlap: float = 0.0
) -> Memory:
    """A copy of the rows if they are few, or else the counts, if the fit stored them."""
    if _obstacle(learner):
        return Memory(learner)
    if _can_hold(survey.n_rows, len(schema.columns)):
        held = Chunk.concatenate(list(survey.sample.parts))
        survey = replace(survey, sample=replace(survey.sample, parts=(held,)))
        return MemoryOfFit(learner, None, held, overlap, schema=schema, survey=survey)
    if isinstance(counts, StoredCounts):
        counted = Stream.of_survey(schema, counts, survey)
        return MemoryOfFit(learner, counted, None, overlap, schema=schema, survey=counted.survey)
    return Memory(learner)


def check_chunkable(learner: TextbookLearner) -> None:
    if option := _obstacle(learner):
        raise BanlearnError(
            f"partial_fit keeps only the counts of pairs of columns, and {option} needs the rows. Use fit, which "
            "also takes a Dask collection, or `banlearn fit`, which reads a file in chunks."
        )


def _obstacle(learner: TextbookLearner) -> str | None:
    """The option that the counts of pairs can't serve, if there is one."""
    if learner.max_parents != 1:
        return "`max_parents=` above 1"
    if learner.max_attributes is not None:
        return "`max_attributes=`"
    arcs: Any = learner.structure if np.iterable(learner.structure) else ()
    children = [str(arc[1]) for arc in arcs if np.shape(arc) == (2,)]
    return "a `structure=` with several parents" if len(set(children)) < len(children) else None


def _can_hold(n_rows: int, n_columns: int) -> bool:
    return n_rows <= HELD_ROWS and n_rows * n_columns <= HELD_CELLS


def _without_markers(chunk: Chunk, na: list[str]) -> Chunk:
    """With a gap for each of the training file's markers, as a chunk that `read_table` didn't read may have them."""
    if not na:
        return chunk
    columns = {name: cells.without(set(gap_markers(na, name))) for name, cells in chunk.table.columns.items()}
    return replace(chunk, table=replace(chunk.table, columns=columns))
