from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from banlearn.errors import BanlearnError
from banlearn.graph import Dag
from banlearn.inference import evidence as evidence_module
from banlearn.inference.case import Case, log_joint, sample
from banlearn.inference.engine import Messages, collect, family_marginals
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.inference.plan import is_tractable
from tests.networks import KINDS_OF_SUBTYPES, given, random_dag, random_network, summed_to, whole_joint
from tests.support import seeds

kinds = st.sampled_from(KINDS_OF_SUBTYPES)


def random_evidence(rng, n_levels, n_rows=12):
    """Each column is complete, empty or in between, and some gaps have likelihoods."""
    codes = [
        np.where(rng.random(n_rows) < rng.choice([0, 0.3, 0.6, 1]), -1, rng.integers(r, size=n_rows)) for r in n_levels
    ]
    likelihoods = {i: np.log(rng.random((r, n_rows))) for i, r in enumerate(n_levels) if rng.random() < 0.3}
    return Evidence(codes, n_rows, likelihoods)


def joints_by_row(network, evidence):
    joint = whole_joint(network)
    return [
        given(joint, levels, {i: np.exp(logs[:, n]) for i, logs in evidence.likelihoods.items()})
        for n, levels in enumerate(np.transpose(evidence.codes))
    ]


@for_all(seeds, kinds)
def test_the_engine_equals_brute_force(seed, kind):
    rng = np.random.default_rng(seed)
    network = random_network(rng, subtypes=kind)
    evidence = random_evidence(rng, network.n_levels)
    joints = joints_by_row(network, evidence)
    totals = np.stack([summed_to(joint, []) for joint in joints], -1)
    assert_allclose(collect(network, evidence), np.log(totals), atol=1e-10)

    plain = replace(evidence, likelihoods={})
    assert_allclose(collect(network, plain), Messages(network, plain).joint, atol=1e-10)

    weights = rng.normal(size=totals.shape)
    messages = Messages(network, evidence)

    def weighted(variables):
        return np.einsum("chn,nch...->ch...n", weights / totals, [summed_to(joint, variables) for joint in joints])

    for i, marginal in messages.marginals(weights).items():
        assert_allclose(marginal, weighted([i])[..., evidence.codes[i] < 0], atol=1e-10)
    every = range(len(network.factors))
    for factor, counts in zip(network.factors, messages.expected_counts(weights, every), strict=True):
        assert_allclose(counts, weighted(factor.variables).sum(-1), atol=1e-10)


@for_all(seeds, kinds)
def test_values_as_likelihoods_give_the_same_in_float32(seed, kind):
    rng = np.random.default_rng(seed)
    network = random_network(rng, subtypes=kind)
    evidence = replace(random_evidence(rng, network.n_levels), likelihoods={})
    *tables, prior = (replace(each, logs=np.float32(each.logs)) for each in [*network.tables, network.prior])
    narrow = Network(network.dag, prior, tables, [replace(each, logs=np.float32(each.logs)) for each in network.tilts])
    exact, dense = Messages(network, evidence), Messages(narrow, evidence.as_likelihoods(network.n_levels))
    assert dense.joint.dtype == np.float32
    assert_allclose(dense.joint, exact.joint, atol=1e-4)
    every = range(len(network.factors))
    counts = (each.expected_counts(each.posterior, every) for each in (exact, dense))
    for one, other in zip(*counts, strict=True):
        assert_allclose(one, other, atol=1e-4)


@for_all(seeds, kinds)
def test_a_single_case_equals_brute_force(seed, kind):
    rng = np.random.default_rng(seed)
    network = random_network(rng, subtypes=kind)
    evidence = random_evidence(rng, network.n_levels, n_rows=1)
    [joint] = joints_by_row(network, evidence) / whole_joint(network).sum()
    levels = {i: int(code) for i, [code] in enumerate(evidence.codes) if code >= 0}
    case = Case(levels, {i: logs[:, 0] for i, logs in evidence.likelihoods.items() if i not in levels})
    assert_allclose(np.exp(log_joint(network.conditionals, case)), summed_to(joint, []))
    for i in evidence.gaps:
        assert_allclose(np.exp(log_joint(network.conditionals, case, i)), np.moveaxis(summed_to(joint, [i]), -1, 0))


@for_all(seeds, kinds)
def test_normalising_and_family_marginals_keep_the_distribution(seed, kind):
    network = random_network(np.random.default_rng(seed), most_parents=1, subtypes=kind)
    joint = whole_joint(network)
    tables = network.normalised()
    assert_allclose(whole_joint(tables), joint / joint.sum())
    for i, marginal in enumerate(family_marginals(network)):
        assert_allclose(np.exp(tables.tables[i].logs).sum(-1), 1)
        expected = summed_to(joint, network.dag.family(i))
        assert_allclose(marginal, (expected.T / summed_to(joint, []).T).T)


@pytest.mark.parametrize("kind", KINDS_OF_SUBTYPES)
def test_samples_have_the_joint_distribution(kind):
    rng = np.random.default_rng(1)
    network = random_network(rng, [2, 3, 5, 1, 2], subtypes=kind)
    case = Case({1: 0}, {2: np.array([0, -1, 0, -2, -np.inf])})
    classes, codes = sample(network.with_tilts(case.as_factors(network.n_levels)), 200_000, rng)
    joint = given(whole_joint(network), [-1, 0, -1, -1, -1], {2: np.exp(case.likelihoods[2])}).sum(1)
    seen = np.bincount(np.ravel_multi_index([classes, *codes], joint.shape), minlength=joint.size) / len(classes)
    expected = joint.ravel() / joint.sum()
    assert (abs(seen - expected) <= 5 * np.sqrt(expected / len(classes))).all()


def test_short_runs_give_the_same_answers(monkeypatch):
    rng = np.random.default_rng(0)
    network = random_network(rng, [3] * 7, subtypes="patterns")
    evidence = random_evidence(rng, network.n_levels, n_rows=200)
    whole = collect(network, evidence)
    monkeypatch.setattr(evidence_module, "RUN_NUMBERS", 500)
    monkeypatch.setattr(evidence_module, "LONGEST_RUN", 70)
    assert len(list(evidence.runs(network))) > 3
    assert_allclose(collect(network, evidence, threads=2), whole)


def test_a_gap_with_thousands_of_children_does_not_underflow():
    size = 3000
    hub = Factor.of_probabilities((0,), np.array([[0.5, 0.5]]))
    leaves = [Factor.of_probabilities((0, i), np.array([[[0.9, 0.1], [0.1, 0.9]]])) for i in range(1, size + 1)]
    network = Network(Dag(((), *[(0,)] * size)), Factor((), np.zeros((1, 1))), [hub, *leaves])
    codes = np.r_[-1, np.arange(size) >= size / 2][:, None]
    assert_allclose(collect(network, Evidence(list(codes), 1)), size / 2 * np.log(0.09))


def test_a_forest_needs_no_wide_step_and_a_loop_does():
    rng = np.random.default_rng(0)
    assert is_tractable(random_dag(rng, 300, 1), rng.integers(2_000, 5_000, 300).tolist())
    diamond = Dag.of_arcs([(0, 1), (0, 2), (1, 3), (2, 3)], "abcd")
    assert is_tractable(diamond, [2, 128, 128, 64]) and not is_tractable(diamond, [2, 128, 128, 65])


def test_a_cycle_is_named():
    with pytest.raises(BanlearnError, match="'a' -> 'b' -> 'c' -> 'a'"):
        Dag.of_arcs([(0, 1), (1, 2), (2, 0), (0, 3)], "abcd")
