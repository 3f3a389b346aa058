"""`bootstrap`"""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier
from banlearn.data.chunk import as_chunk
from banlearn.learning import bootstrap
from banlearn.learning.textbook import TextbookLearner
from tests.learning.tables import chain
from tests.support import loans


def resampled(X, y, n, sample_weight=None, **options):
    return BANClassifier(**options).fit(X, y, sample_weight).bootstrap(X, y, n=n, sample_weight=sample_weight)


def test_true_arcs_are_frequent_and_false_ones_rare():
    X, y = chain(1000)
    X["coin"] = np.random.default_rng(1).integers(2, size=1000)
    clf = BANClassifier().fit(X, y)
    frequencies = clf.bootstrap(X, y, n=30).arc_frequencies
    pd.testing.assert_frame_equal(frequencies, clf.arc_probabilities(), atol=0.3)
    pd.testing.assert_frame_equal(frequencies, frequencies.T)
    assert frequencies.loc["x1", "x2"] == 1


@pytest.mark.parametrize("counted", [False, True], ids=["rows", "frequencies"])
def test_the_interval_for_one_finding_is_the_binomials(counted):
    X, y = chain(400, length=1)
    exact = binomtest(int(y[X.x0 == 1].sum()), int(X.x0.sum())).proportion_ci(0.9, "wilson")
    weights = None
    if counted:
        table = X.assign(y=y).value_counts().reset_index()
        X, y, weights = table[["x0"]], table.y, table["count"]
    interval = resampled(X, y, 200, weights).interval(pd.DataFrame({"x0": [1]}, ["case"]), level=0.9)
    np.testing.assert_allclose(interval.loc["case", 1], exact, atol=0.02)
    assert interval.loc["case", (0, "lower")] == pytest.approx(1 - interval.loc["case", (1, "upper")])


def test_groups_are_drawn_whole():
    X, y = chain(100, length=1)
    copies = np.arange(100).repeat(9)
    widths = []
    for groups in (None, copies):
        chunk = as_chunk(X.iloc[copies], y.iloc[copies], groups=groups)
        schema = BANClassifier().fit(X, y).model_.schema
        lower, upper = bootstrap.bootstrap(TextbookLearner(), chunk, schema, 40).interval(X[:1])[1].iloc[0]
        widths.append(upper - lower)
    assert widths[1] > 2 * widths[0]


def test_cut_points_are_refitted_and_workers_change_nothing(monkeypatch):
    X, y = loans(400)
    alone = resampled(X, y, 6, n_jobs=1)
    assert len({model.schema.attributes[0].cuts for model in alone.models}) > 1
    monkeypatch.setattr(bootstrap, "STARTING_SECONDS", 0)
    pd.testing.assert_frame_equal(resampled(X, y, 6, n_jobs=2).interval(X), alone.interval(X))
    assert not resampled(X, y, 6, random_state=1).interval(X).equals(alone.interval(X))


@pytest.mark.parametrize("clf", [BANClassifier(), TunedBANClassifier(subtypes=1)], ids=["ban", "tuned"])
def test_identifiers_stay_out_and_a_class_of_one_row_stays_in(clf):
    X, y = chain(200)
    X["patient"] = [f"p{k}" for k in range(200)]
    y[0] = 2
    with pytest.warns(DataWarning, match="identifiers"):
        clf.fit(X, y)
    result = clf.bootstrap(X, y, n=4)
    assert "patient" not in result.arc_frequencies
    pd.testing.assert_frame_equal(result.interval(X), result.interval(X.assign(patient="p1")))
    assert result.interval(X).shape == (200, 6)


def test_columns_that_were_left_out_need_not_be_supplied():
    X, y = chain(300, length=6)
    result = resampled(X, y, 10, max_attributes=2)
    used = list(result.arc_frequencies)
    np.testing.assert_array_equal(result.interval(X[used]), result.interval(X[used].reindex(columns=X.columns)))
    with pytest.raises(BanlearnError, match=f"lacks '{used[0]}'"):
        result.interval(X.drop(columns=used[0]))


def test_an_arc_is_counted_among_the_refits_that_selected_both_its_ends():
    X, y = chain(300, length=6)
    result = resampled(X, y, 20, max_attributes=3)
    first, second = result.arc_frequencies.stack().idxmax()
    with_both = [model for model in result.models if {first, second} <= set(model.schema.names)]
    linked = [{first, second} in map(set, model.structure.arcs) for model in with_both]
    assert len(with_both) < 20
    assert result.arc_frequencies.loc[first, second] == np.mean(linked)
    assert result.attribute_frequencies[first] == np.mean([first in model.schema.names for model in result.models])


def test_wrong_numbers_are_named():
    X, y = chain(50)
    with pytest.raises(BanlearnError, match="number of resamples"):
        resampled(X, y, 1)
    with pytest.raises(BanlearnError, match="`level=` must be between 0 and 1; got 95"):
        resampled(X, y, 2).interval(X, 95)
