import tracemalloc

import numpy as np

from banlearn.counting.stored_counts import StoredCounts
from banlearn.data.rows import Rows


def test_a_column_of_many_levels_is_not_stored_against_itself():
    k = np.arange(24_000)
    rows = Rows([(k % 3).astype(np.int8), (k // 2).astype(np.int16)], [3, 12_000], (k % 2).astype(np.int8), 2)
    StoredCounts.of(rows.select([0]))  # Imports are not counted.
    tracemalloc.start()
    try:
        counts = StoredCounts.of(rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20e6
    assert counts.pair(1, 0)[k % 2, k // 2, k % 3].tolist() == [1] * 24_000
