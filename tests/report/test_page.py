"""The report, in one headless Chromium."""

import re
import shutil
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banlearn import BANClassifier, DataWarning, TunedBANClassifier, load
from banlearn.report.percentages import percent
from banlearn.report.sections.calculator import network_data
from tests import networks
from tests.support import ROOT, brute_force_posterior, load_data, loans, parity_table, random_model, with_gaps

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
HOSTILE = "</script><b>"
PHONE, A4_TEXT = 360, 718  # These are widths in pixels.

# The text of each visible element that is wider than its box, or that sticks out of the page.
CLIPPED = """() => [...document.querySelectorAll("body *:not(svg *, select, option, input, .arcs i)")]
    .filter(e => e.checkVisibility() && (e.getBoundingClientRect().right > document.documentElement.clientWidth
        || e.clientWidth && e.scrollWidth > e.clientWidth + 1))
    .map(e => e.tagName + ": " + e.textContent.trim().slice(0, 60))"""
# Each run of letters that starts on one line and ends on another.
BROKEN_WORDS = """() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
    for (let text; (text = walker.nextNode()); ) for (const word of text.data.matchAll(/[A-Za-z]{2,}/g)) {
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
    }
    return broken;
}"""


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def opened(tab, tmp_path):
    """Opens a model's report on a phone, and afterwards checks that it raised no error and fetched nothing."""
    faults = []
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.url.endswith("report.html") or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": PHONE, "height": 700})
    tab.emulate_media(media="screen")

    def open_report(clf, *rows, **options):
        clf.report(tmp_path / "report.html", *rows, **options)
        tab.goto((tmp_path / "report.html").as_uri())
        return tab

    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="module")
def engine(browser):
    """A blank page with the engine's script alone."""
    page = browser.new_page()
    page.add_script_tag(content=files("banlearn.report").joinpath("templates/engine.js").read_text("utf-8"))
    return page


def held_out(clf, X, y):
    """The estimator, fitted on two rows in three, and the other rows."""
    is_test = np.random.default_rng(0).random(len(X)) < 1 / 3
    return clf.fit(X[~is_test], y[~is_test]), X[is_test], y[is_test]


@cache
def fitted(name):
    return held_out(BANClassifier(), *load_data(name))


def shown(page, table):
    pairs = page.locator(f"#{table} tr").evaluate_all(
        "rows => rows.map(r => [r.cells[0].textContent, r.dataset.value])"
    )
    return pd.Series({name: float(value) for name, value in pairs}, dtype=float)


def text_of(page, selector):
    return " ".join(page.inner_text(selector).split())


def cells_of(page, selector):
    return page.locator(f"{selector} tr:has(td)").evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.innerText))"
    )


def field(page, clf, name):
    return page.locator(f".field[data-position='{clf.model_.schema.index(name)}']")


# The engine


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.sampled_from(networks.KINDS_OF_SUBTYPES))
def test_the_script_equals_brute_force(engine, seed, subtypes):
    clf, X = random_model(seed, subtypes)
    cases = np.transpose(clf.model_.schema.encode(clf._table(X))).tolist()
    data = network_data(clf.model_)
    answers = engine.evaluate("([network, cases]) => cases.map(levels => infer(network, levels))", [data, cases])
    whole = networks.whole_joint(clf.model_.network)
    for levels, answer, classes in zip(cases, answers, brute_force_posterior(clf, X), strict=True):
        np.testing.assert_allclose(answer["probabilities"], classes, atol=1e-7)
        for i in range(len(levels)):
            joint = networks.summed_to(networks.given(whole, levels), [i]).sum(1)
            np.testing.assert_allclose(answer["chances"][i], joint.sum(0) / joint.sum(), atol=1e-7)
            both = classes[:, None] * joint / joint.sum(1, keepdims=True)
            apart = np.outer(classes, both.sum(0))
            information = both[both > 0] @ np.log(both[both > 0] / apart[both > 0])
            assert answer["information"][i] == pytest.approx(information, abs=1e-7)


# The calculator

