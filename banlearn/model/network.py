"""A BAN's probability tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from banlearn.forest import Forest

TINY = 1e-300  # stands in for a probability of zero, so that a row which no class allows still gets an answer
SLOW_WIDTH = 3  # numpy's take has fast paths for rows of 1, 2 and 4 floats, so three classes get a spare fourth
BUNDLE_NUMBERS = 2**14  # 128 kB, which stays in cache
ALL_BUNDLE_NUMBERS = 2**21  # so that a wide network stays small


def log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, TINY))


class Bundle(NamedTuple):
    """cells[k, c] sums an entry of each attribute's log table. The digits of k are those entries' places."""

    attributes: list[int]
    cells: np.ndarray


class _Stacked(NamedTuple):
    """All the tables' logs in one array, so that a row takes one lookup."""

    cells: np.ndarray  # [cell, c]
    starts: np.ndarray  # each table's first cell
    parents: np.ndarray
    steps: np.ndarray  # the cells from one level of the parent to the next; 0 for a root


@dataclass(frozen=True)
class Network:
    """prior[c] is P(c), and tables[i][c, p, x] is P(attribute i is x | c, its parent is p). A root has only p = 0."""

    forest: Forest
    prior: np.ndarray
    tables: list[np.ndarray]

    @cached_property
    def log_prior(self) -> np.ndarray:
        return log(self.prior)

    @cached_property
    def log_tables(self) -> list[np.ndarray]:
        """log_tables[i][p + 1, x + 1, c], with zeros where p or x is a gap."""
        return [np.pad(log(table).transpose(1, 2, 0), ((1, 0), (1, 0), (0, 0))).copy() for table in self.tables]

    @cached_property
    def bundles(self) -> list[Bundle]:
        """The log tables, with neighbours added together while the result stays small: one lookup then serves all."""
        n_classes = len(self.prior)
        most_numbers = min(BUNDLE_NUMBERS, ALL_BUNDLE_NUMBERS // max(len(self.tables), 1))
        bundles = [Bundle([], self.log_prior[None])]
        for i, logs in enumerate(self.log_tables):
            cells = logs.reshape(-1, n_classes)
            last = bundles[-1]
            if last.cells.size * len(cells) <= most_numbers or not last.attributes:
                bundles[-1] = Bundle([*last.attributes, i], (last.cells[:, None] + cells).reshape(-1, n_classes))
            else:
                bundles.append(Bundle([i], cells))
        if n_classes == SLOW_WIDTH:
            return [Bundle(attributes, np.pad(cells, ((0, 0), (0, 1)))) for attributes, cells in bundles]
        return bundles

    @cached_property
    def _stacked(self) -> _Stacked:
        cells = [log(table).reshape(len(table), -1).T for table in self.tables]
        parents = np.zeros(len(cells), np.intp)
        steps = np.zeros(len(cells), np.intp)
        for parent, child in self.forest.arcs:
            parents[child] = parent
            steps[child] = self.tables[child].shape[2]
        starts = np.cumsum([0, *map(len, cells)])[:-1]
        return _Stacked(np.vstack([np.zeros((0, len(self.prior))), *cells]), starts, parents, steps)

    def log_joint(self, levels: np.ndarray) -> np.ndarray:
        """ln P(c, row) for one row without gaps."""
        cells, starts, parents, steps = self._stacked
        return self.log_prior + cells[starts + levels[parents] * steps + levels].sum(0)

    def sample(self, n_rows: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Each attribute's codes in rows drawn from the network."""
        labels = rng.choice(len(self.prior), n_rows, p=self.prior / self.prior.sum())
        codes: dict[int | None, np.ndarray] = {None: np.zeros(n_rows, np.intp)}
        for i in self.forest.downward:
            running = self.tables[i][labels, codes[self.forest.parents[i]], :-1].cumsum(1)
            codes[i] = (running < rng.random((n_rows, 1))).sum(1)
        return [codes[i] for i in range(len(self.forest))]

    def family_marginals(self) -> list[np.ndarray]:
        """P(c, parent's level, own level) for each attribute."""
        joints: dict[int, np.ndarray] = {}
        for i in self.forest.downward:
            parent = self.forest.parents[i]
            above = self.prior[:, None] if parent is None else joints[parent].sum(1)
            joints[i] = above[:, :, None] * self.tables[i]
        return [joints[i] for i in range(len(self.forest))]
