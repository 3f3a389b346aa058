"""The one fitted object: what a learner returns, the model file holds, and both faces use."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.cells import plain
from banlearn.data.schema import Schema, UnseenValues
from banlearn.data.table import Table
from banlearn.data.target import BINARY
from banlearn.errors import BanlearnError
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.model.explanation import Decision, Term, log_odds_terms
from banlearn.model.inference import Codes, log_posterior
from banlearn.model.network import Network
from banlearn.model.records import Spelling, TrainingCounts, Tuning
from banlearn.model.structure import Structure
from banlearn.model.subtypes import Subtypes, subtype_shares
from banlearn.search.constraints import Constraints
from banlearn.search.posterior import arc_posteriors
from banlearn.threads import thread_count


@dataclass(frozen=True)
class Model:
    structure: Structure
    network: Network  # the plain BAN, which any subtypes tilt
    subtypes: Subtypes | None
    counts: TrainingCounts | None  # None in a model from format 1
    constraints: Constraints
    pair_gains: np.ndarray | None  # of every possible arc; None above the limit for arc probabilities
    costs: np.ndarray | None  # costs[true, predicted]
    tuning: Tuning | None
    spelling: Spelling
    parameters: dict[str, Any]  # the learner's, as JSON data
    positive: int | None = None  # the class that `banlearn fit --positive` named

    @property
    def schema(self) -> Schema:
        return self.structure.schema

    @property
    def classes(self) -> np.ndarray:
        return self.schema.target.classes

    @property
    def forest_network(self) -> Network:
        """For the back ends that don't yet translate the plan."""
        return self.network

    @property
    def forest_subtypes(self) -> Subtypes | None:
        return self.subtypes

    @cached_property
    def components(self) -> Network:
        """The whole network, with each pair of a class and a subtype as a class."""
        return self.network if self.subtypes is None else self.subtypes.network(self.network)

    @property
    def for_complete_rows(self) -> Network:
        """The smallest network that gives their exact answers."""
        return self.network if self.subtypes is None or self.subtypes.only_for_gaps else self.components

    @property
    def probability_names(self) -> list[str]:
        """Of the columns in a table of predictions."""
        return [f"P({label})" for label in self.classes]

    @property
    def class_prior(self) -> np.ndarray:
        return self.components.prior.reshape(len(self.classes), -1).sum(1)

    @cached_property
    def class_index(self) -> pd.Index:
        return pd.Index(self.classes, name=self.schema.target.name)

    def positive_class(self, label: Any = None) -> int | None:
        """The class that odds and thresholds are about: that one, the model's own, or else the second of two."""
        return self.positive if label is None and self.positive is not None else self.schema.target.positive(label)

    def _by_network(self, codes: Codes, n_rows: int) -> Iterator[tuple[Network, np.ndarray | slice]]:
        """The rows, by the smallest network that gives their exact answers."""
        if self.for_complete_rows is self.components:
            yield self.components, slice(None)
            return
        has_gap = np.zeros(n_rows, bool)
        for column in codes:
            has_gap |= column < 0
        yield self.network, np.flatnonzero(~has_gap)
        yield self.components, np.flatnonzero(has_gap)

    # Predicting

    def log_probabilities(
        self, table: Table, n_jobs: int | None = None, unseen: UnseenValues | None = None
    ) -> np.ndarray:
        """ln P(class | row), as [n, c]."""
        return self._log_posterior(self.schema.encode(table, unseen), table.n_rows, n_jobs)

    def _log_posterior(self, codes: Codes, n_rows: int, n_jobs: int | None = None) -> np.ndarray:
        threads = thread_count(n_jobs, n_rows * len(codes))
        logs = np.empty((n_rows, len(self.classes)))
        for network, rows in self._by_network(codes, n_rows):
            chosen = [column[rows] for column in codes]
            logs[rows] = log_posterior(network, chosen, len(logs[rows]), len(self.classes), threads)
        return logs

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's label."""
        return self.classes[best_classes(probabilities, self.costs)]

    # Explaining

    def explain(self, table: Table, classes: Sequence[Any] | None = None) -> pd.DataFrame:
        """Each row's log-odds of one class against another, as a term for the prior and one per attribute."""
        terms = self.terms(self.schema.encode(table), table.n_rows, classes)
        return pd.DataFrame(terms, columns=["(prior)", *self.schema.names])

    def explain_row(self, table: Table, row: int, classes: Sequence[Any] | None = None) -> Decision:
        check_row(row, table.n_rows)
        table = table.take(np.array([row]))
        codes = self.schema.encode(table)
        probabilities = np.exp(self._log_posterior(codes, 1))
        pairs = self._class_pairs(probabilities, classes)
        prior, *nats = self._terms(codes, pairs)[0].tolist()
        first, second = pairs[0]
        return Decision(
            first=str(self.classes[first]),
            second=str(self.classes[second]),
            probabilities=(float(probabilities[0, first]), float(probabilities[0, second])),
            prediction=str(self.decide(probabilities)[0]),
            prior=prior,
            terms=[
                Term(each.name, table.columns[each.name].text(0), nats[i], _range_of(each, codes[i][0]))
                for i, each in enumerate(self.schema.attributes)
            ],
        )

    def terms(self, codes: Codes, n_rows: int, classes: Sequence[Any] | None) -> np.ndarray:
        return self._terms(codes, self._class_pairs(self._log_posterior(codes, n_rows), classes))

    def _terms(self, codes: Codes, pairs: np.ndarray) -> np.ndarray:
        terms = np.empty((len(pairs), 1 + len(codes)))
        for network, rows in self._by_network(codes, len(pairs)):
            terms[rows] = log_odds_terms(network, [column[rows] for column in codes], pairs[rows], len(self.classes))
        return terms

    def _class_pairs(self, ranking: np.ndarray, classes: Sequence[Any] | None) -> np.ndarray:
        """For each row, the two given classes, or its two that rank highest. A second of None is the best other."""
        if len(self.classes) < BINARY:
            raise BanlearnError("The model has one class, so there are no odds to explain.")
        if classes is None:
            return np.argsort(-ranking, kind="stable")[:, :BINARY]
        if np.shape(classes) != (BINARY,):
            raise BanlearnError(f"`classes=` must be a pair of labels; got {classes!r}.")
        if classes[1] is None:
            first = self.schema.target.position(classes[0], "classes")
            return np.column_stack([np.full(len(ranking), first), best_others(ranking, first)])
        return np.tile([self.schema.target.position(label, "classes") for label in classes], (len(ranking), 1))

    # Describing

    def probability_table(self, name: str) -> pd.DataFrame:
        """P(attribute | class, subtype, parent), P(subtype | class), or the class prior."""
        network = self.components
        given = [self.class_index]
        if name == self.schema.target.name:
            return pd.DataFrame([self.class_prior], ["prior"], given[0])
        if self.subtypes is not None:
            given.append(pd.RangeIndex(1, len(self.subtypes) + 1, name=self.structure.subtype_name))
            if name == self.structure.subtype_name:
                return pd.DataFrame(subtype_shares(network, len(self.classes)), *given)
        i = self.schema.index(name)
        if (parent := network.forest.parents[i]) is not None:
            given.append(self.levels(parent))
        rows = given[0] if len(given) == 1 else pd.MultiIndex.from_product(given)
        return pd.DataFrame(network.tables[i].reshape(len(rows), -1), rows, self.levels(i), copy=True)

    def levels(self, i: int) -> pd.Index:
        attribute = self.schema.attributes[i]
        return pd.Index(attribute.levels, name=attribute.name)

    def arc_probabilities(self) -> pd.DataFrame:
        """The posterior probability that each pair of attributes is linked, in either direction."""
        names = self.schema.names
        if self.pair_gains is None:
            raise BanlearnError(
                f"The model has {len(names):,} attributes, and arc probabilities stop at "
                f"{MAX_POSTERIOR_ATTRIBUTES:,}. Fit on fewer columns."
            )
        directed = arc_posteriors(self.constraints.payoffs(self.pair_gains))
        return pd.DataFrame(np.minimum(directed + directed.T, 1), names, names)

    def describe(self) -> dict[str, Any]:
        """What the summary says, as JSON data."""
        schema, structure = self.schema, self.structure
        names = schema.names
        arcs = [
            {
                "parent": names[parent],
                "child": names[child],
                "gain": structure.gains[child],
                "information": structure.arc_information[child],
            }
            for parent, child in structure.forest.arcs
        ]
        attributes = [
            {"name": attribute.name, "read_as": attribute.describe(), "states": attribute.levels, "information": nats}
            for attribute, nats in zip(schema.attributes, structure.class_information, strict=True)
        ]
        return {
            "target": schema.target.name,
            "classes": [plain(label) for label in self.classes],
            "rows": plain(structure.n_rows),
            "criterion": structure.criterion,
            "cost": structure.cost,
            "mdl": structure.mdl,
            "naive_bayes_mdl": structure.naive_bayes_mdl,
            "log_likelihood": structure.log_likelihood,
            "n_parameters": structure.n_parameters,
            "arcs": arcs,
            "attributes": attributes,
            "left_out": schema.identifiers,
            "tuning": self.tuning and asdict(self.tuning),
        }


def _range_of(attribute: Attribute, level: int) -> str | None:
    if not isinstance(attribute, Bins) or not attribute.cuts or level not in range(attribute.n_ordered):
        return None
    return attribute.rounded_levels[level]


def best_classes(probabilities: np.ndarray, costs: np.ndarray | None) -> np.ndarray:
    """Each row's most probable class or, given costs, the one with the least expected cost."""
    return probabilities.argmax(1) if costs is None else (probabilities @ costs).argmin(1)


def best_others(ranking: np.ndarray, excluded: int) -> np.ndarray:
    """Each row's highest-ranking class but that one."""
    return np.where(np.arange(ranking.shape[1]) == excluded, -np.inf, ranking).argmax(1)


def check_row(row: int, n_rows: int) -> None:
    if not -n_rows <= row < n_rows:
        raise BanlearnError(f"`row=` is {row}, but the table has {n_rows:,} rows, counted from 0.")
