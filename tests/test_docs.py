import doctest
import re
import shlex

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

from banlearn import BANClassifier, TunedBANClassifier
from banlearn.cli.app import app
from banlearn.estimators import textbook
from tests.support import DATA, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").symlink_to(DATA)
    text, names = page.read_text("utf-8"), {}
    for code, output in re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", text, re.DOTALL):
        exec(code, names)
        assert output in capsys.readouterr().out
    plt.close("all")
    for command in re.findall(r"^banlearn (\w+ \S+\.(?:csv|json) .*)", text, re.MULTILINE):
        result = CliRunner().invoke(app, shlex.split(command))
        assert result.exit_code == 0, result.output
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]+)', text):
        assert (page.parent / link).exists()


def test_docstring_examples():
    failed, tried = doctest.testmod(textbook)
    assert tried and not failed


@pytest.mark.parametrize("clf", [BANClassifier(), TunedBANClassifier()])
def test_the_reference_has_every_parameter(clf):
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in clf.get_params() if f"`{name}`" not in reference or name not in clf.__doc__] == []


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r"^python3 .*pytest.*", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci/run").read_text()
