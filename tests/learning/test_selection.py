"""`max_attributes`"""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from banlearn import BANClassifier, BanlearnError, TunedBANClassifier
from tests.learning.tables import drawn
from tests.support import assert_same_model, with_gaps


def kept(clf):
    return set(clf.structure_.schema.names)


def with_copies(rows=2000):
    """Three signs that tell, from the strongest down. The strongest has near copies, and there are coin tosses."""
    rng = np.random.default_rng(0)
    y = drawn(rng, np.zeros(rows))
    X = pd.DataFrame({f"coin{k}": rng.integers(3, size=rows) for k in range(10)})
    for name, effect in (("strong", 3), ("middling", 2), ("weak", 1)):
        X[name] = drawn(rng, effect * (y - 0.5))
    return X.assign(**{f"copy{k}": X.strong ^ (rng.random(rows) < 0.03) for k in range(4)}), y


@pytest.mark.parametrize("max_attributes", [3, "auto"])
@pytest.mark.parametrize("clf", [BANClassifier(), TunedBANClassifier(subtypes=1)], ids=["ban", "tuned"])
def test_copies_and_noise_are_left_out(clf, max_attributes):
    X, y = with_copies()
    clf.set_params(max_attributes=max_attributes).fit(X, y)
    assert kept(clf) == {"strong", "middling", "weak"}
    assert clf.structure_.unselected == [name for name in X if name not in kept(clf)]


def test_the_model_is_that_of_the_kept_columns():
    X, y = with_copies()
    X = with_gaps(X, 0.05)
    clf = BANClassifier(max_attributes=6, calibrate=False).fit(X, y)
    narrow = X[clf.structure_.schema.names]
    np.testing.assert_allclose(
        clf.predict_proba(X), BANClassifier(calibrate=False).fit(narrow, y).predict_proba(narrow)
    )
    assert_same_model(BANClassifier(max_attributes=99).fit(X, y), BANClassifier().fit(X, y), X)


@pytest.mark.parametrize("max_attributes", [2, "auto"])
def test_a_pair_that_tells_only_together_is_kept(max_attributes):
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(1000, 12))).add_prefix("bit")
    assert kept(BANClassifier(max_attributes=max_attributes).fit(X, X.bit4 ^ X.bit9)) == {"bit4", "bit9"}


def test_a_table_of_frequencies_selects_as_its_rows_do():
    X, y = with_copies()
    counted = X[["coin0", "strong", "copy0", "weak"]].assign(y=y).value_counts().reset_index()
    clf = BANClassifier(max_attributes="auto").fit(counted.iloc[:, :4], counted.y, counted["count"])
    assert kept(clf) == {"strong", "weak"}


def test_weak_trends_in_a_wide_table_do_as_well_as_select_k_best():
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 2
    X = rng.binomial(2, rng.uniform(0.1, 0.5, 600) + 0.15 * np.outer(y, np.arange(600) < 20))
    ours, theirs = (
        log_loss(y[200:], clf.fit(X[:200], y[:200]).predict_proba(X[200:]))
        for clf in (BANClassifier(max_attributes="auto"), make_pipeline(SelectKBest(), BANClassifier()))
    )
    assert ours < theirs


def test_rare_words_are_selected_from_a_sparse_matrix():
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    X = rng.random((3000, 100)) < 0.02 + 0.05 * np.outer(y, np.arange(100) % 25 == 0)
    assert kept(BANClassifier(max_attributes=4).fit(sparse.csr_array(X), y)) == {"x0", "x25", "x50", "x75"}


def test_required_arcs_keep_their_ends_and_other_knowledge_may_name_any_column():
    X, y = with_copies()
    knowledge = {"required_arcs": [("coin0", "coin1")], "tiers": [["coin5"], ["strong"]], "forbidden_arcs": [(2, 3)]}
    assert kept(BANClassifier(max_attributes=3, **knowledge).fit(X, y)) == {"coin0", "coin1", "strong"}
    with pytest.raises(BanlearnError, match="need 2 attributes: 'coin0', 'coin1'"):
        BANClassifier(max_attributes=1, **knowledge).fit(X, y)


@pytest.mark.parametrize("wrong", [0, 0.5, True, "all", [3]], ids=str)
def test_a_wrong_number_is_named(wrong):
    with pytest.raises(BanlearnError, match='`max_attributes=` must be "auto" or a whole number'):
        BANClassifier(max_attributes=wrong).fit(*with_copies(50))


@pytest.mark.parametrize("max_attributes", [1, "auto"])
@pytest.mark.parametrize("rows", [1, 2, 7])
def test_a_tiny_table_with_empty_and_constant_columns(max_attributes, rows):
    X = pd.DataFrame({"empty": np.nan, "constant": "k", "sign": np.arange(rows) % 2, "size": np.arange(rows) / 3})
    clf = BANClassifier(max_attributes=max_attributes).fit(X, np.arange(rows) % 2)
    np.testing.assert_allclose(clf.predict_proba(X).sum(1), 1)