CASES = {
    "19 classes": lambda: (BANClassifier(missing="level"), *load_data("soybean-large")),
    "subtypes for gaps": lambda: (TunedBANClassifier(subtypes=3, special={"late": [96]}), *loans(600)),
}


@pytest.mark.parametrize("case", CASES)
def test_the_calculator_equals_query_and_next_test(case, opened):
    clf, X, y = CASES[case]()
    page = opened(clf.fit(X, y))
    names = clf.model_.schema.names
    levels = np.transpose(clf.model_.schema.encode(clf._table(X[:3])))
    for n, share in enumerate([1, 0.7, 0]):
        findings = with_gaps(X[n : n + 1], share, n).iloc[0].dropna()
        chosen = [int(level) if name in findings else -1 for name, level in zip(names, levels[n], strict=True)]
        page.evaluate("levels => { fields.forEach(f => f.select.value = levels[f.position]); update() }", chosen)
        chances, tests, expected = shown(page, "probabilities"), shown(page, "tests"), clf.query(findings)
        assert chances.sum() == pytest.approx(1) and expected.idxmax() in chances
        listed = chances.index.intersection(expected.index)
        np.testing.assert_allclose(chances[listed], expected[listed], atol=1e-6)
        information = clf.next_test(findings).information
        np.testing.assert_allclose(tests, information[: len(tests)], atol=1e-6)
        assert len(tests) or expected.max() > 0.99 or not (information > 0.01).any()


@pytest.mark.filterwarnings("ignore:.*far outside")
def test_a_typed_number_finds_its_range(opened):
    X, y = loans()
    clf = BANClassifier(bins=4, special={"age": [-1]}).fit(X.assign(age=X.age.mask(X.index % 9 == 0, -1)), y)
    page = opened(clf)
    age = field(page, clf, "age")
    cut = clf.model_.schema.attributes[clf.model_.schema.index("age")].cuts[1]
    for number in (cut, cut + 0.01, 1e6, -1, -2):
        age.locator("input").fill(str(number))
        np.testing.assert_allclose(shown(page, "probabilities"), clf.query({"age": number}), atol=1e-6)
    assert "age: -2" in text_of(page, "#known")
    age.locator("input").press("Enter")
    age.locator("select").select_option("2")
    assert age.locator("input").input_value() == ""
    age.locator("input").press_sequentially("1e")
    assert "not a number" in age.inner_text()
    np.testing.assert_allclose(shown(page, "probabilities"), clf.query({}), atol=1e-6)


def test_unknown_attributes_show_what_the_network_expects(opened):
    clf, *_ = fitted("vote")
    page = opened(clf)
    level = field(page, clf, "crime").locator("option").nth(1).text_content()
    field(page, clf, "crime").locator("select").select_option(label=level)
    expected = clf.query({"crime": level}, about="mx-missile")
    assert f"{expected.idxmax()} ({expected.max():.1%})" in field(page, clf, "mx-missile").inner_text()


def test_a_suggested_test_leads_to_its_field_and_suggestions_end(opened):
    clf, X, y = fitted("soybean-large")
    page = opened(clf)
    page.fill("#search", "no such name")
    best = clf.next_test({}).index[0]
    page.locator("#tests button").first.click()
    assert field(page, clf, best).locator("select").evaluate("e => e === document.activeElement")
    in_view = "e => e.getBoundingClientRect().top >= 0 && e.getBoundingClientRect().bottom <= innerHeight"
    assert field(page, clf, best).evaluate(in_view) and page.locator("#short-answer").evaluate(in_view)
    assert "the other 12 together" in shown(page, "probabilities")
    row = X[y == "diaporthe-stem-canker"].iloc[0]
    asked = 0
    while len(tests := shown(page, "tests")):
        field(page, clf, tests.index[0]).locator("select").select_option(label=str(row[tests.index[0]]))
        asked += 1
    assert asked < 12 and page.is_visible("#no-tests")
    assert shown(page, "probabilities")["diaporthe-stem-canker"] > 0.99
    assert text_of(page, "#short-answer").startswith("diaporthe-stem-canker")


