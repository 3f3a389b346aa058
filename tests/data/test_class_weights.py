import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier


@pytest.fixture(scope="module")
def frauds():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 2)), columns=["signal", "noise"])
    return X, rng.logistic(size=len(X)) < X.signal.to_numpy() - 4


def test_whole_weights_by_class_move_only_the_prior(frauds):
    X, y = frauds
    plain, weighted = BANClassifier().fit(X, y), BANClassifier().fit(X, y, sample_weight=np.where(y, 50, 1))
    assert list(weighted.effect("noise").index) == ["(any)"]
    shift = np.diff(weighted.predict_log_proba(X)) - np.diff(plain.predict_log_proba(X))
    np.testing.assert_allclose(shift, np.log(50), atol=0.01)


def test_they_do_so_from_chunks_of_one_class_each(frauds):
    dd = pytest.importorskip("dask.dataframe")
    X, y = frauds
    table = X.assign(label=y, weight=np.where(y, 50, 1)).sort_values("label", ignore_index=True)
    lazy = dd.from_pandas(table, npartitions=1).repartition(divisions=[0, int((~y).sum()), len(y) - 1])
    in_parts = BANClassifier().fit(lazy[list(X)], lazy.label, lazy.weight)
    whole = BANClassifier().fit(table[list(X)], table.label, table.weight)
    np.testing.assert_allclose(in_parts.predict_proba(X), whole.predict_proba(X))
