"""Cut a table's columns of numbers, from the sample of its rows: all of them, if they are in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from banlearn.data.attributes import Bins
from banlearn.data.cuts import SortedColumn, quantile_positions, rows_by_class
from banlearn.data.given_cuts import given_cuts, given_special
from banlearn.data.identifiers import numbers_the_rows
from banlearn.data.options import ColumnOptions, by_column
from banlearn.data.survey import Survey
from banlearn.threads import thread_count, thread_map


def learn_bins(survey: Survey, names: list[str], options: ColumnOptions) -> dict[str, Bins]:
    """Bins for each of those columns, but for the ones that only number the rows."""
    if not names:
        return {}
    labels, weights = survey.sampled_labels()
    classes = rows_by_class(labels)
    columns = list(survey.tallies)
    _, numeric = options.declared(columns)
    given_bins = options.given_bins(columns)
    rules = options.cut_rules(columns)
    special = by_column(options.special, columns, "special")

    def bins_of(name: str) -> Bins | None:
        tally = survey.tallies[name]
        uncut = Bins(name, tally.kind, (), origin=tally.origin)
        numbers = survey.sample.numbers(uncut)
        if name in special:
            uncut = replace(uncut, special=given_special(special[name], name, tally, numbers))
        if (cuts := given_cuts(given_bins.get(name), name, tally)) is not None:
            return replace(uncut, cuts=cuts, fixed=True)
        column = SortedColumn(without_special(numbers, uncut), classes, weights)
        beside_others = len(columns) > 1 and not tally.origin
        if tally.kind == "number" and name not in numeric and numbers_the_rows(column, name, beside_others):
            return None
        return replace(uncut, cuts=column.cuts(rules[name](column), dates=tally.kind == "date"))

    threads = thread_count(options.n_jobs, len(labels) * len(names))
    return {bins.name: bins for bins in thread_map(bins_of, names, threads) if bins is not None}


def in_quantile_bins(
    attributes: Mapping[int, Bins], survey: Survey, sizes: Sequence[int]
) -> dict[int, dict[int, Bins]]:
    """For each of the sizes, the attributes cut anew into that many quantile bins."""
    labels, weights = survey.sampled_labels()
    one_class = [np.arange(len(labels))]
    recut: dict[int, dict[int, Bins]] = {size: {} for size in sizes}
    for i, bins in attributes.items():
        column = SortedColumn(without_special(survey.sample.numbers(bins), bins), one_class, weights)
        for size in sizes:
            recut[size][i] = replace(bins, cuts=column.cuts(quantile_positions(column, size), bins.kind == "date"))
    return recut


def without_special(numbers: np.ndarray, bins: Bins) -> np.ndarray:
    """With a gap in place of each special code."""
    return np.where(np.isin(numbers, list(bins.special_levels)), np.nan, numbers) if bins.special else numbers
