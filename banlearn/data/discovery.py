"""Settle a schema from training rows: which columns are categories, which are cut, and which are left out."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from numbers import Integral
from operator import add
from typing import Any

import numpy as np

from banlearn import limits
from banlearn.data.cells import Cells, Kind, Level, recode
from banlearn.data.cuts import SortedColumn, mdl_positions, quantile_positions, rows_by_class
from banlearn.data.schema import Schema
from banlearn.data.sources import Source
from banlearn.data.survey import Survey, Tally
from banlearn.data.table import Chunk, Target, repeats, weight_scale
from banlearn.data.variables import Bins, Categories, Variable
from banlearn.errors import BanlearnError, check_choice, listing, warn
from banlearn.threads import thread_count, thread_map

SAMPLE_ROWS = 200_000
SAMPLE_CELLS = 20_000_000

# Whole numbers that never repeat may be a real measurement, so a row number is known by its name as well:
# id, user_id, userId, Invoice No., index, row, pandas's "Unnamed: 0", or no name at all.
_ROW_NUMBER = re.compile(r"(?i:(.*[ _.-])?(id|key|no|nr|number|#)\.?|index|row|rowid|unnamed: \d+)|.*[a-z](Id|ID)|")
_FIGURES = re.compile(r"[-+$€£]*\d[\d,]*\.\d+%?|[$€£][\d,]+|\d+%|[1-9]\d{0,3}|\d+[-/]\d+[-/]\d+.*")


@dataclass(frozen=True)
class Reading:
    """The options that say how columns become attributes."""

    missing: str = "marginalize"
    bins: str | int | Callable[[SortedColumn], list[int]] = "mdl"
    categorical: Any = None
    numeric: Any = None
    max_levels: int = 255
    n_jobs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, ("marginalize", "level"))
        most = limits.MAX_LEVELS
        if not (callable(self.bins) or str(self.bins) == "mdl" or _whole(self.bins, 2, most)):
            raise BanlearnError(f'`bins=` must be "mdl" or a whole number from 2 to {most:,}; got {self.bins!r}.')
        if not _whole(self.max_levels, 1, most):
            raise BanlearnError(f"`max_levels=` must be a whole number from 1 to {most:,}; got {self.max_levels!r}.")

    def positions(self, column: SortedColumn) -> list[int]:
        if callable(self.bins):
            return self.bins(column)
        return mdl_positions(column) if isinstance(self.bins, str) else quantile_positions(column, self.bins)

    def declared(self, columns: Iterable[str]) -> tuple[set[str], set[str]]:
        """The names of the columns declared categorical, and of those declared numeric."""
        names = list(columns)
        categorical = _resolve(self.categorical, names, "categorical")
        numeric = _resolve(self.numeric, names, "numeric")
        if both := categorical & numeric:
            raise BanlearnError(f"Both `categorical=` and `numeric=` name {listing(sorted(both))}.")
        return categorical, numeric


def _whole(value: Any, low: int, high: int) -> bool:
    return isinstance(value, Integral) and low <= int(value) <= high


def _resolve(given: Any, names: list[str], option: str) -> set[str]:
    items = [] if given is None else given if np.iterable(given) and not isinstance(given, str) else [given]
    known = set(names)
    return {str(item) if str(item) in known else column_name(item, names, option) for item in items}


def column_name(item: Any, names: Sequence[str], option: str) -> str:
    """The column that the user means by a name or a position."""
    if str(item) in names:
        return str(item)
    if _whole(item, 0, len(names) - 1) and not isinstance(item, bool):
        return names[item]
    raise BanlearnError(f"`{option}=` names {item!r}, which is not a column. The columns are {listing(names, 30)}.")


def survey_chunk(reading: Reading, chunk: Chunk, _number: int = 0) -> Survey:
    categorical, numeric = reading.declared(chunk.table.columns)
    times = repeats(chunk.weights)

    def tally(name: str, cells: Cells) -> Tally:
        if name not in numeric:
            return Tally.of(cells, times, name in categorical)
        kind: Kind = "date" if cells.kind == "date" else "number"
        gaps = np.isnan(cells.numbers(name, kind))
        return Tally(kind, {} if gaps.all() else None, bool(gaps.any()))

    tallies = {name: tally(name, cells) for name, cells in chunk.table.columns.items()}
    return Survey(tallies, chunk.target, chunk.table.n_rows, chunk.table.named)


def discover(source: Source, reading: Reading) -> tuple[Schema, Survey]:
    survey = source.fold("Surveying", partial(survey_chunk, reading), Survey.merge)
    if not survey.n_rows:
        raise BanlearnError("The table has no rows to learn from (0 samples), or every row's weight is zero.")
    found = learn_variables(source, survey, reading, survey.tallies)
    schema = Schema(_distinct_target(survey), tuple(found.values()), tuple(survey.tallies), survey.named)
    if left_out := schema.identifiers:
        warn(
            f"Left out as identifiers, with a different value in nearly every row: {listing(left_out)}. "
            "To keep one, name it in `categorical=` or `numeric=`."
        )
    warn_of_pooling(schema.attributes, reading)
    if unread := [name for name, tally in survey.tallies.items() if _seems_unread(tally)]:
        warn(
            f"Read {listing(unread)} as text, although most of it looks like numbers or dates. Convert it first, or "
            "read the file with banlearn.read_table. To keep it as text, name it in `categorical=`."
        )
    if (n_classes := len(schema.target.classes)) > max(20, survey.n_rows / 2):
        warn(f"The target has {n_classes:,} classes in {survey.n_rows:,} rows. Check that it is not a measurement.")
    limits.check_tables(schema.names, schema.levels, len(schema.target.classes))
    return schema, survey


def _seems_unread(tally: Tally) -> bool:
    values = list(islice(tally.counts or (), 100))
    if tally.kind != "text" or tally.declared or len(values) < 30:
        return False
    return sum(bool(_FIGURES.fullmatch(str(value))) for value in values) >= 0.9 * len(values)


def warn_of_pooling(attributes: Iterable[Variable], reading: Reading) -> None:
    if pooled := [each.name for each in attributes if isinstance(each, Categories) and each.pooled]:
        warn(
            f"Kept the {reading.max_levels:,} commonest values of {listing(pooled)} and pooled the rest into one "
            "level. Raise `max_levels=` to keep more or, if it is free text, drop the column."
        )


def _distinct_target(survey: Survey) -> Target:
    name = survey.target.name
    while name in survey.tallies:
        name += "_"
    if name != survey.target.name:
        warn(f"X has a column named {survey.target.name!r}, as the target is. If it is the target, drop it from X.")
    return replace(survey.target, name=name)


def learn_variables(source: Source, survey: Survey, reading: Reading, names: Iterable[str]) -> dict[str, Variable]:
    """A variable for each of those columns but the identifiers."""
    tallies = {name: survey.tallies[name] for name in names}
    to_cut = {name: tally.kind for name, tally in tallies.items() if tally.counts is None}
    cuts = _learn_cuts(source, survey, to_cut, reading) if to_cut else {}
    found: dict[str, Variable] = {}
    for name, tally in tallies.items():
        gap_level = tally.gaps and reading.missing == "level"
        if name in cuts:
            found[name] = Bins(name, tally.kind, cuts[name], gap_level)
        elif tally.counts is not None and not tally.is_identifier():
            levels, pooled = commonest(tally, reading.max_levels)
            found[name] = Categories(name, tally.kind, levels, pooled, gap_level, bool(tally.order))
    return found


def commonest(tally: Tally, most: int) -> tuple[tuple[Level, ...], bool]:
    """The levels to keep, in order, and whether any values are left over."""
    counts = dict(tally.counts or {})
    for number in [level for level in counts if not isinstance(level, str) and str(level) in counts]:
        counts[number] += counts.pop(str(number))  # 2 and "2" are one level
    levels = in_order(counts, tally.order)
    if len(levels) > most:
        kept = set(sorted(levels, key=lambda level: -counts[level])[:most])
        levels = [level for level in levels if level in kept]
    return tuple(levels), len(levels) < len(counts) or tally.forgotten > 0


def in_order(levels: Iterable[Level], declared: tuple[Level, ...]) -> list[Level]:
    """In the declared order if there is one, and otherwise sorted, numbers first."""
    places = {level: k for k, level in enumerate(declared)}
    return sorted(levels, key=lambda level: (places.get(level, -1), isinstance(level, str), level))


Sample = list[tuple[list[np.ndarray], np.ndarray, np.ndarray | None]]


def _sample(kinds: dict[str, Kind], target: Target, share: float, seed: int, chunk: Chunk, number: int) -> Sample:
    rows: slice | np.ndarray = slice(None)
    if share < 1:
        rows = np.flatnonzero(np.random.default_rng([seed, number]).random(chunk.table.n_rows) < share)
    columns = [chunk.table.columns[name].take(rows).numbers(name, kind) for name, kind in kinds.items()]
    labels = recode(chunk.labels[rows], target.positions(chunk.target.classes))
    return [(columns, labels, None if chunk.weights is None else chunk.weights[rows])]


def _learn_cuts(
    source: Source, survey: Survey, kinds: dict[str, Kind], reading: Reading
) -> dict[str, tuple[float, ...]]:
    share = 1.0 if source.in_memory else min(SAMPLE_ROWS, SAMPLE_CELLS / len(kinds)) / survey.n_rows
    parts = source.fold("Sampling", partial(_sample, kinds, survey.target, share, reading.seed), add)
    column_parts, label_parts, weight_parts = zip(*parts, strict=True)
    labels = np.concatenate(label_parts)
    weights = None if weight_parts[0] is None else np.concatenate(weight_parts)
    if weights is not None:
        weights *= weight_scale(weights.sum(), len(weights))
    names, classes = list(kinds), rows_by_class(labels)
    numeric = reading.declared(survey.tallies)[1]

    def cut(k: int) -> tuple[float, ...] | None:
        values = np.concatenate([columns[k] for columns in column_parts]) if len(parts) > 1 else column_parts[0][k]
        column = SortedColumn(values, classes, weights)
        unique = len(column.distinct) == len(values) >= 20
        if unique and names[k] not in numeric and _ROW_NUMBER.fullmatch(names[k]) and (values % 1 == 0).all():
            return None
        return tuple(column.cuts(reading.positions(column), dates=kinds[names[k]] == "date").tolist())

    threads = thread_count(reading.n_jobs, len(labels) * len(names))
    found = zip(names, thread_map(cut, range(len(names)), threads), strict=True)
    return {name: cuts for name, cuts in found if cuts is not None}
