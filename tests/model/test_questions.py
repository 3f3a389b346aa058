import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier, load
from tests.support import load_data, loans, random_table, run, seeds, with_gaps, with_random_subtypes


def joint_by_enumeration(clf):
    """P(class, every attribute) as a dense array, from the tables that users see."""
    names = clf.structure_.schema.names
    parents = {child: [names.index(parent) + 2] for parent, child in clf.structure_.arcs}
    prior = clf.probability_table("label").to_numpy().T
    if clf.structure_.n_subtypes > 1:
        prior = prior * clf.probability_table("subtype").to_numpy()
    factors = [prior, [0, 1]]
    for i, name in enumerate(names):
        table = clf.probability_table(name).to_numpy()
        shape = (*prior.shape, *[-1] * (name in parents), table.shape[1])
        factors += [table.reshape(shape), [0, 1, *parents.get(name, []), i + 2]]
    return np.einsum(*factors, [0, *range(2, len(names) + 2)])


@given(seeds, st.sampled_from([None, "gaps", "patterns"]))
def test_query_and_next_test_equal_brute_force(seed, subtypes):
    X, y = random_table(seed)
    clf = with_random_subtypes(BANClassifier("loglik", calibrate=False).fit(X, y), subtypes, seed)
    findings = with_gaps(X[:1], 0.6, seed).iloc[0].dropna().to_dict()
    at = [clf.probability_table(c).columns.get_loc(findings[c]) if c in findings else slice(None) for c in X]
    joint = joint_by_enumeration(clf)[:, *at]
    joint /= joint.sum()
    unknown = [name for name in X if name not in findings]
    np.testing.assert_allclose(clf.query(findings), joint.reshape(len(joint), -1).sum(1))
    tests = clf.next_test(findings)
    assert set(tests.index) == set(unknown) and tests.information.is_monotonic_decreasing
    for axis, name in enumerate(unknown, 1):
        pair = np.einsum(joint, range(joint.ndim), [0, axis])
        expected = entropy(pair.sum(0)) + entropy(pair.sum(1)) - entropy(pair.ravel())
        assert tests.information[name] == pytest.approx(expected, abs=1e-9)


@settings(max_examples=5)
@given(seeds)
def test_query_reads_values_as_predict_does(seed):
    X, y = loans(400, seed)
    X = X.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(X.age, "D"), flag=X.late > 1, few=X.late.clip(0, 3))
    X = with_gaps(X.astype(object), 0.1, seed)
    clf = BANClassifier(missing="level", special={"late": [96]}).fit(X, y)
    answers = [clf.query(row) for _, row in X[:20].iterrows()]
    np.testing.assert_allclose(answers, clf.predict_proba(X[:20]))
    with pytest.warns(DataWarning, match="far outside"):
        typed = clf.query({"age": "63", "home": " OWN", "few": 7.5})
    assert typed.equals(clf.query({"age": 63, "home": "own", "few": 3}))


def test_what_is_not_given_is_summed_out_even_where_gaps_have_a_level(vote):
    clf = BANClassifier(missing="level").fit(*vote)
    np.testing.assert_allclose(clf.query({}), clf.probability_table("class").iloc[0])


def test_tests_chosen_by_information_beat_tests_at_random():
    X, y = load_data("soybean-large")
    clf = BANClassifier().fit(X[::2], y[::2])
    rng = np.random.default_rng(0)
    hits = np.zeros(2)
    for k in range(1, len(X), 14):
        case, chosen = X.iloc[k].dropna(), {}
        for _ in range(6):
            name = next(name for name in clf.next_test(chosen).index if name in case)
            chosen[name] = case[name]
        at_random = case.sample(6, random_state=rng)
        hits += [clf.query(findings).idxmax() == y[k] for findings in (chosen, at_random)]
    assert hits[0] > 1.3 * hits[1]


def test_costs_reorder_the_tests(vote):
    clf = BANClassifier().fit(*vote)
    best, second = clf.next_test({}).index[:2]
    tests = clf.next_test({}, costs={best: 100})
    assert tests.index[0] == second and tests.information_per_cost[best] == tests.information[best] / 100


def test_slips_are_named(vote):
    clf = BANClassifier().fit(*vote)
    with pytest.raises(BanlearnError, match="'crim' is not in the network"):
        clf.query({"crim": "y"})
    with pytest.raises(BanlearnError, match="cost of 'crime'"):
        clf.next_test({}, costs={"crime": 0})
    with pytest.warns(DataWarning, match="'maybe' in column 'crime'"):
        clf.query({"crime": "maybe"})


def test_the_command(tmp_path):
    clf = TunedBANClassifier(subtypes=2).fit(*loans(500))
    clf.save(path := tmp_path / "m.json")
    answer = json.loads(run("query", path, "Age=63", "home=own", "--cost", "late=50", "--json").stdout)
    assert answer["probabilities"] == pytest.approx(clf.query({"age": 63, "home": "own"}).to_dict())
    expected = clf.next_test({"age": 63, "home": "own"}, {"late": 50})
    assert [test["attribute"] for test in answer["next_tests"]] == expected.index.tolist()
    assert "late" in run("query", path).stdout
    for slip, named in [("home=owned", "no value 'owned'"), ("age=old", "takes a number"), ("age", "COLUMN=VALUE")]:
        assert named in run("query", path, slip, fails=True).stderr


def test_the_command_reads_findings_as_the_training_file_was_read(tmp_path):
    X, y = loans(600)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(X.age * 4, "D")
    written = X.assign(income=X.income.map("${:,.2f}".format), day=days.dt.strftime("%d/%m/%Y"), status=y)
    written.to_csv(tmp_path / "t.csv", index=False)
    run("fit", tmp_path / "t.csv", "-t", "status", "--na", "age=-999", "--bins", 4, "-o", tmp_path / "m.json")
    typed = ["age=-999", "income=$45,200", "day=01/10/2024", "home=?"]
    answer = json.loads(run("query", tmp_path / "m.json", *typed, "--json").stdout)["probabilities"]
    expected = load(tmp_path / "m.json").query({"income": 45_200, "day": pd.Timestamp("2024-10-01")})
    assert answer == pytest.approx(expected.to_dict())
