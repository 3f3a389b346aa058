"""The one fitted object: what a learner returns, the model file holds, and both faces use."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.baseline import Baseline
from banlearn.data.schema import InputNotices, Schema
from banlearn.data.table import Table
from banlearn.errors import BanlearnError
from banlearn.inference.engine import Messages
from banlearn.inference.evidence import ALL_ROWS, Evidence, Selection
from banlearn.inference.factors import CLASS, SUBTYPE, log_sum
from banlearn.inference.network import Network
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.model.calibration import Calibration
from banlearn.model.deciding import best_classes
from banlearn.model.records import Spelling, TrainingCounts, Tuning
from banlearn.model.structure import Structure
from banlearn.search.constraints import Constraints
from banlearn.search.posterior import arc_posteriors
from banlearn.threads import thread_count, thread_map

RunFunction = Callable[[Network, Evidence, Selection], np.ndarray]


@dataclass(frozen=True, eq=False)
class Model:
    structure: Structure
    network: Network
    counts: TrainingCounts | None  # A model from format 1 has none.
    constraints: Constraints
    pair_gains: np.ndarray | None  # The gain of every possible arc, where arc probabilities can be had.
    costs: np.ndarray | None  # costs[true, predicted]
    tuning: Tuning | None
    spelling: Spelling
    parameters: dict[str, Any]  # The learner's, as JSON data.
    positive: int | None = None  # The class that `banlearn fit --positive` named.
    calibration: Calibration = field(default_factory=Calibration)
    baseline: Baseline | None = None  # What the training rows looked like. Formats 1 and 2 have none.

    @cached_property
    def schema(self) -> Schema:
        """The structure's, which also takes the training file's markers for gaps."""
        return self.structure.schema.with_markers(self.spelling.na)

    @property
    def classes(self) -> np.ndarray:
        return self.schema.target.classes

    @property
    def probability_names(self) -> list[str]:
        """Of the columns in a table of predictions."""
        return [f"P({label})" for label in self.classes]

    @cached_property
    def class_index(self) -> pd.Index:
        return pd.Index(self.classes, name=self.schema.target.name)

    @cached_property
    def log_class_prior(self) -> np.ndarray:
        return log_sum(self.network.log_prior, SUBTYPE)[:, 0]

    @property
    def class_prior(self) -> np.ndarray:
        return np.exp(self.log_class_prior)

    def positive_class(self, label: Any = None) -> int | None:
        """The class that odds and thresholds are about: that one, the model's own, or else the second of two."""
        return self.positive if label is None and self.positive is not None else self.schema.target.positive(label)

    def levels(self, i: int) -> pd.Index:
        if i not in self._level_indexes:
            self._level_indexes[i] = pd.Index(self.schema.attributes[i].levels, name=self.schema.attributes[i].name)
        return self._level_indexes[i].view()

    @cached_property
    def _level_indexes(self) -> dict[int, pd.Index]:
        """Making an index takes longer than answering a query."""
        return {}

    def evidence(self, table: Table, notices: InputNotices | None = None) -> Evidence:
        """The table's codes. What is unseen or odd in it gets a warning, or is added to `notices`."""
        gathered = notices or InputNotices()
        codes = self.schema.encode(table, gathered)
        if self.baseline is not None:
            gathered.oddities.add(self.schema.attributes, self.baseline, table, codes)
        if notices is None:
            gathered.warn()
        return Evidence(codes, table.n_rows)

    def log_probabilities(
        self, table: Table, n_jobs: int | None = None, notices: InputNotices | None = None
    ) -> np.ndarray:
        """ln P(class | row), as [n, c]."""
        return self.log_posterior(self.evidence(table, notices), n_jobs)

    def log_posterior(self, evidence: Evidence, n_jobs: int | None = None) -> np.ndarray:
        def of_run(network: Network, run: Evidence, _rows: Selection) -> np.ndarray:
            joint = Messages(network, run, keep=False).joint
            scores = self.class_scores(joint, self.calibration.divisors(run))
            return (scores - log_sum(scores, CLASS)).T

        return self.in_runs(of_run, evidence, len(self.classes), n_jobs)

    def class_scores(self, joint: np.ndarray, divisors: np.ndarray | float) -> np.ndarray:
        """scores[c, n], which are ln P(c | row) but for a constant, from the engine's joint[c, h, n]."""
        scores = log_sum(joint, SUBTYPE)[:, 0]
        if not self.calibration.overlap:
            return scores
        log_prior = self.log_class_prior[:, None]
        return log_prior + (scores - log_prior) / divisors

    def in_runs(
        self, function: RunFunction, evidence: Evidence, width: int, n_jobs: int | None = None, keeping: bool = False
    ) -> np.ndarray:
        """results[n, width], from runs of rows. Each goes with the smallest network that is exact about its classes."""
        parts: list[tuple[Network, Selection]] = [(self.network, ALL_ROWS)]
        if self.network.for_complete_rows is not self.network:
            has_gap = evidence.has_gap
            parts = [
                (self.network.for_complete_rows, np.flatnonzero(~has_gap)),
                (self.network, np.flatnonzero(has_gap)),
            ]
        runs = (
            (network, run, places if isinstance(rows, slice) else rows[places])
            for network, rows in parts
            for places, run in evidence.take(rows).runs(network, keeping)
        )
        results = np.empty((evidence.n_rows, width))
        threads = thread_count(n_jobs, evidence.n_rows * len(evidence.codes))
        for rows, result in thread_map(lambda run: (run[-1], function(*run)), runs, threads, ahead=2):
            results[rows] = result
        return results

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's label."""
        return self.classes[best_classes(probabilities, self.costs)]

    def probability_table(self, name: str) -> pd.DataFrame:
        """P(attribute | class, subtype, parents), P(subtype | class), or the class prior."""
        if name == self.schema.target.name:
            return pd.DataFrame([self.class_prior], ["prior"], self.class_index)
        given = [self.class_index]
        if (n_subtypes := self.structure.n_subtypes) > 1:
            given.append(pd.RangeIndex(1, n_subtypes + 1, name=self.structure.subtype_name))
            if name == self.structure.subtype_name:
                return pd.DataFrame(np.exp(self.network.log_prior - self.log_class_prior[:, None]), *given)
        i = self.schema.index(name)
        given += map(self.levels, self.network.dag.parents[i])
        rows = given[0] if len(given) == 1 else pd.MultiIndex.from_product(given)
        return pd.DataFrame(self.probabilities[i].reshape(len(rows), -1), rows, self.levels(i), copy=True)

    @cached_property
    def probabilities(self) -> list[np.ndarray]:
        """Each attribute's P(own level | c, h, its parents' levels), as [c, h, each parent's level, own level]."""
        network = self.network.normalised() if self.network.tilts else self.network
        return [np.broadcast_to(np.exp(each.logs), (*network.components, *each.n_levels)) for each in network.tables]

    def arc_probabilities(self) -> pd.DataFrame:
        """The posterior probability that each pair of attributes is linked, in either direction."""
        names = self.schema.names
        if len(names) > MAX_POSTERIOR_ATTRIBUTES:
            raise BanlearnError(
                f"The model has {len(names):,} attributes, and arc probabilities stop at "
                f"{MAX_POSTERIOR_ATTRIBUTES:,}. Lower `max_attributes=`."
            )
        if self.pair_gains is None:
            raise BanlearnError(
                "Arc probabilities are a sum over the structures of one parent, so they can't be had with "
                "`max_parents=` above 1, or with `structure=`. Use bootstrap(X, y).arc_frequencies."
            )
        directed = arc_posteriors(self.constraints.payoffs(self.pair_gains))
        return pd.DataFrame(np.minimum(directed + directed.T, 1), names, names)
