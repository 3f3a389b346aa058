from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.metrics import log_loss

from banlearn import BanlearnError, TunedBANClassifier, load
from banlearn.data.attributes import Categories
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.inference.engine import collect, family_marginals
from banlearn.inference.evidence import Evidence
from banlearn.learning.tuning import tuner
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import uninformed
from banlearn.learning.tuning.subtypes import sharing, teacher, training
from banlearn.learning.tuning.subtypes.examples import Examples
from banlearn.learning.tuning.subtypes.passes import passes_through
from banlearn.learning.tuning.subtypes.synthetic import synthetic_rows
from banlearn.learning.tuning.subtypes.tilts import TiltBasis
from tests.networks import given as with_findings
from tests.networks import random_network, summed_to, whole_joint
from tests.support import DATA, load_data, parity_table, run, seeds, with_gaps


def echoes(rows, seed):
    """Twelve noisy readings of one hidden state, which the class follows: each is redundant, given the others."""
    rng = np.random.default_rng(seed)
    state = rng.random(rows) < 0.4
    X = pd.DataFrame({f"r{j}": np.where(state ^ (rng.random(rows) < 0.12), "yes", "no") for j in range(12)})
    return X.assign(noise=rng.normal(size=rows)), pd.Series(state ^ (rng.random(rows) < 0.15), name="label")


@cache
def fitted(name):
    X, y = parity_table() if name == "patterns" else echoes(900, 0)
    return TunedBANClassifier().fit(X, y), X, y


both_kinds = pytest.mark.parametrize("name", ["patterns", "gaps"])


def test_subtypes_hold_a_pattern_of_three_attributes():
    clf, X, y = fitted("patterns")
    new, truth = parity_table(seed=1)
    assert clf.score(new, truth) > 0.93
    assert clf.tuning_.teacher["boosting"] > 0
    assert TunedBANClassifier(subtypes=1).fit(X, y).score(new, truth) < 0.8


def test_a_pattern_is_found_among_a_few_distinct_rows_that_repeat():
    cases = np.array(list(product([0, 1], repeat=3)))
    odd = cases.sum(1) % 2
    clf = TunedBANClassifier().fit(np.r_[cases, cases], np.r_[odd, 1 - odd], np.repeat([270, 30], 8))
    np.testing.assert_allclose(clf.predict_proba(cases)[:, 1], np.where(odd, 0.9, 0.1), atol=0.05)


def test_a_small_table_pays_for_no_teacher(monkeypatch):
    monkeypatch.delattr(teacher, "Ranks")
    assert TunedBANClassifier().fit(*parity_table(rows=900)).tuning_.teacher == {}


@pytest.mark.parametrize("has_pattern", [False, True])
def test_a_hidden_cell_is_summed_out_where_gaps_have_a_level(has_pattern):
    """Two tests are ordered mostly for the ill, so that their gaps are good news. An unasked test is no news."""
    rng, rows = np.random.default_rng(1), 5000 if has_pattern else 900
    X, y = echoes(rows, 0)
    X = X[["r0", "r1", "r2"]].mask(rng.random((rows, 3)) < np.outer(0.85 - 0.75 * y, [0, 1, 1]))
    if has_pattern:
        a, b, flipped = rng.random((3, rows)) < [[0.5], [0.5], [0.2]]
        X = X.assign(a=a, b=b, c=a ^ b ^ y ^ flipped)
    clf = TunedBANClassifier(subtypes="auto" if has_pattern else 4).fit(X, y)
    assert "(missing)" in clf.probability_table("r1") and bool(clf.tuning_.teacher) == has_pattern
    assert clf.query({"r0": "yes"})[True] == pytest.approx(y[X.r0 == "yes"].mean(), abs=0.04)


def test_one_finding_gives_the_training_rows_rate():
    clf, X, y = fitted("gaps")
    row = pd.DataFrame([{"r3": "yes"}], columns=X.columns)
    assert clf.predict_proba(row)[0, 1] == pytest.approx(y[X.r3 == "yes"].mean(), abs=0.04)


