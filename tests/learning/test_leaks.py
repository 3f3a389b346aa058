"""A column that gives the class away, and a holdout that is the training rows."""

import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier
from banlearn.data.chunk import as_chunk
from banlearn.learning.leaks import leak_notices
from banlearn.report.overlap import seems_trained_on
from tests.support import load_data, loans

LEAKS = {
    "a copy": lambda y, rng: y.map({"bad": "B", "good": "G"}),
    "a number": lambda y, rng: (y == "bad") * 10 + rng.random(len(y)),
    "filled for one class": lambda y, rng: np.where(y == "bad", rng.choice(["fraud", "job"], len(y)), None),
    "filled for most of it": lambda y, rng: np.where((y == "bad") & (rng.random(len(y)) < 0.7), 2.5, np.nan),
    "empty for one class": lambda y, rng: np.where(y == "bad", np.nan, rng.normal(size=len(y))),
}


def notices(X, y, **options):
    model = BANClassifier(**options).fit(X, y).model_
    return leak_notices(model.schema, model.counts)


@pytest.mark.filterwarnings("ignore:.*the class away")
@pytest.mark.parametrize("missing", ["marginalize", "level"])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_is_named(leak, missing):
    X, y = loans(1000)
    [notice] = notices(X.assign(outcome=LEAKS[leak](y, np.random.default_rng(0))), y, missing=missing)
    assert notice.startswith("'outcome' gives the class away")


@pytest.mark.parametrize("table", ["vote", "soybean-large", "car"])
def test_strong_but_honest_columns_raise_no_alarm(table):
    assert notices(*load_data(table)) == []


def test_a_true_holdout_is_not_taken_for_the_training_rows_even_if_its_columns_are_copies():
    rng = np.random.default_rng(0)

    def draw(n_rows):
        y = rng.integers(2, size=n_rows)
        sign = np.where(rng.random(n_rows) < 0.3 + 0.4 * y, "a", "b")
        return pd.DataFrame({f"copy{j}": sign for j in range(30)}), y

    training = draw(5000)
    model = BANClassifier(penalty=np.inf).fit(*training).model_
    is_noted = [
        seems_trained_on(model.schema.encode_chunk(as_chunk(*rows)), model.counts)
        for rows in [training, *map(draw, [20, 500] * 20)]
    ]
    assert is_noted == [True] + [False] * 40
