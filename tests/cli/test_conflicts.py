import pytest

from banlearn import BANClassifier
from tests.support import run


@pytest.fixture
def files(vote, tmp_path):
    X, y = vote
    BANClassifier().fit(X, y).save(tmp_path / "m.json")
    X[:40].assign(crime=None).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "m.json", tmp_path / "t.csv"


def test_options_that_would_be_ignored_are_refused(files, tmp_path):
    assert "needs --points" in run("predict", *files, "--pdo", 40, fails=True).stderr
    assert "needs --points" in run("export", files[0], tmp_path / "m.sql", "--odds", 9, fails=True).stderr
    assert "--json" in run("predict", *files, "--json", "-o", tmp_path / "o.parquet", fails=True).stderr


def test_a_notice_counts_each_row_once(files):
    assert "All 40 rows" in run("predict", *files, "--score-samples", "--reasons", 1).stderr
