"""Cut a source's columns of numbers: from all its rows if they are in memory, and otherwise from a sample."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from banlearn.data.attributes import Bins
from banlearn.data.chunk import Chunk
from banlearn.data.codes import recode
from banlearn.data.cuts import SortedColumn, rows_by_class
from banlearn.data.given_cuts import given_cuts, given_special
from banlearn.data.identifiers import numbers_the_rows
from banlearn.data.options import ColumnOptions, by_column
from banlearn.data.sources import Source
from banlearn.data.survey import Survey
from banlearn.threads import thread_count, thread_map

SAMPLE_ROWS = 200_000
SAMPLE_CELLS = 20_000_000  # 160 MB of floats


@dataclass(frozen=True)
class _Part:
    """The rows that one chunk gives to the sample."""

    numbers: dict[str, np.ndarray]
    labels: np.ndarray
    weights: np.ndarray | None


def learn_bins(source: Source, survey: Survey, names: list[str], options: ColumnOptions) -> dict[str, Bins]:
    """Bins for each of those columns, but for the ones that only number the rows."""
    if not names:
        return {}
    share = 1.0 if source.in_memory else min(SAMPLE_ROWS, SAMPLE_CELLS / len(names)) / survey.n_rows
    parts = source.combine("Sampling", partial(_sample, survey, names, share, options.seed), add)
    labels = np.concatenate([part.labels for part in parts])
    given_weights = [part.weights for part in parts if part.weights is not None]
    weights = survey.weighing.as_rows(np.concatenate(given_weights)) if given_weights else None
    classes = rows_by_class(labels)
    columns = list(survey.tallies)
    _, numeric = options.declared(columns)
    given_bins = options.given_bins(columns)
    rules = options.cut_rules(columns)
    special = by_column(options.special, columns, "special")

    def bins_of(name: str) -> Bins | None:
        tally = survey.tallies[name]
        pieces = [part.numbers[name] for part in parts]
        numbers = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
        uncut = Bins(name, tally.kind, (), origin=tally.origin)
        if name in special:
            uncut = replace(uncut, special=given_special(special[name], name, tally, numbers))
            numbers = np.where(np.isin(numbers, list(uncut.special_levels)), np.nan, numbers)
        if (cuts := given_cuts(given_bins.get(name), name, tally)) is not None:
            return replace(uncut, cuts=cuts, fixed=True)
        column = SortedColumn(numbers, classes, weights)
        beside_others = len(columns) > 1 and not tally.origin
        if tally.kind == "number" and name not in numeric and numbers_the_rows(column, name, beside_others):
            return None
        return replace(uncut, cuts=column.cuts(rules[name](column), dates=tally.kind == "date"))

    threads = thread_count(options.n_jobs, len(labels) * len(names))
    return {bins.name: bins for bins in thread_map(bins_of, names, threads) if bins is not None}


def _sample(survey: Survey, names: list[str], share: float, seed: int, chunk: Chunk, number: int) -> list[_Part]:
    rows: slice | np.ndarray = slice(None)
    if share < 1:
        rows = np.flatnonzero(np.random.default_rng([seed, number]).random(chunk.table.n_rows) < share)
    numbers = {}
    for name in names:
        tally = survey.tallies[name]
        numbers[name] = chunk.table.columns[name].take(rows).numbers(name, tally.kind, tally.origin)
    labels = recode(chunk.labels[rows], survey.target.positions(chunk.target.classes))
    return [_Part(numbers, labels, None if chunk.weights is None else chunk.weights[rows])]
