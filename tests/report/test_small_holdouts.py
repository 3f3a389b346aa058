import numpy as np
import pytest

from banlearn import BANClassifier
from banlearn.report.sections.shifts import shifts_of
from tests.support import loans


@pytest.fixture(scope="module")
def clf():
    return BANClassifier(special={"late": [96, 98]}).fit(*loans())


@pytest.mark.parametrize("n_rows", [15, 30, 60])
def test_a_few_rows_of_the_same_population_have_not_drifted(clf, n_rows):
    X, _ = loans(40 * n_rows, seed=1)
    samples = (X.iloc[rows] for rows in np.array_split(np.arange(len(X)), 40))
    alarms = [shift.has_moved for rows in samples for shift in shifts_of(clf.model_, clf.drift(rows), n_rows)]
    assert sum(alarms) <= 1
    older = X[X.age > 60][: n_rows + 30]
    assert "age" in [shift.name for shift in shifts_of(clf.model_, clf.drift(older), len(older)) if shift.has_moved]


def test_the_page_is_about_the_rarer_class_unless_one_is_named(clf, tmp_path):
    X, y = loans(500, seed=1)
    for positive, flagged in ((None, "bad"), ("good", "good")):
        clf.report(tmp_path / "page.html", X, y, positive)
        assert f"Flag a case if its probability of {flagged} " in (tmp_path / "page.html").read_text()
