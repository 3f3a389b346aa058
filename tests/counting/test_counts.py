import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banlearn.counting import kernels
from banlearn.counting.counts import block_indices
from banlearn.counting.row_counts import RowCounts
from banlearn.counting.stored_counts import StoredCounts
from banlearn.data.rows import Rows
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix
from tests.support import seeds


def random_rows(seed, size, weighted):
    rng = np.random.default_rng(seed)
    levels = rng.choice(rng.choice([1, 2, 2, 3, 5, 16, 17, 140], 2), rng.integers(1, 14)).tolist()
    codes = [rng.integers(-(rng.random() < 0.3), r, size).astype(np.int16 if r > 127 else np.int8) for r in levels]
    n_classes = int(rng.integers(1, 4))
    labels = rng.integers(rng.integers(1, n_classes + 1), size=size).astype(np.int8)
    return Rows(codes, levels, labels, n_classes, rng.random(size) if weighted else None)


def plain_count(rows, i, j):
    n = np.zeros((rows.n_classes, rows.n_levels[i] + 1, rows.n_levels[j] + 1))
    np.add.at(n, (rows.labels, rows.codes[i], rows.codes[j]), 1 if rows.weights is None else rows.weights)
    return n[:, :-1, :-1]


def assert_counts(counts, rows):
    for g, h in block_indices(counts):
        block = counts.block(g, h)
        for a, i in enumerate(counts.bands[g]):
            for b, j in enumerate(counts.bands[h]):
                if i != j:
                    np.testing.assert_allclose(block[..., a, b], plain_count(rows, i, j), rtol=1e-12)
    last = len(rows.n_levels) - 1
    if last:
        np.testing.assert_allclose(counts.pair(last, 0), plain_count(rows, last, 0))
    np.testing.assert_allclose(counts.single(last), plain_count(rows, last, last).sum(1))


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@given(seeds, st.sampled_from([0, 1, 63, 64, 800, 1500]), st.booleans())
def test_every_kernel_equals_a_plain_count(backend, seed, size, weighted):
    rows = random_rows(seed, size, weighted)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BANLEARN_KERNELS", backend)
        assert_counts(RowCounts(rows), rows)
        assert_counts(StoredCounts.of(rows, threads=2), rows)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_long_columns_overflow_no_counter(backend, monkeypatch):
    monkeypatch.setenv("BANLEARN_KERNELS", backend)
    codes = [np.zeros(150_000, np.int8)] * 2 + [np.full(150_000, 126, np.int8)]
    rows = Rows(codes, [2, 2, 127], np.zeros(150_000, np.int8), 1)
    assert_counts(RowCounts(rows), rows)


@given(seeds, st.booleans())
def test_the_product_kernel_equals_a_plain_count(seed, weighted):
    rows = random_rows(seed, 5000, weighted)
    last = len(rows.n_levels) - 1
    n = kernels.product(rows, np.array([0]), np.array([last]))
    np.testing.assert_allclose(n[..., 0, 0], plain_count(rows, 0, last))


@given(seeds)
def test_counts_add_up(seed):
    rows = random_rows(seed, 1000, weighted=False)
    parts = [StoredCounts.of(rows.take(part)) for part in np.split(np.arange(1000), [100])]
    assert_counts(parts[0] + parts[1], rows)


def test_numba_loads_only_once_the_work_repays_it():
    script = """if True:
        import sys, numpy as np
        from banlearn import BANClassifier
        from banlearn.counting.backend import choose_kernels
        X = np.random.default_rng(0).integers(3, size=(2000, 20))
        for _ in range(20):
            BANClassifier().fit(X[:, 1:], X[:, 0])
        print("numba" in sys.modules, choose_kernels(5).__name__)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["False", "banlearn.counting.compiled"]


def test_an_attribute_of_many_levels_is_not_counted_against_itself():
    codes = np.arange(30_000, dtype=np.int16)
    rows = Rows([codes, codes % 2], [30_000, 2], np.zeros(30_000, np.int8), 1)
    assert gain_matrix(RowCounts(rows), Score("loglik"))[0, 1] == pytest.approx(30_000 * np.log(2))
