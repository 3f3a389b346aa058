"""What the two learners share: their common parameters, and putting a Model together."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from banlearn.counting.counts import Counts
from banlearn.data.attributes import Bins, Categories
from banlearn.data.cells import plain
from banlearn.data.options import ColumnOptions, column_names
from banlearn.data.schema import Schema
from banlearn.data.sources import Source
from banlearn.data.survey import Survey
from banlearn.errors import BanlearnError
from banlearn.inference.factors import CLASS, SUBTYPE, Factor, log, log_sum
from banlearn.inference.network import Network
from banlearn.learning.knowledge import Knowledge, class_weights_of, constraints_of, costs_of, prior_of, without_pandas
from banlearn.learning.leaks import warn_of_leaks
from banlearn.learning.parameters import Parameters
from banlearn.learning.selection import select
from banlearn.model.model import Model
from banlearn.model.records import Spelling, TrainingCounts, Tuning
from banlearn.model.structure import Structure
from banlearn.search.constraints import Constraints


@dataclass(kw_only=True, eq=False)
class Learner(Parameters, ABC):
    """An estimator's parameters, and the spelling of the training file."""

    spelling: Spelling | None = None

    @abstractmethod
    def learn(self, source: Source) -> Model: ...

    @classmethod
    def parameter_names(cls) -> list[str]:
        return sorted(field.name for field in fields(cls) if field.name != "spelling")

    def seed(self) -> int:
        """No `random_state` means seed 0, so that fits repeat."""
        state = self.random_state
        if state is None:
            return 0
        if isinstance(state, Integral) and int(state) >= 0:
            return int(state)
        if isinstance(state, np.random.RandomState):
            return int(state.randint(2**31))
        raise BanlearnError(f"`random_state=` must be a whole number from 0 up, or a RandomState; got {state!r}.")

    def column_options(self, **changes: Any) -> ColumnOptions:
        shared = ("missing", "bins", "special", "categorical", "numeric", "max_levels", "n_jobs")
        return ColumnOptions(**{name: getattr(self, name) for name in shared} | changes, seed=self.seed())

    def knowledge(self, schema: Schema) -> Knowledge:
        """Check the options that name columns or classes. Call this before the long work."""
        return Knowledge(
            self.constraints(schema),
            prior_of(self.class_prior, schema.target),
            class_weights_of(self.class_weight, schema.target),
            costs_of(self.costs, schema.target),
        )

    def constraints(self, schema: Schema) -> Constraints:
        constraints = constraints_of(self, schema)
        constraints.check(schema.names)
        return constraints

    def selected(
        self, source: Source, survey: Survey, schema: Schema, options: ColumnOptions, needed: Iterable[str] = ()
    ) -> Schema:
        """With the attributes that `max_attributes` keeps. They include those needed, and the required arcs' ends."""
        if self.max_attributes is None:
            return schema
        ends = {i for arc in self.knowledge(schema).constraints.required for i in arc}
        kept = sorted(ends.union(map(schema.index, needed)))
        return select(source, survey, schema, options, self.max_attributes, kept)

    def reading_as(self, schema: Schema) -> Self:
        """The learner for a part of the schema's rows, which takes none of its attributes for an identifier."""
        categorical = column_names(self.categorical, schema.columns, "categorical")
        numeric = column_names(self.numeric, schema.columns, "numeric")
        categorical |= {each.name for each in schema.attributes if isinstance(each, Categories) and each.kind == "text"}
        numeric |= {each.name for each in schema.attributes if isinstance(each, Bins)}
        return replace(self, categorical=sorted(categorical), numeric=sorted(numeric))

    def assemble(
        self,
        structure: Structure,
        network: Network,
        counts: Counts,
        knowledge: Knowledge,
        pair_gains: np.ndarray | None,
        tuning: Tuning | None = None,
    ) -> Model:
        training_counts = TrainingCounts(counts.classes, [counts.single(i) for i in range(len(counts.n_levels))])
        warn_of_leaks(structure.schema, training_counts)
        if knowledge.prior is not None:
            network = _with_prior(network, knowledge.prior)
        if knowledge.class_weights is not None:
            network = _with_prior(network, _weighted_prior(network, knowledge.class_weights, counts.classes))
        return Model(
            structure=replace(structure, tiers=knowledge.constraints.tiers),
            network=network,
            counts=training_counts,
            constraints=knowledge.constraints,
            pair_gains=pair_gains,
            costs=knowledge.costs,
            tuning=tuning,
            spelling=self.spelling or Spelling(),
            parameters={name: _as_json(getattr(self, name)) for name in self.parameter_names()},
        )


def _with_prior(network: Network, prior: np.ndarray) -> Network:
    """Changed so that P(class) is the user's prior, once any subtypes have tilted it."""
    logs = network.prior.logs - log_sum(network.log_prior, SUBTYPE) + log(prior)[:, None]
    return replace(network, prior=Factor((), logs - log_sum(logs, CLASS)))


def _weighted_prior(network: Network, weights: np.ndarray | str, class_rows: np.ndarray) -> np.ndarray:
    """Weighing a class changes how common it is, and not what its rows are like, so it changes only the prior."""
    if isinstance(weights, str):
        return (class_rows > 0).astype(float)
    return np.exp(log_sum(network.log_prior, SUBTYPE))[:, 0] * (weights / weights.max())


def _as_json(value: Any) -> Any:
    """A parameter's value as JSON data that means the same. Labels become text, which matches them."""
    value = without_pandas(value)
    if isinstance(value, Mapping):
        return {str(plain(key)): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | range | np.ndarray | pd.Index):
        return [_as_json(item) for item in value]
    if value is None or isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else str(value)
    return plain(value)
