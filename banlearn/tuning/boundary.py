"""Between a Forest and the array of parents that the searches and the network take."""

import numpy as np

from banlearn.forest import Forest
from banlearn.search.forests import NONE


def forest_of(parents: np.ndarray) -> Forest:
    return Forest(tuple(None if parent == NONE else parent for parent in parents.tolist()))


def array_of(forest: Forest) -> np.ndarray:
    return np.array([NONE if parent is None else parent for parent in forest.parents], int)
