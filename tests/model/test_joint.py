import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier
from banlearn.model.calibration import Calibration
from tests import networks
from tests.networks import KINDS_OF_SUBTYPES, summed_to, whole_joint
from tests.support import load_data, loans, random_model, seeds, with_gaps, with_network


def random_findings(clf, rng):
    """Findings of each kind, and the joint distribution given them."""
    model = clf.model_
    findings, likelihoods = {}, {}
    for i, attribute in enumerate(model.schema.attributes):
        levels = np.array(attribute.levels)
        chosen = rng.permutation(len(levels)) < rng.integers(1, len(levels) + 1)
        kind = rng.integers(5)
        if kind == 0:
            findings[attribute.name], likelihoods[i] = str(levels[0]), levels == levels[0]
        elif kind == 1:
            findings[attribute.name], likelihoods[i] = levels[chosen].tolist(), chosen
        elif kind == 2:
            likelihoods[i] = rng.random(len(levels)) * chosen
            findings[attribute.name] = dict(zip(levels[chosen], likelihoods[i][chosen], strict=True))
    joint = networks.given(whole_joint(model.network), [-1] * len(model.schema.attributes), likelihoods)
    if rng.random() < 0.3:
        findings["label"] = "c1"
        joint[np.arange(len(joint)) != 1] = 0
    return findings, joint / joint.sum()


@given(seeds, st.sampled_from(KINDS_OF_SUBTYPES))
def test_queries_about_any_node_equal_brute_force(seed, kind):
    calibrated, X = random_model(seed, kind)
    findings, joint = random_findings(calibrated, np.random.default_rng(seed))
    plain = with_network(calibrated, calibrated.model_.network, calibration=Calibration())
    assert_allclose(plain.query(findings), summed_to(joint, []).sum(1), atol=1e-12)
    for i, name in enumerate(X):
        assert_allclose(calibrated.query(findings, about=name), summed_to(joint, [i]).sum((0, 1)), atol=1e-12)


@given(seeds)
def test_under_calibration_a_finding_that_rules_nothing_out_changes_nothing(seed):
    clf, X = random_model(seed)
    name, *others = X.columns
    findings = X.iloc[0][others].to_dict()
    assert_allclose(clf.query(findings | {name: list(clf.model_.levels(0))}), clf.query(findings))
    assert_allclose(clf.query(findings | {name: [X[name][0]]}), clf.query(X.iloc[0]))


@given(seeds)
def test_samples_imputed_values_and_scores_equal_brute_force(seed):
    clf, X = random_model(seed)
    model = clf.model_
    findings, joint = random_findings(clf, np.random.default_rng(seed))
    drawn = clf.sample(4000, findings, random_state=seed)
    assert list(drawn) == [*X, "label"]
    for i, name in enumerate(X):
        seen = pd.crosstab(drawn.label, drawn[name]).reindex(index=clf.classes_, columns=model.levels(i)).fillna(0)
        expected = summed_to(joint, [i]).sum(1)
        assert (abs(seen / len(drawn) - expected) <= 6 * np.sqrt(expected / len(drawn))).all(axis=None)

    imputed, scores = clf.impute(X), clf.score_samples(X)
    for n, levels in enumerate(np.transpose(model.evidence(clf._table(X)).codes)):
        joint = networks.given(whole_joint(model.network), levels)
        assert scores[n] == pytest.approx(np.log(joint.sum()), abs=1e-9)
        assert list(imputed.iloc[n]) == [
            model.levels(i)[summed_to(joint, [i]).sum((0, 1)).argmax()] for i in range(len(levels))
        ]


