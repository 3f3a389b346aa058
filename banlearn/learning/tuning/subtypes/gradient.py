"""The gradient of the log loss of rows with gaps, with respect to the subtypes' tilts.

For attribute i at level x in component (c, h), it is

    Σ over the rows of (P(c | row) − wanted[c]) · P(h | c, row) · P(i is x | c, h, row),

and one pass up the forest and one pass down give all of these.
"""

import numpy as np
from scipy.special import softmax

from banlearn.learning.tuning.subtypes.tilting import mixed
from banlearn.model.network import Network
from banlearn.model.subtypes import Subtypes

FLOOR = 1e-12  # keeps products clear of float32's subnormal numbers, which are very slow
LEAST_LIKELIHOOD = 1e-18  # likewise; times FLOOR, it is still a normal number


class GapGradient:
    """Arrays are laid out as [c, level, h, n], so that a class's table multiplies all its subtypes and rows at once."""

    def __init__(self, plain: Network) -> None:
        self.forest = plain.forest
        self.log_prior = plain.log_prior.astype(np.float32)
        self.tables = [(table + FLOOR).astype(np.float32) for table in plain.tables]

    def __call__(self, subtypes: Subtypes, codes: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> Subtypes:
        """For codes[i, n], and the wanted[c, n] probabilities."""
        scores, below, messages = self._upward(subtypes, codes)
        class_scores, chances = mixed(scores)
        residuals = chances * ((softmax(class_scores, axis=0) - wanted) * weights)[:, None]
        residuals[abs(residuals) < FLOOR] = 0
        shares: dict[int | None, np.ndarray] = {None: residuals[:, None]}  # of the residuals, by an attribute's level
        for i in self.forest.downward:
            from_parent = shares[self.forest.parents[i]] / messages[i]
            shares[i] = below[i] * _product(self.tables[i].swapaxes(1, 2), from_parent)
        return Subtypes(residuals.sum(2), [shares[i].sum(3).swapaxes(1, 2) for i in range(len(codes))])

    def _upward(
        self, subtypes: Subtypes, codes: np.ndarray
    ) -> tuple[np.ndarray, dict[int, np.ndarray], dict[int, np.ndarray]]:
        """The components' scores[c, h, n]. Then, up to a factor, the likelihood of each attribute's subtree: by its
        own level, and by its parent's.
        """
        bias = self.log_prior[:, None] + subtypes.bias
        scores = np.repeat(bias[:, :, None], codes.shape[1], axis=2)
        below: dict[int, np.ndarray] = {}
        messages: dict[int, np.ndarray] = {}
        for i in self.forest.upward:
            tilt = subtypes.tilts[i].swapaxes(1, 2)[..., None]
            peak = tilt.max(1, keepdims=True)
            scores += peak[:, 0]
            levels = np.arange(tilt.shape[1])[:, None, None]
            possible = (codes[i] == levels) | (codes[i] < 0)
            likelihood = (np.exp(tilt - peak) + FLOOR) * possible.astype(np.float32)
            for child in self.forest.children[i]:
                likelihood = likelihood * messages[child]
                total = likelihood.sum(1, keepdims=True)
                likelihood /= total
                likelihood += LEAST_LIKELIHOOD
                scores += np.log(total[:, 0])
            below[i] = likelihood
            messages[i] = _product(self.tables[i], likelihood)
        for root in self.forest.roots:
            scores += np.log(messages[root][:, 0])
        return scores, below, messages


def _product(tables: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Σₓ tables[c, p, x] · values[c, x, h, n]"""
    flat = values.reshape(*values.shape[:2], -1)
    return (tables @ flat).reshape(*tables.shape[:2], *values.shape[2:])
