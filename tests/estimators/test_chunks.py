import os
import pickle
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier, load, read_table
from banlearn.learning import chunked, stream
from tests.support import assert_same_model, load_data, random_table, seeds

dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(params=["rows held", "counts alone"])
def either_way(request, monkeypatch):
    if request.param == "counts alone":
        monkeypatch.setattr(chunked, "HELD_ROWS", 0)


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
    in_parts = in_chunks(BANClassifier(missing=missing), X, y, starts, weights)
    assert_same_model(in_parts, BANClassifier(missing=missing).fit(X, y, weights), X)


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


def test_a_model_without_counts_says_so(vote, tmp_path, monkeypatch):
    BANClassifier().fit(*vote).save(tmp_path / "m.json")
    with pytest.raises(BanlearnError, match="no counts to go on from"):
        load(tmp_path / "m.json").partial_fit(*vote)
    monkeypatch.setattr(chunked, "HELD_ROWS", 0)
    wide = np.random.default_rng(0).integers(2, size=(50, 600))
    with pytest.raises(BanlearnError, match="no counts to go on from"):
        BANClassifier().fit(wide, wide[:, 0]).partial_fit(wide, wide[:, 0])


def test_counts_past_the_limit_are_refused():
    X = np.random.default_rng(0).integers(10, size=(2500, 1700))
    with pytest.raises(BanlearnError, match=r"limit is 1 GiB. Lower `max_levels=`"):
        BANClassifier().partial_fit(X, X[:, 0])


def test_partial_fit_after_a_small_fit_gives_the_model_of_one_fit(german):
    X, y = german
    clf = BANClassifier().fit(X[:40], y[:40])
    assert_same_model(clf.partial_fit(X[40:], y[40:]), BANClassifier().fit(X, y), X)


def blobs(rows):
    """Three classes overlap in two numbers that go together, and the shop says a little."""
    rng = np.random.default_rng(0)
    y = pd.Series(rng.integers(3, size=rows), name="y")
    size = y + rng.normal(0, 0.7, rows)
    X = pd.DataFrame({"size": size, "mass": size + (y == 1) + rng.normal(0, 0.5, rows), "noise": rng.random(rows)})
    return X.assign(shop=[f"s{k}" for k in rng.integers(4, size=rows) + y]), y


@pytest.mark.parametrize("order", ["noise", "y", "size"])
@pytest.mark.parametrize("start", ["partial_fit", "fit", "pickled fit"])
def test_counted_chunks_are_close_to_one_fit_in_any_order(order, start, monkeypatch):
    monkeypatch.setattr(chunked, "HELD_ROWS", 2500 if start == "pickled fit" else 1000)
    monkeypatch.setattr(stream, "SAMPLED_ROWS", 1500)
    X, y = blobs(14_000)
    rows = X.assign(y=y)[:9000].sort_values(order).index
    first, *others = np.split(rows.to_numpy(), [2000, 3500, 5000, 7000, 8500])
    clf = getattr(BANClassifier(), start.split()[-1])(X.loc[first], y[first])
    clf = pickle.loads(pickle.dumps(clf)) if start == "pickled fit" else clf
    for part in others:
        clf.partial_fit(X.loc[part], y[part])
    whole = BANClassifier().fit(X[:9000], y[:9000])
    chunked_loss, whole_loss = (log_loss(y[9000:], each.predict_proba(X[9000:])) for each in (clf, whole))
    assert clf.structure_.n_rows == 9000
    assert chunked_loss < whole_loss + (0.03 if start == "fit" else 0.02)  # That fit kept only its own, coarser counts.


@pytest.mark.filterwarnings("ignore::banlearn.DataWarning")
@pytest.mark.parametrize("n_rare", [40, 600], ids=["pooled", "taken for an identifier"])
def test_common_categories_that_come_late_get_levels(either_way, n_rare):
    X = pd.DataFrame({"v": [f"rare {k % n_rare}" for k in range(600)] + ["p", "q"] * 300, "b": 0})
    y = pd.Series(np.r_[np.random.default_rng(0).integers(2, size=600), [0, 1] * 300])
    assert in_chunks(BANClassifier(max_levels=10), X, y, [600]).score(X[600:], y[600:]) == 1


def test_a_pickled_fit_holds_no_rows():
    X, y = blobs(300)
    with pytest.warns(DataWarning, match="identifiers"):
        clf = BANClassifier().fit(X.assign(email=[f"person{k}@example.org" for k in X.index]), y)
    pickled = pickle.dumps(clf)
    assert b"example.org" not in pickled
    assert X.noise.to_numpy()[:2].tobytes() not in pickled


