"""Find the sets of parents that are worth offering to an attribute."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import groupby
from math import prod

import numpy as np

from banlearn import limits
from banlearn.counting.counts import BLOCK_CELLS
from banlearn.counting.families import extended_counts, family_counts
from banlearn.counting.kernels import has_gaps
from banlearn.data.rows import Rows
from banlearn.scores.criteria import Score, n_parameters
from banlearn.scores.families import MAX_PARENTS_WITH_GAPS, family_gain, gain_from_counts, without
from banlearn.scores.information import log_likelihood
from banlearn.search.offers import Offers, Parents

LEAST_GAIN = 1e-6  # In nats. A set that beats its subsets by less has done so by rounding error.
CELLS_PER_FAMILY = 500  # Scoring this many cells takes about as long as counting one family.
BEAM = 8  # Where not all sets of a size can be extended, this many of the best are.
BEST_IN_ORDER = 2  # Later, this many of the best sets of each size that an order permits are extended.
BLOCK_CODES = 2**24  # Bases × rows. Each base in a block takes a column of codes.


class ParentSets:
    """The sets that have been scored for one child. They grow from the `required` parents, a candidate at a time.

    A *base* is a set whose extensions by each candidate are scored together. A set is offered only if it gains more
    than its subsets, since any order that permits the set permits them too.
    """

    def __init__(
        self, rows: Rows, score: Score, child: int, required: Parents, candidates: list[int], max_parents: int
    ) -> None:
        self._rows = rows
        self._score = score
        self._child = child
        self._required = required
        self._candidates = sorted({*candidates, *required})
        self._places = {parent: k for k, parent in enumerate(self._candidates)}
        self._levels = np.array([rows.n_levels[i] for i in self._candidates], int)
        self._with_gaps = {i for i in self._candidates if has_gaps(rows.codes[i])}
        bands = defaultdict(list)
        for k, parent in enumerate(self._candidates):
            bands[rows.n_levels[parent], parent in self._with_gaps].append(k)
        self._bands = [np.array(band) for band in bands.values()]
        alone = family_counts(rows, (), child)[:, None]
        self._n_rows = rows.class_counts().sum()
        self._entropy = -float(log_likelihood(alone))  # No parents can explain more than this.
        # _gains[base][k] is the gain of the base with the k-th candidate, or −inf if that set wasn't worth scoring.
        # _best_within[base][k] is the best gain of that set or any subset that has the required parents.
        self._gains: dict[Parents, np.ndarray] = {}
        self._best_within: dict[Parents, np.ndarray] = {}
        self._offered = {required: family_gain(rows, required, child, score)}
        self._max_parents = min(max_parents, len(self._candidates))
        self.room = self._max_parents - len(required)  # So many parents may be added.
        self.met_limit = False  # It turns true if a set that might be the best is too large to score.

    def offers(self) -> Offers:
        return Offers.of(self._offered)

    def work_of_all(self, added: int) -> float:
        """What `extend_all` would take, where a family with a small table is 1."""
        return sum(self._work(base, once=added + 1 == self.room) for base in self._every_base(added))

    def extend_all(self, added: int) -> None:
        """Extend every set that has so many parents besides the required ones. Call this for 0, then 1, and so on."""
        self._extend(self._every_base(added), once=added + 1 == self.room)

    def extend_best(self, added: int) -> None:
        """Extend only the best few of those sets."""
        if added < self.room:
            self._extend(self._best_of_size(self.offers().sets, len(self._required) + added, BEAM))

    def extend_within(self, earlier: Container[int]) -> None:
        """Look for a better set of those attributes: extend the best few, and the very best less each parent."""
        sets = list(self.offers().within(earlier))
        bases = [without(sets[0], parent) for parent in sets[0] if parent not in self._required]
        for size in range(len(self._required), self._max_parents):
            bases += self._best_of_size(sets, size, BEST_IN_ORDER)
        self._extend(bases)

    def _every_base(self, added: int) -> list[Parents]:
        if added >= self.room:
            return []
        if not added:
            return [self._required]
        smaller = [base for base in self._best_within if len(base) == len(self._required) + added - 1]
        return sorted({parents for base in smaller for parents, _ in self._scored(base, self._gains[base])})

    def _best_of_size(self, sets: list[Parents], size: int, most: int) -> list[Parents]:
        """The first `most` sets of that size, or as many as take twice the work of so many with small tables."""
        bases = [parents for parents in sets if len(parents) == size][:most]
        work_before = np.cumsum([0, *map(self._work, bases)])
        return bases[: np.searchsorted(work_before, 2 * most * len(self._candidates), "right")]

    def _work(self, base: Parents, once: bool = False) -> float:
        levels = self._levels[self._worth_scoring(base, once)]
        return len(levels) + self._cells(base) * float(levels.sum()) / CELLS_PER_FAMILY

    def _extend(self, bases: Iterable[Parents], once: bool = False) -> None:
        """Score each base with each candidate, and offer the sets that beat their subsets.

        With `once`, a base takes only the candidates after its own parents, so that no set comes from two bases.
        That is enough when these are all the bases, and no larger sets will be built on them.
        """
        new = sorted(set(bases) - self._gains.keys(), key=lambda base: (len(base), base))
        for _, group in groupby(new, len):
            same_size = list(group)
            self._extend(smaller for base in same_size for smaller in self._needed_first(base))
            batches = defaultdict(list)
            for base in same_size:
                shape = tuple((self._rows.n_levels[i], i in self._with_gaps) for i in base)
                batches[shape, base[-1:] if once else ()].append(base)
            for batch in batches.values():
                self._gains.update(zip(batch, self._score_extensions(batch, once), strict=True))
            for base in same_size:
                self._offer_extensions(base)

    def _needed_first(self, base: Parents) -> list[Parents]:
        """The smaller bases whose gains go into this one's, where there are gaps."""
        if not self._with_gaps or not base:
            return []
        return [without(base, parent) for parent in {base[-1], *self._with_gaps.intersection(base)}]

    def _gain(self, base: Parents) -> float:
        return self._gains[base[:-1]][self._places[base[-1]]] if base else 0.0

    def _subsets(self, base: Parents) -> list[tuple[np.ndarray, int]]:
        """For each known base that lacks one of these parents: its `_best_within`, and the place of that parent."""
        smaller = ((self._best_within.get(without(base, parent)), self._places[parent]) for parent in base)
        return [(best, place) for best, place in smaller if best is not None]

    def _to_beat(self, base: Parents) -> float:
        """The best gain of any known subset of the base, or −inf if the base lacks a required parent."""
        if not set(self._required) <= set(base):
            return -np.inf
        return max([self._offered[self._required], *(best[place] for best, place in self._subsets(base))])

    def _worth_scoring(self, base: Parents, once: bool) -> np.ndarray:
        """For each candidate, whether the base with it, or any superset of that, could be offered.

        It can't if its table is too large, or if it wouldn't repay its parameters even by explaining the child in full.
        """
        n_classes = self._rows.n_classes
        own_levels = self._rows.n_levels[self._child]
        combinations = self._levels * float(prod(self._rows.n_levels[i] for i in base))
        parameters = n_classes * (combinations - 1) * n_parameters(1, own_levels)
        price = self._score.least_price(self._n_rows)
        most_gain = self._entropy - price * parameters if price > -np.inf else np.full(len(parameters), np.inf)
        worth = most_gain > self._to_beat(base) + LEAST_GAIN
        worth[[self._places[parent] for parent in base]] = False
        if once:
            worth[: max((self._places[i] for i in base if i not in self._required), default=0)] = False
        too_large = combinations * own_levels > min(limits.MAX_STEP_CELLS, limits.MAX_TABLE_CELLS / n_classes)
        if len(self._with_gaps.intersection(base)) >= MAX_PARENTS_WITH_GAPS:
            too_large[[self._places[parent] for parent in self._with_gaps]] = True
        if base and (worth & too_large).any():  # One parent falls under the limit on pairs instead.
            self.met_limit = True
            worth &= ~too_large
        return worth

    def _cells(self, base: Parents) -> int:
        return self._rows.n_classes * prod(self._rows.n_levels[i] for i in (*base, self._child))

    def _score_extensions(self, bases: list[Parents], once: bool) -> np.ndarray:
        """gains[s, k] of bases[s] with the k-th candidate, for bases that are alike in their levels and gaps."""
        worth = np.array([self._worth_scoring(base, once) for base in bases])
        gains = np.full(worth.shape, -np.inf)
        for some, band in self._blocks(worth, self._cells(bases[0])):
            gains[np.ix_(some, band)] = self._score_block([bases[s] for s in some], band)
        return np.where(worth, gains, -np.inf)

    def _blocks(self, worth: np.ndarray, base_cells: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some bases by some of a band, few enough for their counts to stay in cache."""
        for whole_band in self._bands:
            bases = np.flatnonzero(worth[:, whole_band].any(1))
            band = whole_band[worth[:, whole_band].any(0)]
            width = max(1, BLOCK_CELLS // (base_cells * self._levels[whole_band[0]]))
            for start in range(0, len(band), width):
                part = band[start : start + width]
                height = max(1, min(width // len(part), BLOCK_CODES // len(self._rows)))
                yield from ((bases[s : s + height], part) for s in range(0, len(bases), height))

    def _score_block(self, bases: list[Parents], band: np.ndarray) -> np.ndarray:
        added = [self._candidates[k] for k in band]
        size = len(bases[0])
        gains_without = {
            k: np.array([self._gains[without(base, base[k])][band] for base in bases])
            for k, parent in enumerate(bases[0])
            if parent in self._with_gaps
        }
        if added[0] in self._with_gaps:
            gains_without[size] = np.array([[self._gain(base)] for base in bases])
        n = extended_counts(self._rows, bases, added, self._child)
        return gain_from_counts(n, size + 1, gains_without, self._score, self._n_rows)

    def _offer_extensions(self, base: Parents) -> None:
        to_beat = np.full(len(self._candidates), self._to_beat(base))
        if np.isneginf(to_beat).all():
            return
        for best, _ in self._subsets(base):
            np.maximum(to_beat, best, out=to_beat)
        gains = self._gains[base]
        self._offered.update(self._scored(base, np.where(gains > to_beat + LEAST_GAIN, gains, -np.inf)))
        self._best_within[base] = np.maximum(gains, to_beat)

    def _scored(self, base: Parents, gains: np.ndarray) -> Iterator[tuple[Parents, float]]:
        """The base with each candidate whose gain is finite, and that gain."""
        for k in np.flatnonzero(gains > -np.inf).tolist():
            yield tuple(sorted((*base, self._candidates[k]))), gains[k]
