"""Subtypes for the patterns of three attributes and more, which a forest can't hold.

A class scores its entry in the scorecard plus ln Σₕ exp(subtype h's tilts). This is fitted on the rows as they are.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import log_softmax

from banlearn.learning.tuning.sample import LEAST_LOG, Sample, cross_entropy
from banlearn.learning.tuning.scorecard import Fit, Scorecard, entries
from banlearn.learning.tuning.subtypes.descent import Descent
from banlearn.learning.tuning.subtypes.tilting import Tilting, mixed
from banlearn.model.subtypes import Subtypes

# These five did best on the modern tables of docs/benchmarks.md, on a broad plateau.
RATE = 0.025
DECAY = 0.01
START_SPREAD = 0.3
DROPOUT = 0.2  # each row ignores this share of the subtypes, so that none is left unused
AVERAGED_STEPS = 150

BATCH = 256
FEWEST_STEPS = 20  # in an epoch
MOST_EPOCHS = 60
PATIENCE = 4  # epochs without a better held-out loss, and one more for every four that it took to get there


@dataclass(frozen=True)
class Trial:
    """So many subtypes, on the scorecard times `scale`, did best after so many epochs.

    On fold 0 they saved `gain` nats a row, give or take `error`.
    """

    n_subtypes: int
    scale: float
    n_epochs: int
    gain: float
    error: float


class PatternSearch:
    def __init__(self, sample: Sample, blend: Fit, untilted: Collection[int], rng: np.random.Generator) -> None:
        self.sample = sample
        self.blend = blend
        self.untilted = untilted
        self.tilting = Tilting.of(sample, untilted)
        self.rng = rng
        self.features = self.tilting.features(sample.rows)
        self.labels = sample.rows.labels.astype(np.intp)
        self.weights = (sample.weights / sample.weights.mean()).astype(np.float32)
        self.held_out = np.flatnonzero(sample.folds == 0)
        # A scorecard that had seen fold 0 would leave the subtypes nothing to gain there.
        self.plain_losses = self._held_out_losses(self._scores(blend.rehearsal, 1)[:, self.held_out])
        self.plain_loss = float(np.average(self.plain_losses, weights=self.weights[self.held_out]))

    def trial(self, n_subtypes: int, scale: float) -> Trial:
        features = self.features[self.held_out].T
        shares = self.weights[self.held_out] / self.weights[self.held_out].sum()
        rehearsed = self._scores(self.blend.rehearsal, scale)
        epochs = self._epochs(n_subtypes, np.flatnonzero(self.sample.folds != 0), rehearsed)
        scores = rehearsed[:, self.held_out]
        best = Trial(n_subtypes, scale, 0, -np.inf, 0)
        for epoch, coefficients in enumerate(islice(epochs, MOST_EPOCHS), 1):
            added, _ = mixed(coefficients @ features)
            gains = self.plain_losses - self._held_out_losses(scores + added)
            gain = float(shares @ gains)
            if gain > best.gain:
                best = Trial(n_subtypes, scale, epoch, gain, float(np.linalg.norm(shares * (gains - gain))))
            if epoch - best.n_epochs >= PATIENCE + best.n_epochs // 4:
                break
        return best

    def _scores(self, card: Scorecard, scale: float) -> np.ndarray:
        """An untilted attribute keeps its full entries, since no subtype could make up the rest."""
        scores = scale * card.scores(self.sample.rows).astype(np.float32)
        for i in self.untilted:
            scores += (1 - scale) * entries(card.tables[i], self.sample.rows, None, i)
        return scores

    def _held_out_losses(self, scores: np.ndarray) -> np.ndarray:
        """Of scores[c, k], for each row of fold 0."""
        logs = log_softmax(scores, axis=0)
        return -logs[self.labels[self.held_out], np.arange(len(self.held_out))]

    def fit(self, trial: Trial) -> Subtypes:
        """The same again, on all the rows."""
        scores = self._scores(self.blend.card, trial.scale)
        epochs = self._epochs(trial.n_subtypes, np.arange(len(self.labels)), scores)
        *_, coefficients = islice(epochs, trial.n_epochs)
        return self.tilting.subtypes(coefficients)

    def _epochs(self, n_subtypes: int, rows: np.ndarray, scores: np.ndarray) -> Iterator[np.ndarray]:
        """The coefficients after each pass over those rows."""
        shape = (len(scores), n_subtypes, self.tilting.n_features)
        descent = Descent(self.rng.normal(0, START_SPREAD, shape), RATE, AVERAGED_STEPS, DECAY)
        n_steps = max(len(rows) // BATCH, FEWEST_STEPS)
        while True:
            for batch in np.resize(self.rng.permutation(rows), (n_steps, BATCH)):
                descent.step(self._gradient(descent.position, batch, scores[:, batch]))
            yield descent.average

    def _gradient(self, coefficients: np.ndarray, batch: np.ndarray, scores: np.ndarray) -> np.ndarray:
        features = self.features[batch]
        tilts = coefficients @ features.T
        tilts += np.float32(LEAST_LOG) * (self.rng.random(tilts.shape, np.float32) < DROPOUT)
        added, chances = mixed(tilts)
        _, residuals = cross_entropy(scores + added, self.labels[batch], self.weights[batch] / BATCH)
        return (chances * residuals[:, None]) @ features
