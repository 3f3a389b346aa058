from math import log2

import numpy as np
import pytest
from hypothesis import given
from scipy.stats import entropy

from banlearn.data.cuts import SortedColumn, mdl_positions, quantile_positions, rows_by_class
from tests.support import seeds


def sorted_column(x, y):
    return SortedColumn(x, rows_by_class(y), None)


def fayyad_irani(x, y):
    def h(labels):
        return entropy(np.bincount(labels), base=2)

    values = np.unique(x)
    if len(values) < 2:
        return []
    cuts = (values[1:] + values[:-1]) / 2
    cut = min(cuts, key=lambda t: round((x <= t).sum() * h(y[x <= t]) + (x > t).sum() * h(y[x > t]), 7))
    low, high = x <= cut, x > cut
    k, k1, k2 = (len(set(part)) for part in (y, y[low], y[high]))
    gain = h(y) - low.mean() * h(y[low]) - high.mean() * h(y[high])
    if gain <= (log2(len(x) - 1) + log2(3**k - 2) - k * h(y) + k1 * h(y[low]) + k2 * h(y[high])) / len(x) + 1e-12:
        return []
    return [*fayyad_irani(x[low], y[low]), cut, *fayyad_irani(x[high], y[high])]


@given(seeds)
def test_mdl_cuts_equal_the_papers_rule(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(rng.integers(2, 5), size=rng.integers(5, 150))
    x = np.round(3 * y + rng.normal(size=len(y)) * rng.integers(1, 4))
    column = sorted_column(x, y)
    np.testing.assert_allclose(column.cuts(mdl_positions(column)), fayyad_irani(x, y))


def test_a_sharp_threshold_is_found_exactly_among_many_values():
    x = np.random.default_rng(0).permutation(300_000).astype(float)
    column = sorted_column(x, (x > 123_456).astype(int))
    assert column.cuts(mdl_positions(column)) == (123_456.5,)


def test_quantile_bins_are_even_and_a_common_value_takes_only_one():
    column = sorted_column(np.arange(100.0), np.zeros(100, int))
    assert column.cuts(quantile_positions(column, 4)) == (24.5, 49.5, 74.5)
    column = sorted_column(np.r_[np.zeros(900), np.arange(1.0, 91)], np.zeros(990, int))
    assert column.cuts(quantile_positions(column, 4)) == (0.5, 30.5, 60.5)


@pytest.mark.parametrize("low", [1.0, -1e308, 1e-310, 1.7e9])
def test_a_cut_separates_neighbouring_floats(low):
    high = np.nextafter(low, np.inf)
    [cut] = sorted_column(np.array([low, high]), np.arange(2)).cuts([1])
    assert low <= cut < high
