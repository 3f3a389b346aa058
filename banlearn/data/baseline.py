"""What the training rows looked like, for new rows to be compared with. It holds no rows."""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.cells import LARGEST
from banlearn.data.codes import GAP, count_codes
from banlearn.data.cuts import cut_between
from banlearn.data.target import BINARY

DECILES = 10
SCORE_DECIMALS = 9  # The later digits of a score differ by rounding alone.
COUNT_DECIMALS = 6  # So do those of a sum of weights.


@dataclass(frozen=True)
class ColumnBaseline:
    """The training rows of one attribute, or a sample of them.

    Attributes
    ----------
    counts : list of list of float
        For each reading of the weights: the rows that are summed out as gaps, and then those at each level.
    cuts : list of float or None
        The deciles, if those are counted in place of the model's own few bins.
    extremes : list of float
        The least and greatest number, or nothing if the range is unknown.
    typical : list of float
        Of numbers that are cut: a training value from the middle of each of the model's bins.
    """

    counts: list[list[float]]
    cuts: list[float] | None
    extremes: list[float]
    typical: list[float]

    def counted(self, attribute: Attribute) -> Attribute:
        """The attribute whose levels `counts` are of."""
        return replace(attribute, cuts=tuple(self.cuts)) if isinstance(attribute, Bins) and self.cuts else attribute

    def gap_share(self, attribute: Attribute, reading: int = 0) -> float:
        counts = self.counts[reading]
        return counts[-1 if attribute.gap_level else 0] / sum(counts)


@dataclass(frozen=True)
class Baseline:
    """A record for each attribute, and the counts of the rows' scores between the `score_cuts`.

    The first *reading* counts each row once, since weights say how much rows matter and not how common they are. Whole
    weights may mean either, so they get a second reading, as repeated rows.
    """

    columns: list[ColumnBaseline]
    score_cuts: list[float]
    score_counts: list[list[float]]  # This is empty where the rows were not at hand to be scored.

    def describes(self, attributes: tuple[Attribute, ...]) -> bool:
        """Whether the lengths of the lists agree with those attributes, as they may not in a damaged file."""
        if len(self.columns) != len(attributes) or len({len(column.counts) for column in self.columns}) > 1:
            return False
        return all(len(counts) == len(self.score_cuts) + 1 for counts in self.score_counts) and all(
            {len(counts) for counts in column.counts} == {1 + column.counted(attribute).n_levels}
            and len(column.extremes) in (0, 2)
            and len(column.typical) == (attribute.n_ordered if isinstance(attribute, Bins) else 0)
            for column, attribute in zip(self.columns, attributes, strict=True)
        )


def gaps_and_levels(codes: np.ndarray, n_levels: int, weights: np.ndarray | None = None) -> list[float]:
    gaps = np.count_nonzero(codes == GAP) if weights is None else weights[codes == GAP].sum()
    return np.append(gaps, count_codes(codes, n_levels, weights)).astype(float).tolist()


def counted_gaps_and_levels(classes: np.ndarray, by_class: np.ndarray) -> list[float]:
    """The same, from the training counts classes[c] and by_class[c, a]."""
    levels = by_class.sum(0, float).tolist()
    return [max(round(float(classes.sum()) - sum(levels), COUNT_DECIMALS), 0.0), *levels]


def decile_cuts(ordered: np.ndarray) -> list[float]:
    """Cuts at the deciles of sorted numbers. Where a decile falls among equal numbers, they are cut on both sides."""
    deciles = np.unique(ordered[(len(ordered) * np.arange(1, DECILES) - 1) // DECILES]) if len(ordered) else ordered
    starts, ends = (np.searchsorted(ordered, deciles, side) for side in ("left", "right"))
    is_common = ends - starts > len(ordered) / DECILES
    positions = np.union1d(starts[is_common], ends)
    return [cut_between(ordered[k - 1], ordered[k]) for k in positions if 0 < k < len(ordered)]


def typical_numbers(bins: Bins, ordered: np.ndarray) -> list[float]:
    """Each bin's median among sorted numbers or, for a bin that has none of them, a number at its edge."""
    edges = [*bins.cuts, np.nextafter(bins.cuts[-1], LARGEST)] if bins.cuts else [0.0]
    bounds = np.r_[0, np.searchsorted(ordered, bins.cuts, "right"), len(ordered)]
    return [
        float(ordered[(start + end - 1) // 2] if start < end else edge)
        for start, end, edge in zip(bounds, bounds[1:], edges, strict=False)
    ]


def scores_of(log_probabilities: np.ndarray) -> np.ndarray:
    """One number for each row: the log-odds of two classes, or the most probable of more, plus its probability."""
    if log_probabilities.shape[1] == BINARY:
        scores = log_probabilities[:, 1] - log_probabilities[:, 0]
    else:
        scores = log_probabilities.argmax(1) + np.exp(log_probabilities.max(1))
    return scores.round(SCORE_DECIMALS)


def baseline_of_counts(attributes: tuple[Attribute, ...], classes: np.ndarray, levels: list[np.ndarray]) -> Baseline:
    """As much of a baseline as the training counts classes[c] and levels[i][c, a] give."""
    columns = []
    for attribute, by_class in zip(attributes, levels, strict=True):
        typical = typical_numbers(attribute, np.zeros(0)) if isinstance(attribute, Bins) else []
        columns.append(ColumnBaseline([counted_gaps_and_levels(classes, by_class)], None, [], typical))
    return Baseline(columns, [], [])