@pytest.mark.parametrize("seed", range(4))
def test_pgmpy_agrees_on_an_exported_network(seed, tmp_path):
    readwrite, inference = (pytest.importorskip(f"pgmpy.{module}") for module in ("readwrite", "inference"))
    X, y = load_data("vote")
    clf = BANClassifier(calibrate=False).fit(X, y)
    clf = with_network(clf, networks.random_network(np.random.default_rng(seed), clf.model_.network.n_levels, 2))
    assert clf.model_.network.dag.most_parents == 3
    clf.export(tmp_path / "net.xmlbif")
    engine = inference.VariableElimination(readwrite.XMLBIFReader(str(tmp_path / "net.xmlbif")).get_model())
    row = with_gaps(X[seed : seed + 1], 0.5, seed)
    findings = row.iloc[0].dropna().to_dict()
    about = next(name for name in X if name not in findings)
    assert_allclose(engine.query(["class"], findings, show_progress=False).values, clf.predict_proba(row)[0], atol=1e-9)
    findings["class"] = "democrat"
    assert_allclose(engine.query([about], findings, show_progress=False).values, clf.query(findings, about), atol=1e-9)


def test_a_fit_on_sampled_rows_recovers_the_structure():
    X, y = load_data("chess")
    clf = BANClassifier().fit(X, y)
    drawn = clf.sample(100_000, random_state=0)
    again = BANClassifier().fit(drawn.drop(columns="class"), drawn["class"])
    assert set(map(frozenset, again.structure_.arcs)) == set(map(frozenset, clf.structure_.arcs))


def test_ranges_and_intervals():
    clf = BANClassifier(bins={"age": [30, 50, 65]}).fit(*loans())
    assert clf.query({"age": ">65"}).equals(clf.query({"age": 70}))
    with pytest.warns(DataWarning, match="stands for all of"):
        assert_allclose(clf.query({"age": pd.Interval(35, 40)}), clf.query({"age": "(30, 50]"}))
    over_fifty = clf.query({"age": ["(50, 65]", ">65"]})
    assert_allclose(clf.query({"age": pd.Interval(50, np.inf)}), over_fifty)
    with pytest.warns(DataWarning, match=r"stands for all of '\(50, 65\]', '>65'"):
        assert_allclose(clf.query({"age": pd.Interval(60, 70)}), over_fifty)
    few = BANClassifier().fit(*load_data("german"))
    assert_allclose(few.query({"existing_credits": pd.Interval(2, 9)}), few.query({"existing_credits": [3, 4]}))


@pytest.mark.parametrize(
    ("findings", "about", "named"),
    [
        ({"home": []}, None, "rules out every level of 'home'"),
        ({"home": {"own": 0}}, None, "rules out every level of 'home'"),
        ({"home": {"own": -1, "rent": 2}}, None, "likelihood of 'own' in 'home'"),
        ({"home": ["own", "boat"]}, None, "'home' has no value 'boat'"),
        ({"home": pd.Interval(0, 1)}, None, "'home' holds categories"),
        ({"age": {20: 0.1, 21: 0.9}}, None, "two likelihoods"),
        ({"status": "awful"}, "age", "'status' has no value 'awful'"),
        ({"age": ">70"}, None, "'age' has no level '>70'.*pandas.Interval"),
        ({}, "aeg", "'aeg' is not in the network"),
    ],
)
def test_slips_are_named(findings, about, named):
    with pytest.raises(BanlearnError, match=named):
        BANClassifier(bins={"age": [30]}).fit(*loans(300)).query(findings, about)


def test_impossible_findings_are_named():
    X = pd.DataFrame({"sex": ["m", "f", "f"] * 30, "pregnant": ["no", "no", "yes"] * 30, "x": [0, 1] * 45})
    clf = BANClassifier(smoothing=0).fit(X, [0] * 45 + [1] * 45)
    assert clf.query({"pregnant": "yes"}, about="sex")["f"] == pytest.approx(1)
    for ask in (clf.query, lambda findings: clf.sample(5, findings)):
        with pytest.raises(BanlearnError, match="'sex=m', 'pregnant=yes' are impossible"):
            ask({"sex": "m", "pregnant": "yes"})


def test_a_tuned_model_answers_only_about_the_class():
    clf = TunedBANClassifier(subtypes=1).fit(*loans(200))
    assert not hasattr(clf, "sample")
    with pytest.raises(BanlearnError, match="BANClassifier"):
        clf.query({}, about="age")


