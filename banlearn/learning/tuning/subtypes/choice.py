"""Choose the subtypes on held-out rows: for patterns on the rows as they are, and for gaps with cells hidden."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banlearn.errors import BanlearnError
from banlearn.learning.tuning.coarsening import averaged, averaged_tilts
from banlearn.learning.tuning.normalising import as_network
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import Fit, Scorecard
from banlearn.learning.tuning.subtypes.mending import Mender, Recipe
from banlearn.learning.tuning.subtypes.patterns import PatternSearch
from banlearn.learning.tuning.subtypes.tilting import Tilting, component_card
from banlearn.limits import MAX_SUBTYPE_ATTRIBUTES, MAX_SUBTYPE_CELLS
from banlearn.model.network import Network
from banlearn.model.subtypes import Subtypes

PATTERN_SIZES = (8, 32)
GAP_SIZES = (4, 12)
LEAST_GAIN = 0.005  # the share of the held-out loss that subtypes, or more of them, have to save
LARGE_GAIN = 0.05  # a share that shows real patterns, for which fewer subtypes would lose
FEWEST_ROWS = 50  # with fewer, a fold can't judge anything
FEWEST_PATTERN_ROWS = 1_000  # with fewer, a gain on one fold is mostly luck
STEADY_ROWS = 10_000  # with fewer, luck gains one standard error too often, so patterns have to gain two
MOST_NUMBERS = 2**24  # rows × components, and a quarter of rows × features; bounds the memory

# Faster rates overfit small tables, and more steps gained under 1% on the classic ones.
SHARED = Recipe(rate=0.04, n_steps=250)
GENTLE = Recipe(rate=0.02, n_steps=450, hidden_weight=0.15)  # patterns were fitted with care, so they move little
FREE = Recipe(rate=0.05, n_steps=300)

SOFTENING = 0.6  # a scorecard scaled by this leaves the subtypes room to make up the rest in their own way

# A scorecard that is nearly certain of every row makes the network sure of itself on any findings. It is softened if
# that leaves it behind the counted tables with cells hidden.
CERTAIN_LOSS = 0.07  # nats
CERTAIN_SHARE = 0.15  # of the prior's loss, so that a rare class doesn't pass for certainty
BEHIND = 1.04  # less than this is within the noise of one fold
SOFTENED_SUBTYPES = 8
WHOLE_ROW_WEIGHT = 4  # against a row with cells hidden, in judging that trade


@dataclass(frozen=True)
class Patterns:
    """A scorecard, any subtypes that add to it, and their held-out loss."""

    card: Scorecard
    subtypes: Subtypes | None
    loss: float

    @cached_property
    def components(self) -> Scorecard:
        return self.card if self.subtypes is None else component_card(self.card, self.subtypes)

    def merged(self, level_maps: list[np.ndarray], sizes: list[np.ndarray]) -> "Patterns":
        subtypes = None if self.subtypes is None else averaged_tilts(self.subtypes, level_maps, sizes)
        return Patterns(averaged(self.card, level_maps, sizes), subtypes, self.loss)


@dataclass(frozen=True)
class Candidate:
    plain: Network
    subtypes: Subtypes | None = None

    @cached_property
    def network(self) -> Network:
        return self.plain if self.subtypes is None else self.subtypes.network(self.plain)


@dataclass(frozen=True)
class SubtypeChoice:
    """`given` is the user's number, or None to choose. `most` is as many as the tables have room for."""

    given: int | None
    most: int
    untilted: Collection[int]
    rng: np.random.Generator

    @classmethod
    def of(
        cls, given: int | None, sample: Sample, card: Scorecard, untilted: Collection[int], rng: np.random.Generator
    ) -> "SubtypeChoice":
        n_cells = sum(table.size for table in card.tables)
        most = MAX_SUBTYPE_CELLS // max(n_cells, 1) if len(card.tables) <= MAX_SUBTYPE_ATTRIBUTES else 1
        if given is not None and given > max(most, 1):
            raise BanlearnError(
                f"`subtypes=` is {given:,}, but {len(card.tables):,} attributes with {n_cells:,} table entries leave "
                f"room for {max(most, 1):,}. Lower it, or fit on fewer columns."
            )
        can_judge = len(sample.rows) >= FEWEST_ROWS and (sample.folds == 0).any()
        can_help = len(card.tables) > 1 and sample.rows.n_classes > 1
        return cls(given, most if can_judge and can_help else 1, untilted, rng)

    def sizes(self, usual: tuple[int, ...]) -> list[int]:
        sizes = {min(size, self.most) for size in (usual if self.given is None else [self.given])}
        return sorted(sizes - {0, 1})

    def affordable(self, sample: Sample) -> Sample:
        n_components = sample.rows.n_classes * max(self.sizes(PATTERN_SIZES), default=1)
        n_features = Tilting.of(sample, self.untilted).n_features
        return sample.at_most(MOST_NUMBERS // max(n_components, n_features // 4), self.rng)

    def for_patterns(self, sample: Sample, blend: Fit, plain_loss: float) -> Patterns:
        """Many subtypes where they gain much, a few where they gain a little, and otherwise none."""
        sizes = self.sizes(PATTERN_SIZES)
        if not sizes or len(sample.rows) < FEWEST_PATTERN_ROWS:
            return Patterns(blend.card, None, plain_loss)
        search = PatternSearch(sample, blend, self.untilted, self.rng)
        trials = [search.trial(sizes[-1], SOFTENING)]
        if trials[0].gain < LARGE_GAIN * search.plain_loss:
            trials.append(search.trial(sizes[0], 1))
        n_errors = 1 if len(sample.rows) >= STEADY_ROWS else 2
        earned = [each for each in trials if each.gain > max(LEAST_GAIN * search.plain_loss, n_errors * each.error)]
        if not earned:
            return Patterns(blend.card, None, plain_loss)
        best = max(earned, key=lambda trial: trial.gain)
        saved_share = best.gain / search.plain_loss
        return Patterns(blend.card.scaled(best.scale, self.untilted), search.fit(best), plain_loss * (1 - saved_share))

    def mended(self, sample: Sample, answers: np.ndarray, found: Patterns, counted: Network) -> Candidate:
        """The network that best agrees with answers[c, n], the whole rows' probabilities, when cells are hidden."""
        plain = as_network(found.card, counted)
        if not self.sizes(GAP_SIZES):
            return Candidate(plain)
        mender = Mender(sample, answers, self.untilted, self.rng)
        if found.subtypes is None:
            best = self._for_gaps(mender, found.card, plain)
        else:
            best = Candidate(plain, mender.fit(found.card, plain, found.subtypes, GENTLE))
        if not _is_too_sure(mender, best, found.loss, counted):
            return best

        def loss(candidate: Candidate) -> float:
            return WHOLE_ROW_WEIGHT * mender.whole_loss(candidate.network) + mender.hidden_loss(candidate.network)

        return min(best, self._softened(mender, found, counted), key=loss)

    def _for_gaps(self, mender: Mender, card: Scorecard, plain: Network) -> Candidate:
        """Subtypes that the classes share."""
        size = self._earned_size(mender, card, plain) if self.given is None else self.given
        if size == 1:
            return Candidate(plain)
        return Candidate(plain, mender.fit(card, plain, mender.random_start(1, size), SHARED))

    def _earned_size(self, mender: Mender, card: Scorecard, plain: Network) -> int:
        earned, loss = 1, mender.hidden_loss(plain)
        for size in self.sizes(GAP_SIZES):
            trial = mender.fit(card, plain, mender.random_start(1, size), SHARED, without_fold_0=True)
            trial_loss = mender.hidden_loss(trial.network(plain))
            if trial_loss > (1 - LEAST_GAIN) * loss:
                break
            earned, loss = size, trial_loss
        return earned

    def _softened(self, mender: Mender, found: Patterns, counted: Network) -> Candidate:
        card = found.card.scaled(SOFTENING, self.untilted)
        if found.subtypes is None:
            start = mender.random_start(len(card.bias), self.given or min(SOFTENED_SUBTYPES, self.most))
        else:
            start = Subtypes(SOFTENING * found.subtypes.bias, [SOFTENING * tilt for tilt in found.subtypes.tilts])
        plain = as_network(card, counted)
        return Candidate(plain, mender.fit(card, plain, start, FREE))


def _is_too_sure(mender: Mender, candidate: Candidate, held_out_loss: float, counted: Network) -> bool:
    prior_loss = -counted.prior @ counted.log_prior
    if held_out_loss > min(CERTAIN_LOSS, CERTAIN_SHARE * prior_loss):
        return False
    counted_loss = mender.hidden_loss(counted, gap_levels=False)
    return mender.hidden_loss(candidate.network) >= BEHIND * counted_loss
