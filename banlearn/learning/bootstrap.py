"""Refit a learner on resamples of its rows, to see how sure its arcs and predictions are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from banlearn import progress
from banlearn.data.cells import Cells
from banlearn.data.chunk import Chunk
from banlearn.data.options import is_whole
from banlearn.data.schema import InputNotices, Schema
from banlearn.data.sources import Chunks
from banlearn.data.table import LazyColumns, Table, as_table
from banlearn.data.weights import Weighing
from banlearn.errors import BanlearnError, listing
from banlearn.learning.folds import quietly
from banlearn.learning.learner import Learner
from banlearn.model.model import Model
from banlearn.threads import thread_count

MAX_RESAMPLES = 100_000  # Every refitted model is held in memory.
STARTING_SECONDS = 3.0  # Worker processes take about this long to start, so a shorter job is done without them.
BATCHES_PER_WORKER = 10  # Each batch is sent the whole table, and moves the progress bar when it is done.
HELD_PROBABILITIES = 2**24  # Intervals are worked out for a run of rows at a time, which takes at most 128 MB.
BOUNDS = ("lower", "upper")


@dataclass(frozen=True, eq=False)
class Resampled:
    """The models that `bootstrap` refitted.

    Attributes
    ----------
    arc_frequencies : DataFrame
        For each pair of attributes, how often the refits that have both link them, in either direction.
    attribute_frequencies : Series
        For each attribute, the share of the refits that have it. Only `max_attributes` makes that less than 1.
    """

    schema: Schema
    models: Sequence[Model]

    def __repr__(self) -> str:
        return f"<Resampled: {len(self.models):,} refits, with arc_frequencies, attribute_frequencies and interval(X)>"

    @cached_property
    def arc_frequencies(self) -> pd.DataFrame:
        names, positions = self.schema.names, self.schema.positions
        times = np.zeros((len(names), len(names)))
        for model in self.models:
            for parent, child in model.structure.arcs:
                if parent in positions and child in positions:
                    times[positions[parent], positions[child]] += 1
        together = self._has_attribute.T @ self._has_attribute
        return pd.DataFrame((times + times.T) / np.maximum(together, 1), names, names)

    @property
    def attribute_frequencies(self) -> pd.Series:
        return pd.Series(self._has_attribute.mean(0), self.schema.names, name="frequency")

    @cached_property
    def _has_attribute(self) -> np.ndarray:
        """1 or 0, as [refit, attribute]."""
        names = self.schema.names
        return np.array([[name in model.schema.positions for name in names] for model in self.models], float)

    def interval(self, X: Any, level: float = 0.95) -> pd.DataFrame:
        """Return the range of each class's probability among the refits.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            If it lacks a column that `max_attributes` left out, the refits that chose that column sum it out.
        level : float, default=0.95
            The share of the refits that the range holds. The rest lie equally above and below.

        Returns
        -------
        DataFrame
            With a row for each of X's, and the columns (class, "lower") and (class, "upper") for each class.
        """
        if not (isinstance(level, Real) and 0 < float(level) < 1):
            raise BanlearnError(f"`level=` must be between 0 and 1; got {level!r}.")
        table = self._with_training_columns(as_table(X))
        self.schema.encode(table)  # This warns, once, of the values that no training row has.
        classes = self.schema.target.classes
        n_runs = max(1, ceil(table.n_rows * len(self.models) * len(classes) / HELD_PROBABILITIES))
        bounds = [self._bounds(table.take(rows), level) for rows in np.array_split(np.arange(table.n_rows), n_runs)]
        columns = pd.MultiIndex.from_product([classes, BOUNDS], names=[self.schema.target.name, None])
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(np.concatenate(bounds).reshape(table.n_rows, len(columns)), index, columns)

    def _bounds(self, table: Table, level: float) -> np.ndarray:
        """bounds[n, c, lower or upper]"""
        probabilities = np.exp([model.log_probabilities(table, notices=InputNotices()) for model in self.models])
        return np.moveaxis(np.quantile(probabilities, [(1 - level) / 2, (1 + level) / 2], axis=0), 0, -1)

    def _with_training_columns(self, table: Table) -> Table:
        schema = self.schema
        if not (table.named and schema.named):
            if len(table.columns) != len(schema.columns):
                raise BanlearnError(f"X has {len(table.columns):,} columns, and the fit had {len(schema.columns):,}.")
            return table.select(dict(zip(schema.columns, table.columns, strict=True)))
        if absent := [name for name in schema.names if name not in table.columns]:
            raise BanlearnError(f"X lacks {listing(absent)}, which the model uses.")
        return _with_empty_columns(table, [name for name in schema.columns if name not in table.columns])


def bootstrap(learner: Learner, chunk: Chunk, schema: Schema, n: int = 200, verbose: bool | None = None) -> Resampled:
    """`schema` is that of the learner's fit to the chunk. The result doesn't depend on the number of workers."""
    if not is_whole(n, 2, MAX_RESAMPLES):
        raise BanlearnError(f"The number of resamples must be a whole number from 2 to {MAX_RESAMPLES:,}; got {n!r}.")
    if not np.array_equal(chunk.target.classes, schema.target.classes):
        raise BanlearnError("The rows to resample have other classes than the model. Pass the rows of its fit.")
    seed = learner.seed()
    workers = thread_count(learner.n_jobs)
    learner = replace(learner.reading_as(schema), n_jobs=1, random_state=seed)
    # In a resample an identifier's values repeat, so it would pass for a category.
    chunk = replace(chunk, table=_with_empty_columns(chunk.table, schema.identifiers))
    models = []
    with progress.showing(verbose):
        for batch in _refits(learner, chunk, np.random.SeedSequence(seed).spawn(n), workers):
            models += batch
            progress.report("Refitting on resamples", len(models) / n)
    return Resampled(schema, models)


def _refits(learner: Learner, chunk: Chunk, seeds: list[np.random.SeedSequence], workers: int) -> Iterator[list[Model]]:
    """The first refit shows whether the others are worth sharing out. Threads wouldn't help, since it holds the GIL."""
    start = perf_counter()
    yield _refit(learner, chunk, seeds[:1])
    rest = seeds[1:]
    if workers == 1 or (perf_counter() - start) * len(rest) < 2 * STARTING_SECONDS:
        yield from (_refit(learner, chunk, [seed]) for seed in rest)
        return
    size = ceil(len(rest) / (BATCHES_PER_WORKER * workers))
    jobs = (delayed(_refit)(learner, chunk, rest[k : k + size]) for k in range(0, len(rest), size))
    yield from Parallel(workers, return_as="generator")(jobs)