@pytest.fixture(scope="module")
def typed():
    X, y = loans(1500)
    X = X.assign(
        age=X.age.astype("Int32"),
        income=X.income.astype("float32"),
        home=X.home.astype("category"),
        day=pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(X.age, "D"),
        flag=(X.late > 1).astype("boolean"),
        text=X.home.astype("string"),
    )
    return X, y


@pytest.mark.parametrize("missing", ["marginalize", "level"])
def test_imputing_leaves_present_cells_and_types_alone(typed, missing):
    X, y = typed
    holed = with_gaps(X, 0.2).set_axis(X.index[::-1])
    clf = BANClassifier(missing=missing, special={"late": [96, 98]}).fit(holed, y.to_numpy())
    imputed = clf.impute(holed)
    assert imputed.notna().all(axis=None) and holed.isna().any(axis=None)
    pd.testing.assert_frame_equal(imputed.mask(holed.isna()), holed)
    assert imputed.age.isin(X.age).all() and imputed.income.isin(X.income).all()
    for other in (pl.from_pandas(holed), pa.Table.from_pandas(holed, preserve_index=False)):
        result = clf.impute(other)
        assert result.schema == other.schema
        assert result.to_pandas().text.tolist() == imputed.text.tolist()


def test_imputing_arrays_empty_columns_and_unseen_values(vote):
    X, y = vote
    clf = BANClassifier().fit(X, y)
    rows = X[:20].assign(crime=np.nan, immigration="perhaps")
    with pytest.warns(DataWarning, match="perhaps"):
        imputed = clf.impute(rows)
    assert set(imputed.crime) <= {"y", "n"} and set(imputed.immigration) == {"perhaps"}
    numbers = (X == "y").astype(float).mask(X.isna()).to_numpy()
    unnamed = BANClassifier().fit(numbers, y)
    filled = unnamed.impute(numbers)
    with pytest.warns(UserWarning, match="feature names"):
        assert (unnamed.impute(pd.DataFrame(numbers, columns=X.columns)) == filled).all(axis=None)
    assert filled.dtype == float and (filled == (clf.impute(X) == "y")).all(axis=None)


def test_samples_are_rows_that_the_model_reads(typed):
    X, y = typed
    clf = BANClassifier(missing="level").fit(with_gaps(X, 0.1), y)
    drawn = clf.sample(3000, random_state=1)
    assert drawn.equals(clf.sample(3000, random_state=1))
    assert drawn.isna().drop(columns="status").mean().between(0.06, 0.14).all()
    assert clf.drift(drawn.drop(columns="status")).unseen.max() == 0
    given = clf.sample(50, {"age": 63, "status": "bad"})
    assert set(given.age) == {63} and set(given.status) == {"bad"}
    with pytest.raises(BanlearnError, match="number of rows"):
        clf.sample(-1)


@pytest.mark.filterwarnings("ignore:The model can't tell values apart")
@pytest.mark.parametrize("closed", ["left", "right", "both", "neither"])
@pytest.mark.parametrize("ends", [(70, 75), (20, 40), (29.5, 30.25), (75, np.inf), (-np.inf, 19)])
def test_sampled_numbers_lie_within_their_interval(ends, closed):
    clf = BANClassifier(bins={"age": [30, 50]}).fit(*loans(400))
    interval = pd.Interval(*ends, closed)
    assert all(age in interval for age in clf.sample(300, {"age": interval}, random_state=0).age)
    assert set(clf.sample(300, {"age": [21, 77]}, random_state=0).age) == {21, 77}


def test_a_query_gives_the_notices_that_a_prediction_would():
    X, y = loans(400)
    clf = BANClassifier(max_attributes=2).fit(X, y)
    used, unused = clf.model_.schema.names, clf.structure_.unselected
    with pytest.warns(DataWarning, match="far outside"):
        clf.query({"late" if "late" in used else "age": 6300})
    with pytest.warns(DataWarning, match=f"doesn't use {unused[0]!r}"):
        clf.query({unused[0]: X[unused[0]][0]})
    assert_allclose(clf.query(X.iloc[0]), clf.predict_proba(X[:1])[0])