def test_a_taught_model_gives_each_common_findings_rate():
    """Twelve readings echo a state, and the class follows that and a pattern of three switches."""
    X, y = echoes(4000, 0)
    a, b, flipped = np.random.default_rng(1).random((3, 4000)) < [[0.5], [0.5], [0.2]]
    clf = TunedBANClassifier().fit(X.assign(a=a, b=b, c=a ^ b ^ y ^ flipped), y)
    assert clf.tuning_.teacher
    for name, value in product(X.columns[:12], ["yes", "no"]):
        assert clf.query({name: value})[True] == pytest.approx(y[X[name] == value].mean(), abs=0.015)


def test_four_rows_of_one_class_give_their_category_no_more_than_laplaces_rule():
    X, y = parity_table(rows=1700)
    X["city"] = np.random.default_rng(0).choice(list("pqrs"), len(X))
    X.loc[:3, "city"], y[:4] = "rare", "odd"
    clf = TunedBANClassifier().fit(X, y)
    new, truth = parity_table(seed=1)
    assert clf.tuning_.teacher
    assert clf.query({"city": "rare"})["odd"] < 5 / 6
    assert clf.score(new.assign(city="rare"), truth) > 0.75


@pytest.mark.parametrize("seed", range(4))
def test_a_table_without_patterns_keeps_its_scorecard(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 5))
    assert not TunedBANClassifier().fit(X, rng.logistic(size=1500) < X @ [1, 0.5, 0.5, 0.2, 0]).tuning_.teacher


def test_the_reported_loss_is_no_better_than_a_student_that_cannot_follow_its_teacher():
    X, y = parity_table()
    clf = TunedBANClassifier(subtypes=2).fit(X, y)
    assert clf.tuning_.held_out_log_loss > 0.98 * log_loss(y, clf.predict_proba(X))


def test_a_student_that_does_worse_than_the_scorecard_is_dropped(monkeypatch):
    monkeypatch.setattr(tuner, "distilled", lambda teacher, schedule, card, sample, *_: uninformed(sample))
    X, y = parity_table()
    clf = TunedBANClassifier().fit(X, y)
    assert not clf.tuning_.teacher
    np.testing.assert_allclose(
        clf.predict_proba(X), TunedBANClassifier(subtypes=1).fit(X, y).predict_proba(X), atol=0.02
    )


@pytest.mark.parametrize("missing", ["auto", "level"])
def test_a_table_of_nothing_but_gaps_gives_the_class_shares(missing):
    X, y = np.full((200, 2), np.nan), np.arange(200) % 4 == 0
    np.testing.assert_allclose(TunedBANClassifier(missing=missing).fit(X, y).predict_proba(X)[:, 1], 0.25, atol=0.01)


def test_subtypes_for_gaps_leave_complete_rows_as_they_were():
    clf, X, y = fitted("gaps")
    plain = TunedBANClassifier(subtypes=1).fit(X, y)
    assert clf.tuning_.subtypes > 1 and plain.tuning_.subtypes == 1
    np.testing.assert_allclose(clf.predict_proba(X), plain.predict_proba(X))
    joint = np.exp(collect(clf.model_.network, Evidence(clf.model_.schema.encode(clf._table(X)), len(X)))).sum(1)
    np.testing.assert_allclose((joint / joint.sum(0)).T, plain.predict_proba(X))


def test_independent_attributes_get_no_subtypes():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    assert TunedBANClassifier().fit(y[:, None] + rng.normal(size=(3000, 4)), y).tuning_.subtypes == 1


def majority():
    cases = np.array(list(product([0, 1], repeat=9)))
    return cases, cases.sum(1) > 4


def seesaw():
    """Two weights at two distances. The class is the side that goes down, if either does."""
    cases = np.array(list(product(range(1, 6), repeat=4)))
    return cases, np.sign(cases[:, 0] * cases[:, 1] - cases[:, 2] * cases[:, 3])