def _refit(learner: Learner, chunk: Chunk, seeds: list[np.random.SeedSequence]) -> list[Model]:
    with quietly():
        resamples = (_resample(chunk, np.random.default_rng(seed)) for seed in seeds)
        return [replace(learner.learn(Chunks.of(resample)), pair_gains=None) for resample in resamples]


def _resample(chunk: Chunk, rng: np.random.Generator) -> Chunk:
    """As many observations or groups, drawn with replacement. A class that is missed gets one row back."""
    n_classes = len(chunk.target.classes)
    weighing = Weighing.of(chunk.weights, chunk.table.columns.values(), chunk.labels, n_classes)
    are_counts = chunk.weights is not None and weighing.whole and not weighing.doubtful
    copies = chunk.row_weights if are_counts else np.ones(len(chunk.labels))
    times = _times_drawn(copies, chunk.groups, rng)
    for missed in np.flatnonzero(np.bincount(chunk.labels, times, n_classes) == 0):
        times[rng.choice(np.flatnonzero(chunk.labels == missed))] = 1
    if are_counts:
        return replace(chunk, weights=times.astype(float)).take(np.flatnonzero(times))
    return chunk.take(np.repeat(np.arange(len(times)), times))


def _times_drawn(copies: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """How often each row is in a resample."""
    if groups is None:
        return rng.multinomial(round(copies.sum()), copies / copies.sum())
    distinct, members = np.unique(groups, return_inverse=True)
    group_times = rng.multinomial(len(distinct), np.full(len(distinct), 1 / len(distinct)))
    return group_times[members] * copies.astype(int)


def _with_empty_columns(table: Table, names: list[str]) -> Table:
    """With nothing but gaps under those names. The other columns keep their places, by which options may name them."""
    empty = dict.fromkeys(names, Cells("number", np.full(table.n_rows, np.nan)))
    places = dict.fromkeys([*table.columns, *names])
    columns = LazyColumns(places, lambda _, name: empty[name] if name in empty else table.columns[name])
    return replace(table, columns=columns).converted()
