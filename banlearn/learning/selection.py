"""Choose the attributes that `max_attributes` keeps, and for "auto" their number, by log loss on held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from banlearn import limits, progress
from banlearn.counting.row_counts import RowCounts
from banlearn.data.chunk import Chunk
from banlearn.data.discovery import discover_schema, take_survey
from banlearn.data.options import ColumnOptions, is_whole
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks, Source
from banlearn.data.survey import Survey
from banlearn.errors import BanlearnError, listing
from banlearn.learning.calibrating import best_overlap
from banlearn.learning.coded import CodedRows, encoded
from banlearn.learning.families import Families
from banlearn.learning.folds import N_FOLDS, inner_folds, quietly
from banlearn.learning.held_out import HeldOut
from banlearn.learning.ranking import ranked
from banlearn.learning.smoothing import smoothing_for
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix
from banlearn.search.best import best_dag
from banlearn.search.constraints import Constraints
from banlearn.threads import thread_count

SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 2**28  # At a byte each, they take 256 MB.
ENOUGH_HELD_OUT = 20_000  # After so many rows, more folds would seldom change the number that is chosen.
MOST_COPIES = 2  # Rows are counted much faster without weights, so copies are spelt out if they average no more.

MOST_AUTO = 1_000  # "auto" keeps no more than this, nor more than the rows can estimate.
ALWAYS_TRIED = 100
GROWTH = 1.25  # Each number of attributes that is tried is this much more than the last.
TIE = 1.0  # In nats over all the held-out rows. Of the numbers that come this close to the best, the least is chosen.


class Split(NamedTuple):
    schema: Schema
    training: Rows
    held_out: Rows


def select(
    source: Source, survey: Survey, schema: Schema, options: ColumnOptions, max_attributes: Any, needed: Sequence[int]
) -> Schema:
    """The schema with the best attributes, in their own order, among which are all those that are needed."""
    _check(max_attributes, [schema.names[i] for i in needed])
    n_attributes = len(schema.attributes)
    if n_attributes <= (1 if max_attributes == "auto" else max_attributes):
        return schema
    limits.check_tables(schema.names, schema.n_levels, len(schema.target.classes))
    threads = thread_count(options.n_jobs, survey.n_rows * n_attributes)
    rows = CodedRows.of(source, schema, survey, threads).sample_of(min(SAMPLE_ROWS, SAMPLE_CELLS // n_attributes)).rows
    size = max_attributes
    if max_attributes == "auto":
        size = _best_size(rows, survey, schema, options, [schema.names[i] for i in needed], threads)
    progress.report("Selecting attributes", 0)
    kept = sorted(ranked(_spelt_out(rows), schema, size, needed, threads))
    chosen = _narrowed(schema, kept)
    return replace(chosen, unselected=tuple(name for name in schema.names if name not in chosen.positions))


def _check(max_attributes: Any, needed: list[str]) -> None:
    if isinstance(max_attributes, str) and max_attributes == "auto":
        return
    if not is_whole(max_attributes, 1, np.iinfo(int).max):
        raise BanlearnError(f'`max_attributes=` must be "auto" or a whole number from 1 up; got {max_attributes!r}.')
    if len(needed) > max_attributes:
        raise BanlearnError(
            f"`max_attributes=` is {max_attributes}, but other options need {len(needed)} attributes: "
            f"{listing(needed)}. Raise it."
        )


def _best_size(
    rows: Rows, survey: Survey, schema: Schema, options: ColumnOptions, needed: list[str], threads: int
) -> int:
    """Each fold ranks the attributes for itself, so that the rows which judge a selection had no part in it."""
    most = min(len(schema.attributes), MOST_AUTO, max(ALWAYS_TRIED, int(survey.weighing.n_observations)))
    sizes = _sizes(max(len(needed), 1), most)
    folds = inner_folds(survey, len(schema.attributes))
    judged = [_judged(_read_anew(*fold, survey, options), sizes, needed, threads) for fold in folds]
    judged = judged or [_judged(split, sizes, needed, threads) for split in _coded_splits(rows, schema, options.seed)]
    if not judged:
        return sizes[-1]
    losses = np.array([best_overlap(HeldOut.concatenate(parts)).loss for parts in zip(*judged, strict=True)])
    return sizes[np.argmax(losses <= losses.min() + TIE)]


def _sizes(least: int, most: int) -> list[int]:
    sizes = [least]
    while sizes[-1] < most:
        sizes.append(min(max(int(GROWTH * sizes[-1]), sizes[-1] + 1), most))
    return sizes


def _read_anew(training: Chunk, held_out: Chunk, survey: Survey, options: ColumnOptions) -> Split:
    """A fold with cut points of its own, since those of a small table fit its luck too."""
    with quietly():
        schema = discover_schema(take_survey(Chunks.of(training), options), options)
    return Split(schema, encoded(training, schema, survey.weighing), encoded(held_out, schema, survey.weighing))


def _coded_splits(rows: Rows, schema: Schema, seed: int) -> Iterator[Split]:
    """Folds of distinct rows, among which each row's copies are dealt at random."""
    copies = np.ceil(rows.row_weights).astype(np.int64)
    copy_weights = rows.row_weights / copies
    shares = np.random.default_rng(seed).multinomial(copies, np.full(N_FOLDS, 1 / N_FOLDS)).T
    n_used = 1 + np.count_nonzero(np.count_nonzero(shares, axis=1).cumsum()[:-1] < ENOUGH_HELD_OUT)
    for k, held_out in enumerate(shares[:n_used]):
        progress.report("Choosing how many attributes to keep", k / n_used)
        if held_out.any() and (held_out < copies).any():
            yield Split(
                schema, _weighted(rows, (copies - held_out) * copy_weights), _weighted(rows, held_out * copy_weights)
            )


def _weighted(rows: Rows, weights: np.ndarray) -> Rows:
    return replace(rows, weights=weights).take(np.flatnonzero(weights))


def _spelt_out(rows: Rows) -> Rows:
    """The same rows without weights, if those are few copies."""
    if rows.weights is None or (rows.weights % 1).any() or rows.weights.mean() > MOST_COPIES:
        return rows
    return replace(rows, weights=None).take(np.repeat(np.arange(len(rows)), rows.weights.astype(int)))


def _judged(split: Split, sizes: list[int], needed: list[str], threads: int) -> list[HeldOut]:
    """For each size, what a default BAN of that many of the best attributes makes of the held-out rows."""
    schema = split.schema
    training = _spelt_out(split.training)
    first = [schema.positions[name] for name in needed if name in schema.positions]
    order = ranked(training, schema, sizes[-1], first, threads)
    counts = RowCounts(training.select(order), threads)
    gains = gain_matrix(counts, Score(), threads)
    judged = []
    for size in sizes:
        best = order[:size]
        chosen = _narrowed(schema, best)
        dag = best_dag(Constraints().payoffs(gains[:size, :size]), -np.arange(len(best), dtype=float))
        families = Families.of(counts, dag)
        judged.append(HeldOut.of_new_rows(families, smoothing_for(families, chosen), split.held_out.select(best)))
    return judged


def _narrowed(schema: Schema, attributes: Sequence[int]) -> Schema:
    return replace(schema, attributes=tuple(schema.attributes[i] for i in attributes))
