"""The report, in headless Chromium."""

import shutil

import numpy as np
import pandas as pd
import pytest

from banlearn import BANClassifier, TunedBANClassifier
from tests.support import load_data, loans, parity_table, with_gaps

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
HOSTILE = "</script><b>"


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a model's report, and afterwards checks that it raised no error and fetched nothing."""
    page = browser.new_page(viewport={"width": 375, "height": 700})
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.endswith("report.html") or faults.append(request.url))

    def open_report(clf, *rows):
        clf.report(tmp_path / "report.html", *rows)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


def shown(page, table):
    pairs = page.locator(f"#{table} tr").evaluate_all(
        "rows => rows.map(r => [r.cells[0].textContent, r.dataset.value])"
    )
    return pd.Series({name: float(value) for name, value in pairs})


CASES = {
    "plain": lambda: (BANClassifier(missing="level"), *load_data("soybean-large")),
    "for gaps": lambda: (TunedBANClassifier(subtypes=3, special={"late": [96]}), *loans(600)),
    "for patterns": lambda: (TunedBANClassifier(), *parity_table()),
}


@pytest.mark.parametrize("case", CASES)
def test_the_calculator_equals_query_and_next_test(case, opened):
    clf, X, y = CASES[case]()
    page = opened(clf.fit(X, y), X, y)
    levels = np.transpose(clf.model_.schema.encode(clf._table(X[:4])))
    for n, share in enumerate([1, 0.7, 0.3, 0]):
        findings = X.iloc[n][with_gaps(X[:1].isna(), share, n).iloc[0].notna()]
        for i, name in enumerate(X):
            page.select_option(f"[data-position='{i}']", str(levels[n, i] if name in findings else -1))
        chances, tests = shown(page, "probabilities"), shown(page, "tests")
        np.testing.assert_allclose(chances, clf.query(findings)[chances.index], atol=1e-6)
        assert chances.idxmax() == clf.query(findings).idxmax()
        np.testing.assert_allclose(tests.astype(float), clf.next_test(findings).information[:5], atol=1e-6)


def test_names_and_labels_stay_text(opened):
    X, y = loans(600)
    X = X.rename(columns={"home": HOSTILE, "age": "{{ 7 * 7 }}"}).replace("own", "<img src=x onerror=alert(1)>")
    y = y.replace("bad", "<!--<script>").rename('"><b>')
    page = opened(TunedBANClassifier(subtypes=2).fit(X, y), X, y)
    assert page.locator("img").count() == 0 and page.locator("b:not(.tiles b)").count() == 0
    assert {HOSTILE, "{{ 7 * 7 }}"} <= set(shown(page, "tests").index) & set(page.locator("h3").all_text_contents())
    assert "<!--<script>" in shown(page, "probabilities")


def test_200_attributes_fit_a_phone_and_no_row_is_held(opened):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 200)).cumsum(1)).add_prefix("a_rather_long_column_name_")
    X["customer"] = [f"secret-{n}" for n in range(400)]
    y = X.iloc[:, 100].to_numpy() > 0
    with pytest.warns(match="identifiers"):
        clf = BANClassifier(bins=3).fit(X, y)
    page = opened(clf, X, y)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert "secret" not in page.content()
    page.fill("#search", "name_19")
    assert page.locator("#findings label:visible").count() == 11
