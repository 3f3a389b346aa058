"""Grow a schema's attributes for a new chunk, so that the counts so far carry over exactly."""

from dataclasses import replace

import numpy as np

from banlearn.data.attributes import Attribute, Bins, Categories, may_be_quantity
from banlearn.data.cells import Cells
from banlearn.data.chunk import Chunk
from banlearn.data.codes import GAP
from banlearn.data.cuts import CutRule, SortedColumn, cut_between, mdl_positions, rows_by_class
from banlearn.data.discovery import commonest, in_order, learn_attributes
from banlearn.data.merging import cut_levels, level_map, merged
from banlearn.data.options import ColumnOptions
from banlearn.data.schema import Schema
from banlearn.data.survey import FEW_NUMBERS, Survey, Tally

# A hole is wider than this share of a column's range, and than this many of its usual steps.
HOLE_SHARE = 0.03
HOLE_STEPS = 10


def grow(
    schema: Schema,
    counts: list[np.ndarray],
    extremes: dict[str, tuple[float, ...]],
    chunk: Chunk,
    survey: Survey,
    options: ColumnOptions,
    most_bins: int,
) -> tuple[tuple[Attribute, ...], list[np.ndarray]]:
    """The attributes with the chunk's new values, and each one's map from old levels to new.

    counts[i][c, a] and `extremes` describe the earlier rows. `survey` is the chunk's, with the weighing of all rows.
    """
    valueless = [old.name for old in schema.attributes if isinstance(old, Categories) and not old.values]
    fresh = learn_attributes(survey, options, valueless)
    weights = survey.weighing.as_rows(chunk.row_weights)
    chunk = replace(chunk, weights=weights)
    rules = options.cut_rules(schema.columns)
    attributes = []
    for old, n in zip(schema.attributes, counts, strict=True):
        tally = survey.tallies[old.name]
        earlier = survey.weighing.as_rows(n)
        new: Attribute
        if old.name in fresh or tally.empty:
            new = fresh.get(old.name, old)
        elif isinstance(old, Bins):
            new = _with_new_ranges(old, earlier, extremes[old.name], chunk, rules[old.name], most_bins)
        elif old.pooled:
            new = old
        elif _has_too_many_numbers(old, tally):
            new = _as_bins(old, earlier, chunk, rules[old.name])
        else:
            new = _with_new_values(old, chunk.table.columns[old.name], tally.declared, options.max_levels)
        attributes.append(replace(new, gap_level=old.gap_level or (tally.gaps and options.missing == "level")))
    pairs = zip(schema.attributes, attributes, strict=True)
    return tuple(attributes), [_level_map(old, new, extremes[old.name]) for old, new in pairs]


def _with_new_ranges(
    old: Bins, earlier: np.ndarray, extremes: tuple[float, ...], chunk: Chunk, rule: CutRule, most_bins: int
) -> Bins:
    """Add cuts where no earlier row lies. To make room, merge the lightest old bins."""
    if old.fixed:
        return old
    numbers = old.numbers(chunk.table.columns[old.name])
    low, high = (float(end - old.origin) for end in extremes)
    dates = old.kind == "date"
    column = SortedColumn(numbers, rows_by_class(chunk.labels), chunk.weights)
    wanted = [*column.cuts(rule(column), dates), *hole_cuts(np.r_[column.distinct, low, high], dates)]
    if (numbers < low).any():
        wanted.append(cut_between(numbers[numbers < low].max(), low, dates))
    if (numbers > high).any():
        wanted.append(cut_between(high, numbers[numbers > high].min(), dates))
    is_empty = earlier.sum(0) == 0
    added = {cut for cut in wanted if not low <= cut < high or is_empty[np.searchsorted(old.cuts, cut)]}
    kept = _heaviest_cuts(old, earlier, most_bins - len(added))
    return replace(old, cuts=tuple(sorted({*kept, *added})))


