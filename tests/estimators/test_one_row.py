import warnings

import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier
from banlearn.estimators.one_row import evidence_of_one_row


def typed_table(rows=300):
    rng = np.random.default_rng(0)
    k = rng.integers(3, size=rows)
    columns = {
        "text": np.array(["a", "B", "7"])[k],
        "flag": k > 0,
        "rating": k + rng.integers(2, size=rows),
        "float": k + rng.normal(size=rows),
        "narrow": np.float32(0.1) * (k + 1).astype(np.float32),
        "code": pd.Categorical(10 * k),
        "nullable": pd.array(k, "Int64"),
        "huge": 2**60 + k,
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(k, "D"),
    }
    return pd.DataFrame(columns), np.where(rng.random(rows) < 0.8, k, 0)


def outcome(clf, rows):
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        return clf.predict_proba(rows)[0].round(12).tolist(), len(told)


@pytest.mark.parametrize("missing", ["marginalize", "level"])
@pytest.mark.parametrize("name", list(typed_table()[0]))
def test_one_row_gets_the_answer_and_the_warnings_that_it_gets_among_others(name, missing):
    X, y = typed_table()
    X = X[list(dict.fromkeys([name, "float"]))].assign(float=X.float.mask(X.index % 9 == 0))
    clf = BANClassifier(missing=missing).fit(X, y)
    odd = [] if name in ("day", "huge") else [None, np.nan, "7", 1, True, 2.5, 99]
    for row in [*(X[k : k + 1] for k in range(4)), *(X[1:2].assign(**{name: [value]}) for value in odd)]:
        assert outcome(clf, row) == outcome(clf, pd.concat([row, row]))


def test_an_ordinary_row_takes_the_short_way():
    X, y = typed_table()
    X = X[["text", "flag", "rating", "float", "code", "nullable"]]
    for table in (X, X.to_numpy()):
        model = BANClassifier().fit(table, y).model_
        assert evidence_of_one_row(model, table[:1]).n_rows == 1
