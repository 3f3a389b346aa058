"""The levels on which chunks are counted. Its bins are finer than a model's, whose cuts are chosen among them."""

from dataclasses import replace

import numpy as np

from banlearn.data.attributes import Attribute, Bins, Categories
from banlearn.data.binning import in_quantile_bins
from banlearn.data.codes import count_codes
from banlearn.data.cuts import cut_between, mdl_positions
from banlearn.data.discovery import commonest
from banlearn.data.merging import cut_levels, level_map, merged, with_attributes
from banlearn.data.schema import Schema
from banlearn.data.survey import Survey, Tally

# A value takes another's level only if it is this many times as common, so that close rivals don't swap at every chunk.
LEAD_TO_DISPLACE = 2
HEAVY_BIN = 2  # A bin may be split once it has this many times an even share of the rows.
FEW_EARLIER = 0.1  # So small a share of a bin's rows may be put on the wrong side of a new cut.


def first_grid(schema: Schema, survey: Survey, n_bins: int) -> Schema:
    """The schema, with the cuts of that many quantile bins beside its own."""
    free = {i: each for i, each in enumerate(schema.attributes) if isinstance(each, Bins) and not each.fixed}
    quantiles = in_quantile_bins(free, survey, [n_bins])[n_bins]
    return with_attributes(schema, {i: _with_cuts(bins, {*bins.cuts, *quantiles[i].cuts}) for i, bins in free.items()})


def next_grid(
    grid: Schema, singles: list[np.ndarray], earlier: Survey, found: Schema, survey: Survey, n_bins: int
) -> Schema:
    """The grid for more rows. It changes no more than they need, since the earlier rows can't be counted again.

    singles[i][c, a] and `earlier` describe the rows so far. `found` is the schema that `survey`, of all rows, gives.
    """
    wanted = first_grid(found, survey, n_bins)
    changed: dict[int, Attribute] = {}
    for i, (new, fine) in enumerate(zip(found.attributes, wanted.attributes, strict=True)):
        k = grid.positions.get(new.name)
        old = None if k is None else grid.attributes[k]
        if isinstance(old, Categories) and isinstance(new, Categories) and new.pooled:
            changed[i] = _with_common_values(old, new, survey.tallies[new.name])
        elif k is not None and isinstance(old, Bins) and isinstance(new, Bins) and isinstance(fine, Bins):
            added = _cuts_beyond(old, fine, earlier, survey) | _cuts_within(
                old, new, singles[k], earlier, survey, n_bins
            )
            cuts = old.cuts if old.fixed else {*_heaviest_cuts(old, singles[k], 2 * n_bins - len(added)), *added}
            changed[i] = replace(_with_cuts(old, set(cuts)), gap_level=new.gap_level)
    return with_attributes(wanted, changed)


def _with_cuts(bins: Bins, cuts: set[float]) -> Bins:
    return replace(bins, cuts=tuple(sorted(cuts)))


def _with_common_values(old: Categories, new: Categories, tally: Tally) -> Categories:
    kept = set(old.values)
    counts = {value: size * (LEAD_TO_DISPLACE if value in kept else 1) for value, size in (tally.counts or {}).items()}
    values, _ = commonest(replace(tally, counts=counts), len(new.values))
    return replace(new, values=values)


def _cuts_beyond(old: Bins, fine: Bins, earlier: Survey, survey: Survey) -> set[float]:
    """The fine cuts that lie outside the earlier rows' range, and one at each end that new rows have passed."""
    low, high = (float(end - old.origin) for end in earlier.tallies[old.name].extremes)
    cuts = {cut for cut in _on_scale(fine, old) if not low <= cut < high}
    numbers = survey.sample.numbers(old)
    if (numbers < low).any():
        cuts.add(cut_between(numbers[numbers < low].max(), low, old.kind == "date"))
    if (numbers > high).any():
        cuts.add(cut_between(high, numbers[numbers > high].min(), old.kind == "date"))
    return cuts


def _cuts_within(old: Bins, new: Bins, n: np.ndarray, earlier: Survey, survey: Survey, n_bins: int) -> set[float]:
    """The rule's cuts in heavy bins, if the sample says on which side the earlier rows lie, or those are few."""
    sizes = count_codes(survey.sample.codes(old), old.n_levels)
    is_heavy = sizes > HEAVY_BIN * sizes.sum() / n_bins
    is_sampled = count_codes(earlier.sample.codes(old), old.n_levels) > 0
    is_mostly_new = earlier.weighing.as_rows(n.sum(0)) <= FEW_EARLIER * sizes
    can_split = is_heavy & (is_sampled | is_mostly_new)
    return {cut for cut in _on_scale(new, old) if can_split[np.searchsorted(old.cuts, cut)]}


def _on_scale(bins: Bins, other: Bins) -> list[float]:
    """The cuts, counted from the other's origin."""
    return [cut + (bins.origin - other.origin) for cut in bins.cuts]


def _heaviest_cuts(bins: Bins, n: np.ndarray, most_bins: int) -> tuple[float, ...]:
    """The cuts that are left after merging the lightest neighbours that MDL doesn't part."""
    if bins.n_ordered <= most_bins:
        return bins.cuts
    needed = np.diff(cut_levels(bins, n, mdl_positions)) > 0
    sizes = list(n[:, : bins.n_ordered].sum(0))
    starts = list(range(1, bins.n_ordered))
    while len(sizes) > most_bins and (spare := [k for k, start in enumerate(starts) if not needed[start - 1]]):
        k = min(spare, key=lambda k: sizes[k] + sizes[k + 1])
        sizes[k : k + 2] = [sizes[k] + sizes[k + 1]]
        del starts[k]
    return merged(bins, level_map(bins, np.array(starts))).cuts
