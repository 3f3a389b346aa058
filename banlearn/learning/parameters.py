"""The estimators' parameters and their defaults. An estimator and its learner both inherit them from here.

The estimators' docstrings say what each means. The learners check the values, since scikit-learn wants an estimator
to take any value until it is fitted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Arcs = Sequence[tuple[str, str]]


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters:
    """Those that both estimators have."""

    missing: str
    bins: str | int | Mapping[str, Any]
    special: Mapping[str, Sequence[float]] | None = None
    categorical: Sequence[str] | None = None
    numeric: Sequence[str] | None = None
    max_levels: int = 255
    max_attributes: int | str | None = None
    required_arcs: Arcs = ()
    forbidden_arcs: Arcs = ()
    allowed_arcs: Arcs | None = None
    tiers: Sequence[Sequence[str]] | None = None
    class_prior: Any = None
    class_weight: Any = None
    costs: Any = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class TextbookParameters(Parameters):
    criterion: str = field(default="mdl", kw_only=False)
    penalty: float = 1.0
    max_parents: int = 1
    structure: Arcs | None = None
    search: str = "exact"
    smoothing: str | float = "hierarchical"
    calibrate: bool = True
    missing: str = "marginalize"
    bins: str | int | Mapping[str, Any] = "mdl"
    equivalent_sample_size: float = 1.0
    mit_level: float = 0.999


@dataclass(kw_only=True, eq=False, repr=False)
class TunedParameters(Parameters):
    subtypes: str | int = "auto"
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None
    missing: str = "auto"
    bins: str | int | Mapping[str, Any] = "auto"
    verbose: bool | None = None
