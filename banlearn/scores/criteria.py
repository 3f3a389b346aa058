"""The scores. Each is a family's misfit plus a complexity term, which `penalty` multiplies.

To add one, write its complexity term as a function of a family's counts n[c, p, x, ...], and enter it in CRITERIA.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, gammaln

from banlearn.errors import BanlearnError, check_choice
from banlearn.scores.information import conditional_information, information, log_likelihood
from banlearn.scores.nml import log_normaliser


class Sizes(NamedTuple):
    """What a family's counts don't show: the whole table's rows, and the levels of each parent on the axis p."""

    rows: float
    parents: tuple[int, ...]


def n_parameters(q: int, r: int) -> int:
    """Free parameters of a node with r levels and q combinations of its parents' levels."""
    return (r - 1) * q


def _parameters(n: np.ndarray) -> int:
    return n_parameters(n.shape[0] * n.shape[1], n.shape[2])


def mdl(n: np.ndarray, sizes: Sizes, score: "Score") -> float:
    """(ln N / 2) per parameter."""
    return log(sizes.rows) / 2 * _parameters(n)


def aic(n: np.ndarray, sizes: Sizes, score: "Score") -> float:
    """One nat per parameter."""
    return _parameters(n)


def loglik(n: np.ndarray, sizes: Sizes, score: "Score") -> float:
    """Nothing, so the best structure is Chow and Liu's spanning tree: TAN."""
    return 0.0


def _dirichlet(n: np.ndarray, alpha: float) -> np.ndarray:
    """The log-likelihood minus the log marginal likelihood, with a prior count of `alpha` in each cell."""
    r = n.shape[2]
    cells = (gammaln(n + alpha) - gammaln(alpha)).sum(2)
    log_marginal = (cells + gammaln(r * alpha) - gammaln(n.sum(2) + r * alpha)).sum((0, 1))
    return log_likelihood(n) - log_marginal


def bdeu(n: np.ndarray, sizes: Sizes, score: "Score") -> np.ndarray:
    """The equivalent sample size, spread evenly over the cells."""
    return _dirichlet(n, score.equivalent_sample_size / (n.shape[0] * n.shape[1] * n.shape[2]))


def k2(n: np.ndarray, sizes: Sizes, score: "Score") -> np.ndarray:
    """Cooper and Herskovits: a uniform prior on each distribution."""
    return _dirichlet(n, 1.0)


def jeffreys(n: np.ndarray, sizes: Sizes, score: "Score") -> np.ndarray:
    """Suzuki: the exact code length under Dirichlet(½), which MDL approximates."""
    return _dirichlet(n, 0.5)


def fnml(n: np.ndarray, sizes: Sizes, score: "Score") -> np.ndarray:
    """Σ over the parents' combinations of ln C(their rows, r)."""
    return log_normaliser(n.sum(2), n.shape[2]).sum((0, 1))


def mit(n: np.ndarray, sizes: Sizes, score: "Score") -> float:
    """de Campos: half a χ² quantile per parent."""
    return chi_squared_penalty(n.shape[2], (n.shape[0], *sizes.parents), score.mit_level) / 2


def chi_squared_penalty(r: int, parents: tuple[int, ...], level: float) -> float:
    """Σ over the parents, most levels first, of the χ² quantile for testing that parent given the earlier ones."""
    total = 0.0
    q = 1
    for levels in sorted(parents, reverse=True):
        if degrees := (r - 1) * (levels - 1) * q:
            total += chdtri(degrees, 1 - level)
        q *= levels
    return total


@dataclass(frozen=True)
class Criterion:
    """A family's cost is its `complexity` minus its `fit`. Parents must add to the fit what they add to LL."""

    complexity: Callable[[np.ndarray, Sizes, "Score"], np.ndarray | float]
    fit: Callable[[np.ndarray], np.ndarray] = log_likelihood
    symmetric: bool = False  # An arc gains the same in both directions.
    per_parameter: bool = False  # Every parameter costs the same, so the search can skip large families.


CRITERIA = {
    "mdl": Criterion(mdl, symmetric=True, per_parameter=True),
    "bic": Criterion(mdl, symmetric=True, per_parameter=True),
    "aic": Criterion(aic, symmetric=True, per_parameter=True),
    "loglik": Criterion(loglik, symmetric=True, per_parameter=True),
    "bdeu": Criterion(bdeu, symmetric=True),
    "k2": Criterion(k2),
    "jeffreys": Criterion(jeffreys),
    "fnml": Criterion(fnml),
    "mit": Criterion(mit, fit=information),
}


@dataclass(frozen=True)
class Score:
    criterion: str = "mdl"
    penalty: float = 1.0
    equivalent_sample_size: float = 1.0
    mit_level: float = 0.999

    def __post_init__(self) -> None:
        check_choice("criterion", self.criterion, CRITERIA)
        if not (isinstance(self.penalty, Real) and self.penalty >= 0):
            raise BanlearnError(f"`penalty=` must be a number from 0 to inf; got {self.penalty!r}.")
        size = self.equivalent_sample_size
        if not (isinstance(size, Real) and 0 < float(size) < inf):
            raise BanlearnError(f"`equivalent_sample_size=` must be a positive number; got {size!r}.")
        if not (isinstance(self.mit_level, Real) and 0 < self.mit_level < 1):
            raise BanlearnError(f"`mit_level=` must be between 0 and 1; got {self.mit_level!r}.")

    @property
    def symmetric(self) -> bool:
        return CRITERIA[self.criterion].symmetric

    @property
    def unpenalised(self) -> bool:
        """Whether parameters are free, so that no arc can raise the cost."""
        return self.penalty == 0 or (self.penalty < inf and CRITERIA[self.criterion].complexity is loglik)

    def complexity(self, n: np.ndarray, n_rows: float, parents: tuple[int, ...] | None = None) -> np.ndarray | float:
        """Where the axis p holds the combinations of several parents, `parents` gives the levels of each."""
        sizes = Sizes(n_rows, parents or n.shape[1:2])
        # An infinite penalty forbids arcs outright, and what is left is costed as usual.
        return (self.penalty if self.penalty < inf else 1) * CRITERIA[self.criterion].complexity(n, sizes, self)

    def least_price(self, n_rows: float) -> float:
        """No further parameter costs less than this. It is −inf where the complexity isn't a count of parameters."""
        if not CRITERIA[self.criterion].per_parameter:
            return -inf
        one_parameter = np.zeros((1, 1, 2))
        return float(self.complexity(one_parameter, n_rows))

    def cost(self, n: np.ndarray, n_rows: float) -> np.ndarray:
        """The cost of a family with at most one attribute parent, out of a table with that many rows."""
        return self.complexity(n, n_rows) - CRITERIA[self.criterion].fit(n)

    def gain(self, n: np.ndarray, n_rows: float, parents: tuple[int, ...] | None = None) -> np.ndarray:
        """The family's cost without its attribute parents, minus its cost with them, on the same rows."""
        extra = self.complexity(n, n_rows, parents) - self.complexity(n.sum(1, keepdims=True), n_rows)
        return conditional_information(n) - extra
