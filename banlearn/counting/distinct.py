"""Find the rows that are equal, so that each is counted once."""

from dataclasses import replace

import numpy as np

from banlearn.data.rows import Rows


def row_hashes(columns: list[np.ndarray], n_levels: list[int], n_rows: int) -> np.ndarray:
    """A 64-bit key for each row: the sum of a random number for each of its codes."""
    rng = np.random.default_rng(0)
    keys = np.zeros(n_rows, np.uint64)
    for codes, size in zip(columns, n_levels, strict=True):
        keys += rng.integers(2**64, size=size + 1, dtype=np.uint64)[codes]
    return keys


def merge_equal_rows(rows: Rows) -> tuple[Rows, np.ndarray]:
    """Each different row once, with its total weight, and the place among these of each of the given rows.

    They are sorted by a hash, so neither the rows' order nor whole weights in place of repeats matter.
    """
    keys = row_hashes([rows.labels, *rows.codes], [rows.n_classes, *rows.n_levels], len(rows))
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return replace(rows.take(first), weights=np.bincount(places, rows.row_weights)), places