def test_hidden_findings_are_listed_and_clearing_lifts_the_filter(opened):
    clf, *_ = fitted("soybean-large")
    page = opened(clf)
    for name in ("hail", "temp"):
        field(page, clf, name).locator("select").select_option("0")
    page.fill("#search", "LEAFSPOT")
    assert page.locator(".field:visible").count() == 3 and page.locator("#known li").count() == 2
    page.get_by_label("Forget hail").click()
    assert text_of(page, "#known").startswith("temp: ")
    page.click("#clear")
    assert page.locator(".field:visible").count() == 35 and page.input_value("#search") == ""
    assert page.is_visible("#nothing-known")


# Performance and the threshold


def test_the_slider_tells_what_each_threshold_does(opened):
    clf, X, y = fitted("german")
    page = opened(clf, X, y, positive="bad")
    chances, is_bad = clf.predict_proba(X)[:, 0], (y == "bad").to_numpy()

    def sentence(threshold):
        flagged = chances >= threshold
        caught = f"{flagged[is_bad].mean():.0%} of those with class = bad"
        return f"you flag {100 * flagged.mean():.0f} in 100 cases, and catch {caught}"

    usual = round(clf.query({})["bad"], 2)
    assert f"probability of bad is {usual:.0%} or more. Then {sentence(usual)}" in text_of(page, "#in-short")
    for _ in range(10):
        page.press("#threshold-slider", "ArrowRight")
    assert f"At {usual + 0.1:.0%} {sentence(usual + 0.1)}" in text_of(page, "#threshold-outcome")
    page.locator("#threshold-rows tr", has_text=re.compile(r"^\s*70%")).click()
    assert f"{sentence(0.7)}. A flag is right {is_bad[chances >= 0.7].mean():.0%}" in text_of(
        page, "#threshold-outcome"
    )
    page.select_option("#threshold-class", label="good")
    assert text_of(page, "#threshold-advice").startswith(f"{1 - usual:.0%} is suggested")


def test_costs_set_the_threshold_and_the_decision(opened):
    clf, X, y = held_out(BANClassifier(costs=[[0, 4], [1, 0]]), *load_data("german"))
    page = opened(clf, X, y, positive="bad")
    assert "is 20% or more" in text_of(page, "#in-short")
    assert f"you flag {100 * (clf.predict(X) == 'bad').mean():.0f} in 100" in text_of(page, "#in-short")
    assert page.inner_text("#decision") == "bad"


def test_each_figure_stands_beside_that_of_guessing(opened):
    clf, X, y = fitted("german")
    page = opened(clf, X, y)
    assert f"right for {clf.score(X, y):.1%} of {len(y)}" in text_of(page, "#in-short")
    assert f"Always answering good is right for {(y == 'good').mean():.1%}" in text_of(page, "#in-short")
    assert cells_of(page, "#scores")[1][2] == "0.500"
    assert page.title() == "Predicting class: bad or good"


def test_the_calibration_is_stated_and_applied(opened):
    X, y = loans()
    X = X.assign(**{f"income_{k}": X.income * k for k in range(2, 8)})
    clf = BANClassifier(penalty=np.inf).fit(X, y)
    page = opened(clf)
    assert f"divided by {clf.model_.calibration.divisor():.2f}" in text_of(page, "#calibration")
    findings = {"income": 20_000, "income_2": 40_000}
    for name, number in findings.items():
        field(page, clf, name).locator("input").fill(str(number))
    np.testing.assert_allclose(shown(page, "probabilities"), clf.query(findings), atol=1e-6)


def test_a_model_of_noise_is_not_praised(opened):
    X, y = load_data("german")
    page = opened(*held_out(BANClassifier(), X, y.sample(frac=1, random_state=0, ignore_index=True)))
    assert "Not clearly better than chance" in text_of(page, "#in-short")


def test_training_rows_and_drift_are_told_at_the_top(opened):
    X, y = loans()
    clf = BANClassifier().fit(X[:2000], y[:2000])
    with pytest.warns(DataWarning, match="fitted on"):
        assert "fitted on" in text_of(opened(clf, X[:2000], y[:2000]), "header")
    assert opened(clf, X[2000:2040], y[2000:2040]).locator("header .caution").count() == 0
    page = opened(clf, X[2000:].assign(income=X.income / 3), y[2000:])
    assert "differ from the training rows in income." in text_of(page, "header")
    assert "income shifted a lot" in text_of(page, "#drift")


