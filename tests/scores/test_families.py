from dataclasses import replace
from math import log

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2
from sklearn.metrics import mutual_info_score

from banlearn.counting.families import extended_counts, family_counts
from banlearn.counting.row_counts import RowCounts
from banlearn.data.rows import Rows
from banlearn.scores.criteria import Score
from banlearn.scores.families import arc_gains, family_gain
from banlearn.scores.gains import gain_matrix
from tests.support import CRITERIA, seeds


def two_causes(n_rows, seed=0):
    """Attribute 3 depends strongly on 0 and weakly on 1, and not on 2. They have 2, 4, 3 and 3 levels."""
    rng = np.random.default_rng(seed)
    strong, weak, idle, noise, labels = (rng.integers(r, size=n_rows).astype(np.int8) for r in (2, 4, 3, 3, 2))
    child = np.choose(rng.choice(3, n_rows, p=[0.75, 0.1, 0.15]), [strong, weak % 3, noise])
    return Rows([strong, weak, idle, child], [2, 4, 3, 3], labels, 2)


def with_gaps_in(rows, attributes, share):
    rng = np.random.default_rng(1)
    for i in attributes:
        rows = rows.with_column(i, np.where(rng.random(len(rows)) < share, -1, rows.codes[i]), rows.n_levels[i])
    return rows


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@given(seeds, st.sampled_from([1, 50, 20_000]), st.booleans())
def test_family_counts_equal_a_plain_count(backend, seed, size, weighted):
    rng = np.random.default_rng(seed)
    p, q, b, x = rng.choice([1, 2, 3, 11], 4).tolist()
    levels = [p, q, p, q, b, b, b, x]
    codes = [rng.integers(-(rng.random() < 0.3), r, size).astype(np.int8) for r in levels]
    rows = Rows(codes, levels, rng.integers(2, size=size).astype(np.int8), 2, rng.random(size) if weighted else None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BANLEARN_KERNELS", backend)
        extended = extended_counts(rows, [(0, 1), (2, 3)], [4, 5, 6], 7)
    for s, j in np.ndindex(2, 3):
        parents = (2 * s, 2 * s + 1, 4 + j)
        plain = np.zeros((2, p + 1, q + 1, b + 1, x + 1))
        np.add.at(plain, (rows.labels, *(codes[i] for i in parents), codes[7]), rows.row_weights)
        np.testing.assert_allclose(extended[..., s, j], plain[:, :-1, :-1, :-1, :-1])
        np.testing.assert_allclose(family_counts(rows, parents, 7), extended[..., s, j])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_one_parent_with_gaps_gains_what_its_arc_does(criterion):
    rows = with_gaps_in(two_causes(300), [0, 3], 0.3)
    assert family_gain(rows, [0], 3, Score(criterion)) == pytest.approx(
        gain_matrix(RowCounts(rows), Score(criterion))[0, 3]
    )


@pytest.mark.parametrize(("criterion", "name"), [("mdl", "BIC"), ("aic", "AIC"), ("bdeu", "BDeu"), ("k2", "K2")])
def test_the_gain_of_three_parents_equals_pgmpys(criterion, name):
    scores = pytest.importorskip("pgmpy.structure_score")
    rows = two_causes(2000)
    table = pd.DataFrame(dict(zip("abcxy", [*rows.codes, rows.labels], strict=True))).astype("category")
    peer = getattr(scores, name)(table)
    expected = peer.local_score("x", ("y", "a", "b", "c")) - peer.local_score("x", ("y",))
    assert family_gain(rows, [0, 1, 2], 3, Score(criterion, equivalent_sample_size=10)) == pytest.approx(expected)


def test_mit_tests_each_parent_given_those_with_more_levels():
    rows = two_causes(500)
    a, b, _, x = rows.codes
    information = 500 * (mutual_info_score(x, 8 * rows.labels + 4 * a + b) - mutual_info_score(x, rows.labels))
    quantiles = chi2.ppf(0.999, [2 * 3, 2 * 1 * 4, 2 * 1 * 8]).sum() - chi2.ppf(0.999, 2)
    assert family_gain(rows, [0, 1], 3, Score("mit")) == pytest.approx(information - quantiles / 2)


def test_a_parent_with_gaps_adds_what_it_gains_on_its_own_rows():
    rows = with_gaps_in(two_causes(900), [1], 0.4)
    present = rows.take(rows.codes[1] >= 0)
    a, b, _, x = present.codes
    strata = 2 * present.labels + a
    information = sum((strata == k).sum() * mutual_info_score(b[strata == k], x[strata == k]) for k in range(4))
    assert arc_gains(rows, [0, 1], 3, Score())[1] == pytest.approx(information - log(900) / 2 * 4 * 3 * 2)


@pytest.mark.parametrize("criterion", ["mdl", "bdeu", "k2", "jeffreys", "fnml", "mit"])
@pytest.mark.parametrize("attributes", [[1, 2], [0, 1, 2, 3]])
def test_gaps_neither_hide_a_weak_parent_nor_admit_an_idle_one(criterion, attributes):
    rows = with_gaps_in(two_causes(20_000), attributes, 0.3)
    sets = [(0,), (1,), (0, 1), (0, 2), (1, 2), (0, 1, 2)]
    assert max(sets, key=lambda parents: family_gain(rows, parents, 3, Score(criterion))) == (0, 1)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_neither_the_parents_order_nor_weights_for_copies_change_a_gain(criterion):
    rows = with_gaps_in(two_causes(200), [0, 1, 3], 0.2)
    copies = np.arange(200) % 3
    copied = family_gain(rows.take(np.repeat(np.arange(200), copies)), [0, 1, 2], 3, Score(criterion))
    assert family_gain(replace(rows, weights=1.0 * copies), [2, 1, 0], 3, Score(criterion)) == pytest.approx(copied)
