"""Deal the distinct rows into inner folds. dealt[n, fold] is how much of row n goes to each."""

from dataclasses import dataclass

import numpy as np

from banlearn.counting.distinct import row_hashes
from banlearn.errors import BanlearnError
from banlearn.learning.tuning.sample import N_FOLDS


def deal_observations(labels: np.ndarray, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row stands for that many observations, and an observation is never split."""
    dealt = rng.multinomial(observations, np.full(N_FOLDS, 1 / N_FOLDS))
    # Rows of one observation go round the folds class by class, so that each fold has its share of every class.
    single = rng.permutation(np.flatnonzero(observations == 1))
    single = single[np.argsort(labels[single], kind="stable")]
    dealt[single] = np.eye(N_FOLDS, dtype=int)[np.arange(len(single)) % N_FOLDS]
    return dealt


@dataclass(frozen=True)
class Groups:
    """Training row n is the distinct row at places[n], and belongs to the user's group numbers[n]."""

    places: np.ndarray
    numbers: np.ndarray

    @classmethod
    def of(cls, places: np.ndarray, groups: np.ndarray) -> "Groups":
        """The groups are numbered by the rows that they hold, so that their names don't matter."""
        names, groups = np.unique(groups, return_inverse=True)
        if len(names) == 1:
            raise BanlearnError("`groups=` has only one group, which leaves no rows to hold out.")
        keys = np.zeros(len(names), np.uint64)
        np.add.at(keys, groups, row_hashes([places], [places.max() + 1], len(places)))
        return cls(places, np.argsort(np.argsort(keys))[groups])

    def __len__(self) -> int:
        return int(self.numbers.max()) + 1

    def deal(self, rng: np.random.Generator) -> np.ndarray:
        """Whole groups go round the folds, the largest first."""
        sizes = np.bincount(self.numbers)
        turns = np.argsort(np.lexsort((rng.permutation(len(sizes)), -sizes)))
        dealt = np.zeros((self.places.max() + 1, N_FOLDS), int)
        np.add.at(dealt, (self.places, turns[self.numbers] % N_FOLDS), 1)
        return dealt
