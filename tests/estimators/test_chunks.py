import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier, load
from banlearn.learning import stream
from tests.support import assert_same_model, load_data, random_table, seeds

dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(params=["rows held", "counts alone"])
def either_way(request, monkeypatch):
    if request.param == "counts alone":
        monkeypatch.setattr(stream, "HELD_ROWS", 0)


def in_chunks(clf, X, y, starts, weights=None):
    for rows in np.split(np.arange(len(y)), starts):
        clf.partial_fit(X.iloc[rows], y.iloc[rows], sample_weight=None if weights is None else weights[rows])
    return clf


@given(seeds, st.sampled_from(["marginalize", "level"]), st.sampled_from(["label", "a0"]), st.booleans())
def test_chunks_equal_one_fit_with_gaps_sorted_rows_and_empty_chunks(either_way, seed, missing, order, weighted):
    X, y = random_table(seed, gaps=0.2)
    X["small"] = X.a0.str[1].astype(float) * 3
    rows = X.assign(label=y).sort_values(order, na_position="first").index
    rng = np.random.default_rng(seed)
    X, y, weights = X.loc[rows], y[rows], rng.random(len(y)) if weighted else None
    starts = np.sort([0, *rng.integers(1, len(y), 3).repeat(2)])
    chunked = in_chunks(BANClassifier(missing=missing), X, y, starts, weights)
    assert_same_model(chunked, BANClassifier(missing=missing).fit(X, y, weights), X)


def test_while_the_rows_are_held_chunks_give_the_cuts_of_fit(german):
    X, y = german
    assert_same_model(in_chunks(BANClassifier(), X, y, [30, 700]), BANClassifier().fit(X, y), X)


