import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from banlearn import BANClassifier, BanlearnError, DataWarning
from banlearn.data.table import as_table
from tests.support import assert_same_model


def words(rows=300, columns=12):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    counts = rng.poisson(0.2 + y[:, None] * rng.random(columns))
    counts[:, 0] = 0
    counts[:, 1] += 1
    return counts, y


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix])
@pytest.mark.parametrize("dtype", [bool, np.int16, np.float32])
def test_a_sparse_matrix_gives_the_model_of_the_dense_one(container, dtype):
    counts, y = words()
    dense = (counts * np.random.default_rng(1).random(counts.shape) if dtype is np.float32 else counts).astype(dtype)
    weights = np.arange(len(y)) % 3
    clf = BANClassifier().fit(container(dense), y, weights)
    expected = BANClassifier().fit(dense, y, weights)
    seen = dense[weights > 0]
    assert_same_model(clf, expected, seen)
    np.testing.assert_array_equal(clf.predict_proba(container(seen)), clf.predict_proba(seen))


def test_entries_that_are_stored_twice_add_up_and_the_matrix_is_left_as_it_was():
    matrix = sparse.csc_array(([1, 2, 0], [0, 0, 1], [0, 3]), shape=(3, 1))
    assert as_table(matrix).columns["x0"].numbers("x0", "number").tolist() == [3, 0, 0]
    assert matrix.data.tolist() == [1, 2, 0]


def test_sparse_columns_keep_their_fill_values():
    counts, y = words()
    X = pd.DataFrame({"zero": counts[:, 2], "one": counts[:, 1], "flag": counts[:, 3] > 0})
    X = X.assign(gap=np.where(counts[:, 4], counts[:, 4], np.nan), text=np.where(counts[:, 5], "yes", None))
    dtypes = {
        "zero": (int, 0),
        "one": (int, 1),
        "flag": (bool, False),
        "gap": (float, np.nan),
        "text": (object, np.nan),
    }
    thin = X.astype({"text": object}).astype({name: pd.SparseDtype(*each) for name, each in dtypes.items()})
    assert_same_model(BANClassifier().fit(thin, y), BANClassifier().fit(X, y), thin)


def test_a_sparse_matrix_is_never_dense_as_a_whole():
    matrix = sparse.random_array((20_000, 100), density=0.01, data_sampler=lambda size: np.ones(size))
    y = np.arange(20_000) % 2
    clf = BANClassifier().fit(matrix.tocsr()[:50], y[:50])  # Imports are not counted.
    tracemalloc.start()
    try:
        clf.fit(matrix, y).predict(matrix)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 20_000 * 100


def test_prediction_neither_needs_nor_converts_the_columns_that_the_model_does_not_use():
    counts, y = words()
    X = pd.DataFrame({"a": counts[:, 2], "id": [f"row {k}" for k in range(len(y))], "b": counts[:, 3]})
    with pytest.warns(DataWarning, match="identifiers"):
        clf = BANClassifier().fit(X, y)
    expected = clf.predict_proba(X)
    np.testing.assert_array_equal(clf.predict_proba(X[["a", "b"]]), expected)
    np.testing.assert_array_equal(clf.predict_proba(X.assign(id=1j)), expected)
    with pytest.raises(BanlearnError, match=r"missing:\n- b\n$"):
        clf.predict(X[["a"]])
    with pytest.raises(BanlearnError, match="same order"):
        clf.predict(X[["b", "a"]])
    with pytest.raises(BanlearnError, match="unseen at fit time"):
        clf.predict(X.assign(more=1))