# The model


def test_arcs_are_drawn_and_listed_by_their_gains(opened):
    clf, _ = random_model(7, most_parents=3)
    assert clf.model_.network.dag.most_parents > 1
    page = opened(clf)
    assert page.locator(".arcs i").count() == len(clf.structure_.arcs) and not page.locator("#scorecard").count()
    clf, *_ = fitted("vote")
    page = opened(clf)
    arcs = sorted(((gain, arc) for *arc, gain in clf.structure_.to_networkx().edges(data="gain") if gain), reverse=True)
    assert [(line[0], line[2]) for line in cells_of(page, "#gains")] == [
        (" → ".join(arc), f"{gain:.1f}") for gain, arc in arcs
    ]
    widths = page.locator(".arcs i").evaluate_all(
        "arcs => arcs.map(e => parseFloat(getComputedStyle(e).borderLeftWidth))"
    )
    assert widths == sorted(widths, reverse=True) and widths[0] > 2 * widths[-1]


def test_the_scorecard_has_the_models_lines(opened):
    clf, *_ = fitted("german")
    page = opened(clf, positive="bad")
    page.evaluate("openEverything()")
    card = clf.scorecard(good="good")
    assert page.inner_text("#base-points") == f"{card.points[0]:.1f}"
    lines = card[card.attribute == "checking_status"]
    listed = dict(cells_of(page, "#scorecard .card:has(h3:has-text('checking_status'))"))
    assert (
        listed.items()
        >= {line.level: f"{line.points:+.1f}" for line in lines[lines.parent.isna()].itertuples()}.items()
    )
    assert listed["(unknown)"] == f"{lines.gap_points.iloc[0]:+z.1f}"


def test_a_level_shows_every_class_in_order_and_doubts_few_rows(opened):
    size = pd.Series(["2", "10", "many"] * 40 + ["1"] * 2, name="size")
    y = ["a", "b", "c"] * 40 + ["c"] * 2
    clf = BANClassifier(categorical=["size"]).fit(size.to_frame(), y)
    page = opened(clf)
    assert page.locator(".field option").all_text_contents()[1:] == ["1", "2", "10", "many"]
    rare, common = (" ".join(text.split()) for text in page.locator(".level").all_inner_texts()[:2])
    assert f"c {clf.effect('size').loc['1', 'effect(c)']:+.2f} only 2 rows" in rare and "few rows" in rare
    assert all(f"{label} {clf.effect('size').loc['2', f'effect({label})']:+.2f}" in common for label in "abc")
    assert "few" not in common and "only" not in common


def test_a_large_effect_that_rests_on_two_rows_is_marked(opened):
    X = pd.DataFrame({"origin": ["abroad"] * 40 + ["home"] * 400})
    page = opened(BANClassifier().fit(X, ["bad"] * 2 + ["good"] * 38 + ["bad", "good"] * 200))
    assert page.locator("#effects .doubt").all_inner_texts() == ["only 2 exceptions"]


def test_subtypes_are_grouped_by_class(opened):
    page = opened(TunedBANClassifier().fit(*parity_table()))
    assert page.locator("#subtypes h4").count() == 2
    assert sum(float(line[1].strip("<>%")) for line in cells_of(page, "#subtypes")) == pytest.approx(200, abs=3)


def test_an_unused_column_is_explained_and_not_asked_for(opened):
    X, y = loans()
    assert "not needed to predict" in text_of(opened(BANClassifier(max_attributes=2).fit(X, y)), "#columns")
    page = opened(BANClassifier().fit(X.assign(constant=1.5), y), title="Loans, March")
    assert "constant" not in page.locator(".field label").all_text_contents()
    assert re.search("Not asked for, because .*constant", text_of(page, "#findings"))
    assert page.title() == page.inner_text("h1") == "Loans, March"