@pytest.mark.parametrize("table", [majority, seesaw])
def test_a_table_of_rules_beats_guessing_with_cells_hidden_only_by_its_own_training(table, monkeypatch):
    X, y = table()
    tested = np.random.default_rng(0).random(len(y)) < 0.25
    hidden = with_gaps(pd.DataFrame(X[tested].repeat(20, axis=0)), 0.6).to_numpy()

    def excess_over_guessing(clf):
        truth = y[tested].repeat(20)
        return log_loss(truth, clf.predict_proba(hidden)) - log_loss(truth, np.tile(clf.query({}), (len(truth), 1)))

    clf = TunedBANClassifier().fit(X[~tested], y[~tested])
    assert excess_over_guessing(clf) < 0
    assert clf.score(X[tested], y[tested]) > 0.85
    monkeypatch.setattr(sharing, "OVERCONFIDENT", np.inf)
    assert excess_over_guessing(TunedBANClassifier().fit(X[~tested], y[~tested])) > 0


def test_training_on_empty_cells_helps_blanked_rows_and_leaves_single_findings_right(monkeypatch):
    X, y = load_data("soybean-large")
    kept = y.isin(["phytophthora-rot", "brown-spot", "anthracnose", "bacterial-blight"])
    X, y = X[kept].iloc[:, ::2], y[kept]
    clf = TunedBANClassifier(missing="level").fit(X, y)
    errors = []
    for name, value in X.mode().iloc[0].items():
        rates = y[X[name] == value].value_counts(normalize=True)
        errors.append(clf.query({name: value}).sub(rates, fill_value=0).abs().max())
    assert np.mean(errors) < 0.06
    hidden = Examples.hidden

    def only_queries(examples, size, *others, **options):
        for codes, targets in hidden(examples, 2 * size, *others, **options):
            yield codes[::2], targets[:, ::2]

    monkeypatch.setattr(Examples, "hidden", only_queries)
    without, blanked = TunedBANClassifier(missing="level").fit(X, y), with_gaps(X, 0.6)
    assert log_loss(y, clf.predict_proba(blanked)) < log_loss(y, without.predict_proba(blanked))


