"""The counts that a network's tables are made from."""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.counting.counts import Counts
from banlearn.counting.families import family_counts, naive_families
from banlearn.counting.row_counts import RowCounts
from banlearn.data.rows import Rows
from banlearn.errors import BanlearnError
from banlearn.graph import Dag
from banlearn.inference.network import Network


@dataclass(frozen=True)
class Families:
    """classes[c] counts the rows. naive[i][c, 0, x] counts those in which attribute i is present.

    joint[i][c, p, x] counts those in which its parents are present too, where p numbers their combinations of levels.
    """

    dag: Dag
    classes: np.ndarray
    naive: list[np.ndarray]
    joint: list[np.ndarray]

    @classmethod
    def of(cls, counts: Counts, dag: Dag) -> "Families":
        """The graph may have only the first of the attributes."""
        naive = naive_families(counts)[: len(dag)]
        joint = [_with_parents(counts, parents, i) if parents else naive[i] for i, parents in enumerate(dag.parents)]
        return cls(dag, counts.classes, naive, joint)

    def with_joint(self, changed: dict[int, np.ndarray]) -> "Families":
        """With new counts for those attributes, which the counts without the parents then follow."""
        joint = [changed.get(i, n) for i, n in enumerate(self.joint)]
        naive = [joint[i].sum(1, keepdims=True) if i in changed else n for i, n in enumerate(self.naive)]
        return replace(self, naive=naive, joint=joint)

    def by_parent(self, i: int, table: np.ndarray) -> np.ndarray:
        """An array that is laid out as joint[i] is, with an axis for each parent."""
        return table.reshape(len(table), *(self.naive[member].shape[2] for member in self.dag.family(i)))

    def network(self, prior: np.ndarray, tables: list[np.ndarray]) -> Network:
        return Network.of_probabilities(self.dag, prior, [self.by_parent(i, table) for i, table in enumerate(tables)])


def flattened(n: np.ndarray) -> np.ndarray:
    """n[c, each parent's level, x] as n[c, p, x]."""
    return n.reshape(len(n), -1, n.shape[-1])


def _with_parents(counts: Counts, parents: tuple[int, ...], child: int) -> np.ndarray:
    if len(parents) == 1:
        return counts.pair(parents[0], child)
    return flattened(family_counts(rows_of(counts), parents, child))


def rows_of(counts: Counts) -> Rows:
    """Several parents need the rows, since the counts that add up across chunks are those of pairs."""
    if not isinstance(counts, RowCounts):
        raise BanlearnError("partial_fit keeps the counts of pairs, which can't give several parents. Use fit.")
    return counts.rows