def hole_cuts(numbers: np.ndarray, dates: bool) -> list[float]:
    """Cuts that make an empty bin of each wide stretch without numbers, which a later class may fill."""
    distinct = np.unique(numbers[np.isfinite(numbers)])
    steps = np.diff(distinct)
    if not len(steps):
        return []
    usual = np.median(steps)
    cuts = []
    for k in np.flatnonzero(steps > max(HOLE_SHARE * steps.sum(), HOLE_STEPS * usual)):
        cuts.append(cut_between(distinct[k], distinct[k] + usual, dates))
        cuts.append(cut_between(distinct[k + 1] - usual, distinct[k + 1], dates))
    return cuts


def _heaviest_cuts(bins: Bins, n: np.ndarray, most_bins: int) -> tuple[float, ...]:
    """The cuts that are left after merging the lightest neighbours, where neither MDL nor a hole parts them."""
    needed = np.diff(cut_levels(bins, n, mdl_positions)) > 0
    sizes = list(n[:, : bins.n_ordered].sum(0))
    needed[: len(bins.cuts)] |= np.diff(np.array(sizes) > 0)  # the edges of a hole
    starts = list(range(1, bins.n_ordered))
    while len(sizes) > most_bins and (spare := [k for k, start in enumerate(starts) if not needed[start - 1]]):
        k = min(spare, key=lambda k: sizes[k] + sizes[k + 1])
        sizes[k : k + 2] = [sizes[k] + sizes[k + 1]]
        del starts[k]
    return merged(bins, level_map(bins, np.array(starts))).cuts


def _has_too_many_numbers(old: Categories, tally: Tally) -> bool:
    numbers = old.kind == tally.kind == "number" and not tally.declared
    return numbers and (tally.counts is None or len({*old.values, *tally.counts}) > FEW_NUMBERS)


def _as_bins(old: Categories, earlier: np.ndarray, chunk: Chunk, rule: CutRule) -> Bins:
    """Cut from all the rows so far: the chunk's, and earlier[c, level]."""
    classes, levels = np.nonzero(earlier[:, : len(old.values)])
    values = np.r_[np.array(old.values, float)[levels], chunk.table.columns[old.name].numbers(old.name, "number")]
    weights = np.r_[earlier[classes, levels], chunk.weights]
    column = SortedColumn(values, rows_by_class(np.r_[classes, chunk.labels]), weights)
    return Bins(old.name, "number", column.cuts(rule(column)))


def _with_new_values(old: Categories, cells: Cells, declared: bool, max_levels: int) -> Categories:
    tally = Tally.of(cells, declared=True)
    unseen = {value: size for value, size in (tally.counts or {}).items() if old.find(value) == GAP}
    added, pooled = commonest(replace(tally, counts=unseen), max(0, max_levels - len(old.values)))
    has_declared_order = old.ordered and not old.is_quantity
    values = tuple(in_order(old.values + added, tally.order or old.values * has_declared_order))
    kind = "text" if added and cells.kind == "text" else old.kind
    ordered = has_declared_order or (may_be_quantity(kind, values) and not declared and not pooled)
    return replace(old, kind=kind, values=values, pooled=pooled, ordered=ordered)


def _level_map(old: Attribute, new: Attribute, extremes: tuple[float, ...]) -> np.ndarray:
    if isinstance(old, Categories):
        values = Cells(old.kind, np.array(old.values, object), np.arange(len(old.values)))
        codes = new.encode(values, loosely=False)[0].tolist() + [new.n_levels - 1 - new.gap_level] * old.pooled
    else:  # an old bin's rows all go where its greatest possible number goes
        assert isinstance(new, Bins)
        codes = np.searchsorted(new.cuts, [*old.cuts, float(extremes[1] - old.origin)]).tolist()
        codes += range(new.n_ordered, new.n_ordered + len(old.special))
    codes += [new.gap_code] * old.gap_level
    return np.array(codes or [0])
