"""Make a network's answers on few findings agree with its own answers on the whole rows.

Tuning shrinks the entries of redundant attributes, which is right when all are given and too timid when one is.
Subtypes mend that, since they let one finding say what the others would have been. They are fitted by hiding cells.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from banlearn.data.codes import GAP, count_codes
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import Scorecard
from banlearn.learning.tuning.subtypes.descent import Descent
from banlearn.learning.tuning.subtypes.gradient import GapGradient
from banlearn.learning.tuning.subtypes.tilting import Tilting, component_card, mixed
from banlearn.model.inference import log_posterior
from banlearn.model.network import Network
from banlearn.model.subtypes import Subtypes

FEW_FINDINGS = 1.5  # a row keeps the share u ** this of its cells, for a uniform u
START_SPREAD = 0.15  # only to tell the subtypes apart
DECAY = 0.02
COMMON_RATE = 0.06  # for the tilt that all components share: no complete row feels it, so it can move fast
AVERAGED_STEPS = 20
WHOLE_BATCH = 256
SMALLEST_BATCH, LARGEST_BATCH = 32, 128  # of rows with cells hidden
BATCH_NUMBERS = 2**21  # levels × components × rows; bounds the time of a step
SINGLE_EVERY = 4  # one row in so many is a single finding
SINGLE_WEIGHT = 3.0  # such a row stands for many, so its gradient has little noise
TEST_ROWS = 1_000
EMPTY_LEVEL_ROWS = 1e-9  # so that a table of nothing but gaps still has levels to draw


@dataclass(frozen=True)
class Recipe:
    """`hidden_weight` is that of a row with cells hidden, against 1 for a whole row."""

    rate: float
    n_steps: int
    hidden_weight: float = 1.0


class Mender:
    """wanted[c, n] are the probabilities to agree with. They vary far less than the labels do."""

    def __init__(self, sample: Sample, wanted: np.ndarray, untilted: Collection[int], rng: np.random.Generator) -> None:
        self.sample = sample
        self.rng = rng
        self.tilting = Tilting.of(sample, untilted)
        self.codes = np.array(sample.rows.codes)
        self.weights = (sample.weights / sample.weights.mean()).astype(np.float32)
        self.gap_codes = np.array([attribute.gap_code for attribute in sample.schema.attributes])[:, None]
        self.wanted = wanted.astype(np.float32)
        # A scorecard only guesses at a gap, so the more gaps a row has, the more its label counts.
        gap_share = (self.codes < 0).mean(0, dtype=np.float32)
        is_label = sample.rows.labels == np.arange(len(wanted))[:, None]
        self.wanted_when_hidden = (1 - gap_share) * self.wanted + gap_share * is_label
        self.test_rows = np.resize(rng.permutation(np.flatnonzero(sample.folds == 0)), TEST_ROWS)
        self.test_cells = self._cells_to_keep(TEST_ROWS)

    def random_start(self, n_classes: int, n_subtypes: int) -> Subtypes:
        """With one class, the classes share their tilts."""
        shape = (n_classes, n_subtypes, self.tilting.n_features)
        return self.tilting.subtypes(self.rng.normal(0, START_SPREAD, shape).astype(np.float32))

    def fit(
        self, card: Scorecard, plain: Network, start: Subtypes, recipe: Recipe, without_fold_0: bool = False
    ) -> Subtypes:
        """Go on from `start`. `plain` is the card's network."""
        rows = np.flatnonzero(self.sample.folds != 0) if without_fold_0 else np.arange(len(self.weights))
        shape = (*start.bias.shape, self.tilting.n_features)
        own = Descent(np.zeros(shape), recipe.rate, AVERAGED_STEPS, DECAY)
        common = Descent(np.zeros((1, 1, shape[2])), COMMON_RATE, AVERAGED_STEPS)
        gap_gradient = GapGradient(plain)
        whole_rows = None if start.only_for_gaps else _WholeRows(self, card, start)
        row_numbers = len(plain.prior) * len(start) * sum(self.sample.rows.n_levels)
        batch_size = int(np.clip(BATCH_NUMBERS // row_numbers, SMALLEST_BATCH, LARGEST_BATCH))
        singles = _SingleFindings(self, rows)
        for batch in self.rng.choice(rows, (recipe.n_steps, batch_size)):
            subtypes = self._moved(start, own.position + common.position)
            gradient = self.tilting.gradient(gap_gradient(subtypes, *self._lesson(batch, singles)))
            common.step(gradient.sum((0, 1), keepdims=True))
            if whole_rows is None:
                own.step(gradient.sum(0, keepdims=True))
            else:
                own.step(recipe.hidden_weight * gradient + whole_rows.gradient(own.position))
        return self._moved(start, own.average + common.average)

    def hidden_loss(self, network: Network, gap_levels: bool = True) -> float:
        """On fold 0 with cells hidden. Without `gap_levels`, a hidden cell is summed out in every column."""
        codes = np.where(self.test_cells, self.codes[:, self.test_rows], self.gap_codes if gap_levels else GAP)
        return self._loss(network, codes)

    def whole_loss(self, network: Network) -> float:
        """On the same rows with nothing hidden."""
        return self._loss(network, self.codes[:, self.test_rows])

    def _loss(self, network: Network, codes: np.ndarray) -> float:
        logs = log_posterior(network, list(codes), TEST_ROWS, len(self.wanted)).T
        losses = -(self.wanted_when_hidden[:, self.test_rows] * logs).sum(0)
        return float(np.average(losses, weights=self.weights[self.test_rows]))

    def _cells_to_keep(self, n_rows: int) -> np.ndarray:
        return self.rng.random((len(self.codes), n_rows)) < self.rng.random(n_rows) ** FEW_FINDINGS

    def _lesson(self, batch: np.ndarray, singles: "_SingleFindings") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The codes, wanted probabilities and weights of a step: the batch with cells hidden, and single findings."""
        codes = self._hidden(batch)
        wanted = self.wanted_when_hidden[:, batch]
        weights = self.weights[batch]
        n_singles = len(batch) // SINGLE_EVERY
        codes[:, :n_singles], wanted[:, :n_singles] = singles.draw(n_singles)
        weights[:n_singles] = SINGLE_WEIGHT
        return codes, wanted, weights / len(batch)

    def _hidden(self, batch: np.ndarray) -> np.ndarray:
        """Where gaps have a level, half the rows get that, as from an empty cell, and half are asked as by `query`."""
        gaps = np.where(np.arange(len(batch)) % 2, self.gap_codes, GAP)
        return np.where(self._cells_to_keep(len(batch)), self.codes[:, batch], gaps)

    def _moved(self, start: Subtypes, coefficients: np.ndarray) -> Subtypes:
        change = self.tilting.subtypes(coefficients)
        return Subtypes(start.bias + change.bias, [*map(np.add, start.tilts, change.tilts)])


class _SingleFindings:
    """Each level alone, with the mean of the wanted probabilities over its rows. People ask about rare levels too."""

    def __init__(self, mender: Mender, rows: np.ndarray) -> None:
        self.mender = mender
        n_levels = mender.sample.rows.n_levels
        self.attributes = np.repeat(np.arange(len(n_levels)), n_levels)
        self.levels = np.concatenate([*map(np.arange, n_levels)])
        weighted = mender.wanted_when_hidden[:, rows] * mender.weights[rows]
        sums = np.hstack(
            [
                [count_codes(codes, size, by_row) for by_row in weighted]
                for codes, size in zip(mender.codes[:, rows], n_levels, strict=True)
            ]
        )
        prior = np.exp(mender.sample.log_prior)[:, None]
        self.wanted = (sums + prior) / (sums.sum(0) + 1)
        roots = np.sqrt(sums.sum(0) + EMPTY_LEVEL_ROWS)  # between drawing by rows and drawing every level alike
        self.chances = roots / roots.sum()

    def draw(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """codes[i, n] and wanted[c, n]"""
        drawn = self.mender.rng.choice(len(self.chances), n_rows, p=self.chances)
        codes = np.full((len(self.mender.codes), n_rows), GAP)
        codes[self.attributes[drawn], np.arange(n_rows)] = self.levels[drawn]
        return codes, self.wanted[:, drawn]


class _WholeRows:
    """Holds the answers on whole rows in place, while the tilts of each class move."""

    def __init__(self, mender: Mender, card: Scorecard, start: Subtypes) -> None:
        self.mender = mender
        self.features = mender.tilting.features(mender.sample.rows)
        scores = component_card(card, start).scores(mender.sample.rows)
        self.scores = scores.reshape(*start.bias.shape, -1).astype(np.float32)

    def gradient(self, coefficients: np.ndarray) -> np.ndarray:
        batch = self.mender.rng.integers(len(self.features), size=WHOLE_BATCH)
        features = self.features[batch]
        scores, chances = mixed(self.scores[:, :, batch] + coefficients @ features.T)
        residuals = (softmax(scores, axis=0) - self.mender.wanted[:, batch]) * self.mender.weights[batch]
        return (chances * residuals[:, None]) @ features / WHOLE_BATCH