def test_partial_fit_goes_on_from_fit():
    X = pd.DataFrame({"x": np.arange(300) / 2})
    y = (X.x // 50).rename("y")
    assert BANClassifier().fit(X[:200], y[:200]).partial_fit(X[200:], y[200:]).score(X, y) == 1


def test_held_rows_are_a_copy():
    buffer = np.arange(40.0)[:, None] / 2
    clf = BANClassifier().partial_fit(buffer, [0] * 40)
    buffer += 20
    assert clf.partial_fit(buffer, [1] * 40).predict([[10.0], [30.0]]).tolist() == [0, 1]


def test_few_numbers_become_bins_when_more_arrive_and_keep_their_counts(either_way):
    X = pd.DataFrame({"x": [1, 2, 30, *range(40)]})
    y = (X.x > 19).rename("y")
    clf = in_chunks(BANClassifier(smoothing=0), X, y, [3])
    assert clf.probability_table("x").to_dict("list") == {
        "<=19.5": pytest.approx([1, 0]),
        ">19.5": pytest.approx([0, 1]),
    }
    assert clf.structure_.n_rows == 43


def test_levels_beyond_the_limit_are_pooled_and_named_classes_hold_a_place(either_way):
    clf = BANClassifier(max_levels=2).partial_fit([["b"]], [0], classes=[0, 1, 2])
    with pytest.warns(DataWarning, match="pooled"):
        clf.partial_fit([["a"], ["a"], ["c"]], [1, 1, 0])
    assert list(clf.probability_table("x0")) == ["a", "b", "(other)"]
    assert clf.predict_proba([["a"]]).shape == (1, 3)
    assert clf.predict([["a"], ["b"], ["z"]]).tolist() == [1, 0, 0]


def test_a_model_without_counts_says_so(vote, tmp_path):
    BANClassifier().fit(*vote).save(tmp_path / "m.json")
    with pytest.raises(BanlearnError, match="no counts to go on from"):
        load(tmp_path / "m.json").partial_fit(*vote)
    wide = np.random.default_rng(0).integers(2, size=(50, 600))
    with pytest.raises(BanlearnError, match="no counts to go on from"):
        BANClassifier().fit(wide, wide[:, 0]).partial_fit(wide, wide[:, 0])


def test_counts_past_the_limit_are_refused():
    X = np.random.default_rng(0).integers(10, size=(2500, 1700))
    with pytest.raises(BanlearnError, match=r"limit is 1 GiB. Lower `max_levels=`"):
        BANClassifier().partial_fit(X, X[:, 0])


def soybean_partitions():
    X, y = load_data("soybean-large")
    table = X.assign(label=y).sort_values("label").reset_index(drop=True)
    parts = [table[:0], table[:100], table[100:100], table[100:250], table[250:500], table[500:]]
    frame = dd.concat([dd.from_pandas(part, npartitions=1) for part in parts])
    return frame, table.drop(columns="label"), table.label


def test_dask_equals_memory_and_predicts_lazily():
    frame, X, y = soybean_partitions()
    clf = BANClassifier("aic").fit(frame.drop(columns="label"), frame.label)
    assert_same_model(clf, BANClassifier("aic").fit(X, y), X)
    labels, probabilities = (method(frame.drop(columns="label")) for method in (clf.predict, clf.predict_proba))
    expected = clf.predict_proba(X)
    assert isinstance(labels, dd.Series)
    clf.fit(X[:50], y[:50])
    np.testing.assert_allclose(probabilities.compute(), expected)
    assert labels.compute().tolist() == list(probabilities.columns[expected.argmax(1)])


def test_dask_with_numbers_weights_and_arrays(german):
    X, y = german
    frame = dd.from_pandas(X.assign(label=y, weight=X.existing_credits / 5), npartitions=7)
    clf = BANClassifier().fit(frame[list(X)], frame.label, frame.weight)
    assert_same_model(clf, BANClassifier().fit(X, y, X.existing_credits / 5), X)
    da = pytest.importorskip("dask.array")
    numbers = X.select_dtypes("number").to_numpy()
    lazy = da.from_array(numbers, (300, 2))
    clf = BANClassifier().fit(lazy, da.from_array((y == "bad").to_numpy(), 300))
    np.testing.assert_array_equal(
        clf.predict(lazy).compute(), BANClassifier().fit(numbers, y == "bad").predict(numbers)
    )
    with pytest.raises(BanlearnError, match="partitions must match"):
        BANClassifier().fit(frame[list(X)], frame.label.repartition(npartitions=2))
    with pytest.raises(BanlearnError, match="needs the rows"):
        TunedBANClassifier().fit(frame[list(X)], frame.label)


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
@pytest.mark.parametrize("step", ["sort_values", "shuffle", "set_index", "parquet", "merge"])
def test_dask_rows_keep_their_labels_and_weights(step, scheduler, tmp_path):
    X, y = random_table(3, attributes=3, rows=600)
    table = X.assign(label=y, shelf=np.arange(600) % 7, weight=1 + (y == "c0"))
    frame = dd.from_pandas(table, npartitions=6)
    with pytest.importorskip("dask").config.set(scheduler=scheduler):
        if step == "parquet":
            frame.to_parquet(tmp_path)
            frame = dd.read_parquet(tmp_path)
        elif step == "merge":
            frame = frame.merge(dd.from_pandas(pd.DataFrame({"shelf": range(7)}), npartitions=3), on="shelf")
        else:
            frame = getattr(frame, step)("shelf")
        clf = BANClassifier().fit(frame[list(X)], frame.label, frame.weight)
    assert_same_model(clf, BANClassifier().fit(X, y, table.weight), X)


def test_dask_labels_from_another_frame_are_paired_by_index_or_refused():
    X, y = random_table(3, attributes=3, rows=100)
    features = dd.from_pandas(X, npartitions=2)
    backwards = dd.from_pandas(y, npartitions=2).map_partitions(lambda part: part[::-1])
    assert_same_model(BANClassifier().fit(features, backwards), BANClassifier().fit(X, y), X)
    with pytest.raises(BanlearnError, match="not aligned"):
        BANClassifier().fit(features, dd.from_pandas(y[::-1], npartitions=2, sort=False))


def test_a_cluster_gives_the_same_model_when_a_worker_dies_mid_fit(tmp_path):
    distributed = pytest.importorskip("distributed")
    frame, X, y = soybean_partitions()
    expected, folder = BANClassifier("aic").fit(X, y), str(tmp_path)

    def die_once(part):
        if len(part) == 183 and not Path(folder, "died").exists():
            Path(folder, "died").touch()
            time.sleep(0.5)  # so that it takes finished results with it
            os._exit(1)
        return part

    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster):
        for rows in (frame, frame.map_partitions(die_once, meta=frame._meta)):
            assert_same_model(BANClassifier("aic").fit(rows.drop(columns="label"), rows.label), expected, X)
    assert (tmp_path / "died").exists()


def test_late_cuts_use_the_earlier_chunks_counts(either_way):
    X = pd.DataFrame({"x": np.arange(12).repeat(10)})
    assert_same_model(
        in_chunks(BANClassifier(), X, (X.x > 5).rename("y"), [60]), BANClassifier().fit(X, X.x.gt(5).rename("y")), X
    )


def test_many_classes_in_sorted_partitions():
    table = pd.DataFrame({"a": np.arange(104_000) % 3, "label": np.arange(200).repeat(520)})
    frame = dd.from_pandas(table, npartitions=2)
    expected = BANClassifier().fit(table[["a"]], table.label)
    assert_same_model(BANClassifier().fit(frame[["a"]], frame.label), expected, table[["a"]][:3])


def test_a_declared_order_survives_chunks(either_way):
    sizes = pd.DataFrame({"x": pd.Categorical(["L", "XL", "S", "M"], ["S", "M", "L", "XL"], ordered=True), "y": 0})
    frame = dd.from_pandas(sizes, npartitions=2)
    for clf in (BANClassifier().fit(frame[["x"]], frame.y), in_chunks(BANClassifier(), sizes[["x"]], sizes.y, [2])):
        assert list(clf.probability_table("x")) == ["S", "M", "L", "XL"]


def test_truth_values_and_their_numbers_are_the_same_levels(either_way):
    clf = BANClassifier().partial_fit([[True], [False]], [1, 0]).partial_fit([[1.0], [0.0]], [1, 0])
    assert list(clf.probability_table("x0")) == [False, True]
