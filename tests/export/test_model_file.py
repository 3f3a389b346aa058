import json
import os
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from banlearn import BANClassifier, BanlearnError, TunedBANClassifier, load, read_table
from tests.support import ROOT, awkward_table

FIXTURES = ROOT / "tests" / "fixtures"
TEXT = (FIXTURES / "tuned-v1.json").read_text()


@pytest.mark.parametrize(
    "clf",
    [
        BANClassifier("k2", required_arcs=[("Node", "A")], forbidden_arcs=[("a", "7")], missing="level", max_levels=2),
        BANClassifier(penalty=np.inf, class_prior={"<=50K": 0.1, ">50K": 0.9}, costs=np.array([[0, 9], [1, 0]])),
        TunedBANClassifier(numeric=["signal"], random_state=3),
    ],
)
@pytest.mark.filterwarnings("ignore:Kept the 2 commonest")
def test_a_loaded_model_is_whole(clf, tmp_path):
    X, y = awkward_table()
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    clf.fit(X, y).save(tmp_path / "one.json")
    loaded = load(tmp_path / "one.json")
    assert type(loaded) is type(clf) and loaded.summary() == clf.summary()
    for method in ("predict_proba", "predict", "explain"):
        np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(clf, method)(X))
    pd.testing.assert_frame_equal(loaded.arc_probabilities(), clf.arc_probabilities())
    np.testing.assert_array_equal(clone(loaded).fit(X, y).predict(X), clf.predict(X))
    loaded.save(tmp_path / "two.json")
    assert (tmp_path / "two.json").read_bytes() == (tmp_path / "one.json").read_bytes()


@pytest.mark.parametrize("name", ["textbook-v1", "tuned-v1", "tuned-v2", "textbook-v3", "tuned-v3"])
def test_every_released_format_still_opens(name):
    clf = load(FIXTURES / f"{name}.json")
    expected = pd.read_csv(FIXTURES / f"{name}-predictions.csv")
    rows = read_table(FIXTURES / "orders.csv", like=clf)
    assert clf.predict(rows).tolist() == expected.prediction.tolist()
    np.testing.assert_allclose(clf.predict_proba(rows), expected.iloc[:, 1:], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT[:500], "cut off"),
        ("[]", "not a banlearn model"),
        (TEXT.replace('"version": 1', '"version": 99'), "newer banlearn"),
        (TEXT.replace('"prior": [0.', '"prior": [0.0'), "class prior doesn't sum to 1"),
        (TEXT.replace('"parent": null', '"parent": "nobody"'), "'nobody' is not in the network"),
    ],
    ids=range(5),
)
def test_a_bad_file_gets_a_clear_error(text, cause, tmp_path):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(BanlearnError, match=cause):
        load(tmp_path / "m.json")


JUNK = [None, True, -1, 0, 1e308, 10**400, float("nan"), "", "x", "date", "when", [], [[]], ["x"], [1, 1], {}, {"a": 1}]


@given(st.randoms(use_true_random=True))
def test_damaged_files_are_refused_or_work(tmp_path, random):
    for _ in range(10):
        document = holder = json.loads(TEXT)
        while True:
            key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key] and random.random() < 0.8):
                break
            holder = holder[key]
        holder[key] = random.choice(JUNK)
        if random.random() < 0.2:
            del holder[key]
        (tmp_path / "m.json").write_text(json.dumps(document))
        try:
            clf = load(tmp_path / "m.json")
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                probabilities = clf.predict_proba(read_table(FIXTURES / "orders.csv", like=clf))
                clf.summary(), clf.arc_probabilities(), clf.export(tmp_path / "m.bif"), clf.save(tmp_path / "n.json")
        except BanlearnError:
            continue
        np.testing.assert_allclose(probabilities.sum(1), 1)


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (path := tmp_path / "m.json").write_text("old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        load(FIXTURES / "tuned-v1.json").save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_saving_keeps_a_private_file_private_and_follows_a_link(tmp_path):
    (tmp_path / "real.json").touch(0o600)
    (tmp_path / "link.json").symlink_to("real.json")
    load(FIXTURES / "tuned-v1.json").save(tmp_path / "link.json")
    assert (tmp_path / "real.json").stat().st_mode & 0o777 == 0o600
    assert load(tmp_path / "real.json").tuning_


def test_a_tuned_model_from_format_1_refits_as_the_plain_ban_that_it_was(tmp_path):
    clf = load(FIXTURES / "tuned-v1.json")
    clf.save(tmp_path / "new.json")
    assert json.loads((tmp_path / "new.json").read_text())["version"] == 3
    assert load(tmp_path / "new.json").subtypes == 1 and load(tmp_path / "new.json").summary() == clf.summary()


@pytest.mark.parametrize(("key", "part"), [("subtypes", "tilts"), ("subtypes", "bias"), ("counts", "levels")])
def test_subtypes_or_counts_that_do_not_fit_are_refused(key, part, tmp_path):
    content = json.loads((FIXTURES / "tuned-v2.json").read_text())
    content[key][part].pop()
    (tmp_path / "m.json").write_text(json.dumps(content))
    with pytest.raises(BanlearnError, match="damaged"):
        load(tmp_path / "m.json")


def test_an_export_does_not_replace_a_saved_model(tmp_path):
    clf = load(FIXTURES / "tuned-v1.json")
    clf.save(path := tmp_path / "m.json")
    with pytest.raises(BanlearnError, match="saved model"):
        clf.export(path)
    assert load(path).summary() == clf.summary()
    for _ in range(2):
        clf.export(tmp_path / "graph.json")
