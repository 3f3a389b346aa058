import re
from collections import Counter
from itertools import combinations
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest

from banlearn import BANClassifier, DataWarning
from tests.support import AWKWARD, awkward_table, load_data, loans, random_table

TABLES = {name: lambda name=name: load_data(name) for name in ("vote", "german", "soybean-large")}
TABLES |= {"sixty": lambda: random_table(0, attributes=60, rows=2000), "awkward": awkward_table}

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def assert_legible(figure, texts):
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    plt.close(figure)


@pytest.mark.parametrize("criterion", ["mdl", "loglik"])
@pytest.mark.parametrize("table", TABLES)
def test_no_label_overlaps_or_is_cut_off(table, criterion):
    X, y = TABLES[table]()
    clf = BANClassifier(criterion).fit(X, y)
    figure = clf.plot()
    assert {text.get_text() for text in figure.axes[0].texts} >= {y.name, *X.columns}
    assert_legible(figure, figure.axes[0].texts)
    [axes] = clf.plot_explanation(X, row=2).axes
    assert sum(bar.get_width() for bar in axes.patches) == pytest.approx(clf.explain(X[2:3]).sum(axis=1).item())
    assert_legible(axes.figure, [axes.title, axes.xaxis.label, *axes.texts, *axes.get_yticklabels()])


def test_files_and_notebooks_show_names_whole(tmp_path):
    clf = BANClassifier().fit(*awkward_table())
    with pytest.warns(DataWarning, match="font lacks"):
        clf.export(tmp_path / "net.PNG")
    assert plt.imread(tmp_path / "net.PNG").std() > 0
    clf.export(tmp_path / "net.svg")
    for svg in ((tmp_path / "net.svg").read_text("utf-8"), clf.structure_._repr_svg_()):
        assert set(ElementTree.fromstring(svg).itertext()) >= set(AWKWARD)


@pytest.mark.parametrize("name", ["german", "car"])
def test_an_effects_picture_shows_its_table(name):
    clf = BANClassifier("loglik").fit(*load_data(name))
    attribute = clf.structure_.arcs[0][1]
    effects, _, rows, *_ = clf.plot_effect(attribute).axes
    table = clf.effect(attribute)
    np.testing.assert_allclose([bar.get_width() for bar in rows.patches], table.rows)
    assert len(effects.get_yticklabels()) == len(table)


def test_every_picture_draws_several_parents(vote):
    X, y = vote
    clf = BANClassifier("aic", max_parents=3).fit(X, y)
    child = Counter(child for _, child in clf.structure_.arcs).most_common(1)[0]
    assert child[1] > 1
    figure = clf.plot()
    assert_legible(figure, figure.axes[0].texts)
    assert sum(len(axes.images) for axes in clf.plot_effect(child[0]).axes) >= child[1]
    plt.close()


def test_an_explanations_picture_has_the_probability_and_rounded_ranges():
    X, y = loans()
    X = X.assign(income=X.income / 7777)
    clf = BANClassifier(bins=3).fit(X, y)
    [axes] = clf.plot_explanation(X).axes
    assert f"{clf.predict_proba(X[:1]).max():.1%}" in axes.get_title()
    [income] = [text.get_text() for text in axes.get_yticklabels() if "income" in text.get_text()]
    assert re.fullmatch(r"income = \d\.\d{1,3}, range [(<=>]+\d\.\d\d?(, \d\.\d\d?])?", income)
