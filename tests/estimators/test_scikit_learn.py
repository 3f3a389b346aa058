import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from banlearn import BANClassifier, TunedBANClassifier
from tests.support import load_data


@parametrize_with_checks([BANClassifier(), TunedBANClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("clf", [BANClassifier(), TunedBANClassifier()])
def test_column_names_are_checked(clf):
    check_dataframe_column_names_consistency(type(clf).__name__, clf)


@pytest.mark.parametrize(("table", "least"), [("german", 0.71), ("vote", 0.9)])
def test_meta_estimators(table, least):
    X, y = load_data(table)
    search = GridSearchCV(make_pipeline(FunctionTransformer(), BANClassifier()), {"banclassifier__penalty": [0.5, 1]})
    assert search.fit(X, y).best_score_ > least
    assert CalibratedClassifierCV(BANClassifier()).fit(X, y).score(X, y) > least
    np.testing.assert_array_equal(*(cross_val_score(BANClassifier(), X, y, n_jobs=jobs) for jobs in (1, 2)))
    clf = clone(BANClassifier("aic")).fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(clf)).predict_proba(X), clf.predict_proba(X))

    numbers = OrdinalEncoder(encoded_missing_value=-1).fit_transform(X)
    boosted = AdaBoostClassifier(BANClassifier(), n_estimators=5).fit(numbers, y)
    assert boosted.score(numbers, y) > least
    assert boosted.estimators_[0].structure_.arcs == BANClassifier().fit(numbers, y).structure_.arcs