def loans(rows, seed, has_pattern):
    """Those who hide their income mostly default, so its gaps get a level."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 6)).round(1), columns=["income", *"abcde"])
    hides = rng.random(rows) < 0.08
    odds = -1.5 + 3 * hides + X.a + X.b / 2 - X.income / 2 * ~hides + 2 * has_pattern * np.sign(X.c * X.d * X.e)
    return X.assign(income=X.income.mask(hides)), rng.logistic(size=rows) < odds


@pytest.mark.parametrize("has_pattern", [False, True])
def test_subtypes_undo_most_of_the_harm_of_reading_emptied_cells_as_telling_gaps(has_pattern):
    X, y = loans(4000, 0, has_pattern)
    clf = TunedBANClassifier().fit(X, y)
    assert "(missing)" in clf.probability_table("income")
    new, truth = loans(4000, 1, has_pattern)
    guessing = log_loss(truth, np.full(len(truth), y.mean()))
    blanked = with_gaps(new, 0.85)
    plain = TunedBANClassifier(subtypes=1).fit(X, y)
    excess, plain_excess = (log_loss(truth, each.predict_proba(blanked)) - guessing for each in (clf, plain))
    assert excess < 0.2 * plain_excess
    hiders = new.income.isna()
    assert clf.predict_proba(new)[hiders, 1].mean() == pytest.approx(truth[hiders].mean(), abs=0.1)


def test_a_taught_model_has_no_arcs_but_the_required_ones():
    clf, X, y = fitted("patterns")
    assert not clf.structure_.arcs and not clf.tuning_.interactions
    X = X.assign(echo=np.where(np.random.default_rng(0).random(len(X)) < 0.9, X.iloc[:, 0], X.iloc[::-1, 0]))
    arc = X.columns[0], "echo"
    clf = TunedBANClassifier(required_arcs=[arc]).fit(X, y)
    assert clf.tuning_.teacher and list(clf.structure_.arcs) == [arc]
    network = clf.model_.network
    joint = np.tensordot(np.exp(network.log_prior), family_marginals(network)[-1])
    shares = pd.crosstab(X[arc[0]], X.echo, normalize=True).to_numpy()
    np.testing.assert_allclose(np.sort(joint, None), np.sort(shares, None), atol=0.01)


@both_kinds
@pytest.mark.parametrize("share", [0, 0.4])
def test_explanations_add_up_and_a_gap_adds_nothing(name, share):
    clf, X, _ = fitted(name)
    rows = with_gaps(X[:200], share)
    terms = clf.explain(rows, classes=clf.classes_)
    logs = clf.predict_log_proba(rows)
    np.testing.assert_allclose(terms.sum(axis=1), logs[:, 0] - logs[:, 1], atol=1e-9)
    assert not terms[X.columns].to_numpy()[rows.isna()].any()


@both_kinds
def test_a_saved_model_keeps_its_subtypes(name, tmp_path):
    clf, X, _ = fitted(name)
    clf.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    np.testing.assert_array_equal(loaded.predict_proba(with_gaps(X, 0.2)), clf.predict_proba(with_gaps(X, 0.2)))
    assert loaded.summary() == clf.summary()


@both_kinds
def test_the_profiles_share_out_the_rows(name):
    clf, _, y = fitted(name)
    profiles = clf.tuning_.profiles
    for label, share in y.value_counts(normalize=True).items():
        assert sum(each.share * each.classes.get(str(label), 0) for each in profiles) == pytest.approx(share)
    assert f"{profiles[0].marks[0].attribute}: {profiles[0].marks[0].value}" in clf.summary()


def test_the_hidden_node_is_a_child_of_the_class_and_a_parent_of_every_attribute(tmp_path):
    X, y = echoes(300, 0)
    X = X.rename(columns={"r0": "subtype"})
    clf = TunedBANClassifier(subtypes=3).fit(X, y)
    graph = clf.structure_.to_networkx()
    assert list(graph.pred["subtype_"]) == ["label"] and list(graph["subtype_"]) == list(X)
    assert clf.probability_table("subtype_").shape == (2, 3)
    assert clf.probability_table("noise").index.names[:2] == ["label", "subtype_"]
    for suffix in ("dot", "graphml", "gexf", "gml", "json", "mmd", "svg"):
        clf.export(tmp_path / f"g.{suffix}")
        assert "subtype" in (tmp_path / f"g.{suffix}").read_text()


def test_the_class_prior_is_the_answer_without_findings():
    _, X, y = fitted("gaps")
    clf = TunedBANClassifier(subtypes=4, class_prior=[0.9, 0.1]).fit(X, y)
    np.testing.assert_allclose(clf.predict_proba(with_gaps(X[:1], 1)), [[0.9, 0.1]])


def test_threads_orders_and_names_change_nothing_for_a_teacher():
    clf, X, y = fitted("patterns")
    other = X.sample(frac=1, random_state=0).iloc[:, ::-1].replace("on", "a switch that is on")
    found = TunedBANClassifier(n_jobs=2).fit(other, y[other.index]).predict_proba(other)
    np.testing.assert_allclose(found, clf.predict_proba(X.loc[other.index]))


def random_sample(rng, n_levels, n_classes, n_rows):
    rows = Rows(
        [rng.integers(size, size=n_rows) for size in n_levels], n_levels, np.arange(n_rows) % n_classes, n_classes
    )
    attributes = tuple(
        Categories(f"a{i}", "number", tuple(range(size)), ordered=True) for i, size in enumerate(n_levels)
    )
    return Sample.of(Schema(None, attributes, (), True), rows, np.ones((n_rows, 1)))


@settings(max_examples=15)
@given(seeds, st.sampled_from([0, 1]))
def test_the_gradient_is_the_slope_of_the_objective_by_brute_force(seed, most_parents):
    rng = np.random.default_rng(seed)
    plain = random_network(rng, [2, 3, 4], 2, most_parents=most_parents)
    sample = random_sample(rng, [2, 3, 4], 2, 30)
    basis = TiltBasis(sample, untilted=[0])
    point, direction = (basis.matrix @ rng.normal(0, 0.1, (basis.matrix.shape[1], 6)) for _ in range(2))
    point, direction = point.reshape(-1, 2, 3), direction.reshape(-1, 2, 3)
    schedule = training.Schedule(1, (5, 8, 4), hidden_weight=0.4, generative_weight=0.2, temperature=2)
    examples = Examples(sample.schema, sample.rows, rng.normal(size=(2, 30)))
    [(codes, targets)] = schedule.minibatches(examples, examples, rng)

    def loss(step):
        joint = whole_joint(plain.with_tilts(basis.tilts(point + step * direction)))
        logs = np.log([summed_to(with_findings(joint, levels), []).sum(1) / joint.sum() for levels in codes]).T
        whole = -(softmax(targets[:, :5] / 2, 0) * log_softmax(logs[:, :5] / 2, 0)).sum(0).mean()
        others = -(softmax(targets[:, 5:], 0) * log_softmax(logs[:, 5:], 0)).sum(0)
        conditional = others[:8].mean() + training.SINGLE_EMPHASIS / 4 * others[8:].mean()
        return 2 * whole + 0.4 * conditional - 0.2 * logsumexp(logs[:, 5:13:2], 0).mean()

    joint, backward = passes_through(plain, basis)(point.astype(np.float32), codes)
    slope = np.vdot(backward(training.Objective(schedule, 3).slopes(joint, targets)), direction)
    assert slope == pytest.approx((loss(1e-4) - loss(-1e-4)) / 2e-4, abs=1e-4)


@settings(max_examples=10)
@given(seeds)
def test_whole_rows_score_the_same_with_and_without_a_gap_among_them(seed):
    rng = np.random.default_rng(seed)
    basis = TiltBasis(sample := random_sample(rng, [2, 3, 4], 2, 30))
    forward = passes_through(random_network(rng, [2, 3, 4], 2, most_parents=0), basis)
    point, slopes = rng.normal(size=(basis.matrix.shape[0], 2, 3)), rng.normal(size=(2, 3, 30))
    codes = np.column_stack(sample.rows.codes)
    joint, backward = forward(point, codes)
    joint_too, backward_too = forward(point, np.r_[codes, [[-1, 0, -1]]])
    np.testing.assert_allclose(joint, joint_too[..., :-1])
    np.testing.assert_allclose(backward(slopes), backward_too(np.dstack([slopes, np.zeros((2, 3))])))


def test_synthetic_rows_are_new_and_stay_near_the_real_ones():
    sample = random_sample(np.random.default_rng(0), [30] * 4, 2, 600)
    sample.rows.codes[1][:] = sample.rows.codes[0]
    made = np.array(synthetic_rows(sample, np.full((2, 600), 0.5), np.random.default_rng(0)).codes)
    real = set(zip(*sample.rows.codes, strict=True))
    assert np.mean([row not in real for row in zip(*made, strict=True)]) > 0.5
    assert np.corrcoef(made)[0, 1] > 0.9


def test_synthetic_rows_are_thickest_where_the_teacher_is_in_doubt():
    sample = random_sample(np.random.default_rng(0), [30] * 4, 2, 600)
    chances = np.where(sample.rows.codes[0] < 15, 0.5, 0.001)
    made = synthetic_rows(sample, np.array([chances, 1 - chances]), np.random.default_rng(0))
    assert np.mean(made.codes[0] < 15) > 0.85


@pytest.mark.parametrize("subtypes", [0, 2.5, "many", 1000])
def test_a_wrong_number_of_subtypes_is_named(subtypes, vote):
    with pytest.raises(BanlearnError, match="`subtypes=`"):
        TunedBANClassifier(subtypes=subtypes).fit(*vote)


def test_the_command_takes_subtypes_only_with_tune():
    table = DATA / "vote.csv"
    assert "3 subtypes" in run("fit", table, "-t", "class", "--tune", "--subtypes", 3).stdout
    assert "--subtypes needs --tune" in run("fit", table, "-t", "class", "--subtypes", 3, fails=True).stderr
