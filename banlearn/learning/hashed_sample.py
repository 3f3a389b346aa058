"""A sample of coded rows that depends only on what the rows hold.

It keeps the patterns of codes with the lowest hashes, each with all its copies in every class. So it is the same for
any order of the rows, any split into chunks, and whole weights in place of repeats. Since a row's class has no say in
whether it is kept, the sample has the table's own P(class | row).
"""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.counting.distinct import row_hashes
from banlearn.data.rows import Rows

BYTE_VALUES = 256
BYTE_SHIFT = np.uint64(56)  # A key's first byte is a hash of its own, which is quick enough to work out for every row.
BYTE_FACTOR = np.uint8(37)
MARGIN = 1.25  # Looking at a few more rows than are wanted usually saves looking again.


@dataclass(frozen=True)
class HashedSample:
    """Distinct rows with their total weights, for at most `size` patterns. It is `complete` if it stands for all."""

    rows: Rows
    keys: np.ndarray
    size: int
    complete: bool

    @classmethod
    def of(cls, rows: Rows, size: int) -> "HashedSample":
        first_bytes = _first_bytes(rows)
        bound = int(MARGIN * BYTE_VALUES * size / max(len(rows), 1)) + 1
        while bound < BYTE_VALUES:
            chosen = np.flatnonzero(first_bytes < bound)
            part = rows.take(chosen)
            sample = cls._lowest(part, _keys(part, first_bytes[chosen]), size)
            if not sample.complete:
                return sample
            bound *= 4
        return cls._lowest(rows, _keys(rows, first_bytes), size)

    def merge(self, other: "HashedSample") -> "HashedSample":
        both = self._lowest(Rows.concatenate([self.rows, other.rows]), np.append(self.keys, other.keys), self.size)
        return replace(both, complete=both.complete and self.complete and other.complete)

    @classmethod
    def _lowest(cls, rows: Rows, keys: np.ndarray, size: int) -> "HashedSample":
        distinct_keys, patterns = np.unique(keys, return_inverse=True)
        kept = np.flatnonzero(patterns < size)
        cells = patterns[kept] * rows.n_classes + rows.labels[kept]
        _, firsts, copy_of = np.unique(cells, return_index=True, return_inverse=True)
        distinct = replace(rows.take(kept[firsts]), weights=np.bincount(copy_of, rows.row_weights[kept]))
        return cls(distinct, keys[kept[firsts]], size, len(distinct_keys) <= size)


def _first_bytes(rows: Rows) -> np.ndarray:
    # Starting from 0 would put the row of all zeros, which sparse tables are full of, in every sample.
    hashes = np.full(len(rows), BYTE_VALUES // 2, np.uint8)
    for codes in rows.codes:
        hashes += codes.astype(np.uint8)
        hashes *= BYTE_FACTOR
    return hashes


def _keys(rows: Rows, first_bytes: np.ndarray) -> np.ndarray:
    hashes = row_hashes(rows.codes, rows.n_levels, len(rows))
    return first_bytes.astype(np.uint64) << BYTE_SHIFT | hashes >> np.uint64(8)