@pytest.mark.parametrize("n_more", [1, 50])
def test_a_few_rows_after_a_pickled_fit_ruin_neither_calibration_nor_drift(n_more):
    X, y = blobs(3000)
    X = X.assign(**{f"sign{k}": X["size"] + np.random.default_rng(k).normal(0, 0.3, 3000) > 1 for k in range(5)})
    clf = BANClassifier(penalty=np.inf).fit(X, y)
    later = pickle.loads(pickle.dumps(clf)).partial_fit(X[:n_more], y[:n_more])
    assert later.model_.calibration.overlap == clf.model_.calibration.overlap > 0
    assert later.drift(X).psi.max() < 0.01


def test_only_some_chunks_may_have_weights(either_way):
    X, y = random_table(3, attributes=3, rows=200)
    clf = BANClassifier().partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:], sample_weight=3)
    assert_same_model(clf, BANClassifier().fit(X, y, np.repeat([1, 3], 100)), X)


def test_a_large_table_is_learnt_when_it_is_next_used(monkeypatch):
    X, y = blobs(900)
    monkeypatch.setattr("banlearn.estimators.textbook.DEFERRED_CELLS", 0)
    clf = in_chunks(BANClassifier(), X, y, [300, 600])
    assert "model_" not in vars(clf)
    with pytest.raises(BanlearnError, match="feature names"):
        clf.partial_fit(X[["size"]], y)
    clf = pickle.loads(pickle.dumps(clf.set_params(penalty=np.inf)))
    assert_same_model(clf, BANClassifier().fit(X, y), X)


def test_a_chunk_that_is_refused_changes_nothing(either_way):
    X, y = blobs(300)
    clf = BANClassifier(numeric=["size"]).partial_fit(X, y)
    with pytest.raises(BanlearnError, match="'size' holds text such as 'big'"):
        clf.partial_fit(X.assign(size="big"), y)
    assert clf.partial_fit(X, y).structure_.n_rows == 600


def test_gap_markers_are_remembered_and_apply_to_later_chunks(either_way, tmp_path):
    X, y = blobs(600)
    X["size"] = X["size"].round(1).mask(X.index % 5 == 0, -999)
    X[:300].to_csv(tmp_path / "t.csv", index=False)
    clf = BANClassifier().partial_fit(read_table(tmp_path / "t.csv", na=["-999"]), y[:300])
    clf.partial_fit(X[300:], y[300:])
    np.testing.assert_array_equal(clf.predict_proba(X), clf.predict_proba(X.replace(-999, np.nan)))
    assert clf.drift(X).training_gaps["size"] == 0.2


@pytest.mark.parametrize(
    "options", [{"max_parents": 2}, {"max_attributes": 2}, {"structure": [("size", "shop"), ("mass", "shop")]}]
)
def test_options_that_need_the_rows_are_refused_with_the_alternative(options):
    with pytest.raises(BanlearnError, match=f"`{next(iter(options))}=`.* Use fit"):
        BANClassifier(**options).partial_fit(*blobs(100))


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


@pytest.mark.parametrize("step", ["shuffle", "merge"])
def test_dask_rows_that_are_shuffled_apart_are_paired_or_refused(step):
    table = pd.DataFrame({"a": np.arange(600) % 2, "shelf": np.arange(600) % 7}).assign(label=lambda rows: rows.a)
    frame = dd.from_pandas(table, npartitions=4)
    shelves = dd.from_pandas(pd.DataFrame({"shelf": range(7)}), npartitions=4)
    frame = frame.shuffle("shelf") if step == "shuffle" else frame.merge(shelves, on="shelf")
    clf = BANClassifier().fit(table[["a"]], table.label)
    assert clf.score(frame[["a"]], frame.label) == 1
    assert clf.score(frame[["a"]], frame.label * 0, frame.shelf) == pytest.approx(
        clf.score(table[["a"]], table.label * 0, table.shelf)
    )
    for X in (frame[["a"]], frame[["a"]].values):
        with pytest.raises(BanlearnError, match="can't be paired"):
            BANClassifier().fit(X, frame.label.values)
    array = frame[["a", "label"]].to_dask_array(lengths=True)
    kept = frame.persist()
    for X, y in [(array[:, :1], array[:, 1]), (kept[["a"]].values, kept.label.values)]:
        assert BANClassifier().fit(X, y).predict_proba([[0], [1]]).max(1).min() > 0.99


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