@pytest.mark.parametrize(("share", "text"), [(0.99998, ">99.9%"), (0.0002, "<0.1%"), (0.4567, "45.7%")])
def test_no_share_is_rounded_to_certainty(share, text, opened):
    assert percent(share) == opened(fitted("vote")[0]).evaluate(f"percent({share})") == text


def test_names_and_labels_stay_text(opened):
    X, y = loans(900)
    X = X.rename(columns={"home": HOSTILE, "age": "{{ 7 * 7 }}"}).replace("own", "<img src=x onerror=alert(1)>")
    y = y.replace("bad", "<!--<script>").rename('"><b>')
    page = opened(*held_out(BANClassifier(bins=3), X, y), title="</title><b>")
    assert page.locator("img, b").count() == 0
    assert {HOSTILE, "{{ 7 * 7 }}"} <= set(page.locator("h3").all_text_contents())
    assert "<!--<script>" in shown(page, "probabilities")


# Phones and paper


def with_long_names(X, y):
    """Columns, categories and classes with names of 45 characters."""

    def long(text):
        return f"{text}_as_recorded_by_the_regional_office_at_intake"[:45]

    return X.astype(str).map(long).rename(columns=long), y.map(long).rename(long(y.name))


@pytest.mark.parametrize("name", ["german", "car", "soybean-large", "long names"])
def test_nothing_is_clipped_on_a_phone(name, opened):
    page = opened(
        *(fitted(name) if name != "long names" else held_out(BANClassifier(), *with_long_names(*load_data("car"))))
    )
    page.evaluate("openEverything()")
    assert page.evaluate(CLIPPED) == []
    assert page.evaluate(BROKEN_WORDS) == []


@pytest.mark.parametrize("name", ["vote", "car"])
def test_print_has_the_findings_and_room_for_long_names(name, opened):
    page = opened(*held_out(BANClassifier(), *with_long_names(*load_data(name))))
    page.locator(".field select").first.select_option("0")
    finding = page.locator(".field label").first.text_content()
    page.pdf()  # Printing opens every folded part.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT, "height": 1000})
    assert finding in page.inner_text("#known") and page.is_visible("#probabilities")
    assert page.locator("#effects .card:visible").count() == page.locator(".field").count()
    assert page.evaluate(CLIPPED) == []
    assert page.evaluate(BROKEN_WORDS) == []


def one_class():
    X, _ = loans(300)
    return (BANClassifier().fit(X, ["only"] * len(X)),)


def no_useful_column():
    return held_out(BANClassifier(), pd.DataFrame({"same": [1.5] * 90}), np.arange(90) % 2 == 0)


def one_class_held_out():
    clf, X, y = fitted("german")
    return clf, X[y == "bad"], y[y == "bad"]


def dates_and_infinities():
    X, y = loans(900)
    X = X.assign(income=X.income.mask(X.index % 7 == 0, np.inf), day=pd.to_datetime(X.age * 100, unit="D"))
    return held_out(BANClassifier(bins=3, missing="level", class_weight="balanced"), X, y == "bad")


def old_model():
    return (load(ROOT / "tests" / "fixtures" / "tuned-v1.json"),)


@pytest.mark.parametrize("make", [one_class, no_useful_column, one_class_held_out, dates_and_infinities, old_model])
def test_an_unusual_model_gets_a_sound_page(make, opened):
    page = opened(*make())
    page.evaluate("openEverything()")
    assert shown(page, "probabilities").sum() == pytest.approx(1)
    assert not re.findall(r"\b(nan|NaN|None|undefined|Infinity)\b(?! is needed)", page.inner_text("body"))


def test_200_attributes_fit_a_phone_and_no_row_is_held(opened):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 200)).cumsum(1)).add_prefix("a_rather_long_column_name_")
    X["customer"] = [f"secret-{n}" for n in range(600)]
    y = X.iloc[:, 100].to_numpy() + rng.normal(0, 5, 600) > 0
    with pytest.warns(match="identifiers"):
        page = opened(*held_out(BANClassifier(bins=3), X, y))
    assert page.evaluate(CLIPPED) == []
    assert "secret" not in page.content() and "identifiers: customer" in text_of(page, "#columns")
