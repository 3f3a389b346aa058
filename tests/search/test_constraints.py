from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banlearn import BanlearnError
from banlearn.search.best import best_dag
from banlearn.search.constraints import Constraints
from tests.search.test_several_parents import best_by_enumeration, permits, random_constraints
from tests.support import seeds


@given(seeds, st.integers(1, 5), st.sampled_from(["exact", "exhaustive"]))
def test_the_best_forest_under_every_kind_of_constraint_equals_enumeration(seed, size, search):
    rng = np.random.default_rng(seed)
    gains = rng.integers(-3, 6, (size, size)).astype(float)
    gains += gains.T  # so that only the constraints stop a tree from being rooted elsewhere
    constraints = random_constraints(rng, size, max_parents=1)
    sets = [(), *((i,) for i in range(size))]
    permitted = [
        {each: gains[each, j].sum() for each in sets if j not in each and permits(constraints, each, j)}
        for j in range(size)
    ]
    dag = best_dag(constraints.payoffs(gains), rng.random(size), search)
    assert sum(permitted[j][parents] for j, parents in enumerate(dag.parents)) == best_by_enumeration(permitted)


@given(seeds)
def test_constraints_among_some_attributes_rule_out_the_same_arcs(seed):
    rng = np.random.default_rng(seed)
    constraints = random_constraints(rng, 7, max_parents=2)
    kept = rng.permutation(7)[:4].tolist()
    gains = np.zeros((4, 4))
    constraints.among(kept).rule_out(gains)
    optional = Constraints((), constraints.forbidden, constraints.tiers, constraints.allowed)
    for i, j in permutations(range(4), 2):
        assert (gains[i, j] == 0) == permits(optional, (kept[i],), kept[j])


@pytest.mark.parametrize(
    ("constraints", "cause"),
    [
        (Constraints(tiers=((0, 1), (1,))), "'b' in more than one tier"),
        (Constraints(((1, 0),), tiers=((0,), (1,))), "'b' -> 'a' is required, but it points to an earlier tier"),
        (Constraints(((1, 0),), allowed=((0, 1),)), "'b' -> 'a' is required, but it isn't in `allowed_arcs=`"),
        (Constraints(((0, 3), (1, 3), (2, 3))), "'d' 3 parents, 'a', 'b' and 'c', but it may have at most 2"),
        (Constraints(((0, 1), (2, 1), (1, 0))), "cycle: 'a' -> 'b' -> 'a'"),
    ],
)
def test_constraints_that_no_structure_can_meet_are_named(constraints, cause):
    with pytest.raises(BanlearnError, match=cause):
        constraints.check("abcd", max_parents=2)
