from itertools import combinations
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import pytest

from banlearn import BANClassifier, DataWarning
from tests.support import AWKWARD, awkward_table, load_data, random_table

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
