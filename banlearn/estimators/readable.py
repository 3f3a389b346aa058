"""Reading, drawing and saving a fitted network, as both estimators do it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells, plain
from banlearn.data.labels import value_label
from banlearn.data.table import Table
from banlearn.errors import BanlearnError, listing
from banlearn.estimators.base import BaseBAN
from banlearn.estimators.options import class_position, jsonable
from banlearn.files.atomic import AnyPath
from banlearn.files.export import export
from banlearn.files.model_file import write_model
from banlearn.limits import MAX_POSTERIOR_ATTRIBUTES
from banlearn.model.explanation import log_odds_terms
from banlearn.model.summary import summary
from banlearn.pictures import canvas, decision, forest
from banlearn.search.forests import NONE
from banlearn.search.posterior import arc_posteriors

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ReadableBAN(BaseBAN):
    def summary(self) -> str:
        """Return the arcs with their gains, the MDL against naive Bayes's, and how each column was read.

        Returns
        -------
        str
        """
        return summary(self._fitted())

    def probability_table(self, name: str) -> pd.DataFrame:
        """Return P(attribute | class, parent), or the class prior.

        Parameters
        ----------
        name : str
            An attribute, or the class node.

        Returns
        -------
        DataFrame
            A column per state, and a row per class, or per class and state of the parent. Each row sums to 1.
        """
        model, name = self._fitted(), str(name)
        schema, network = model.schema, model.network
        classes = pd.Index(self.classes_, name=schema.target.name)
        if name == schema.target.name:
            return pd.DataFrame([network.prior], ["prior"], classes)
        if name not in schema.names:
            raise BanlearnError(
                f"{name!r} is not in the network, which has {listing([classes.name, *schema.names], 30)}."
            )
        i = schema.names.index(name)
        rows = classes
        if network.parents[i] != NONE:
            parent = schema.attributes[network.parents[i]]
            rows = pd.MultiIndex.from_product([classes, pd.Index(parent.levels, name=parent.name)])
        states = pd.Index(schema.attributes[i].levels, name=name)
        return pd.DataFrame(network.tables[i].reshape(len(rows), -1), rows, states, copy=True)

    def explain(self, X: Any, classes: Sequence[Any] | None = None) -> pd.DataFrame:
        """Split each row's log-odds into a term for the prior and one per attribute.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
        classes : (label, label), optional
            Explain the first against the second. By default, each row's most probable class against its runner-up.

        Returns
        -------
        DataFrame
            In nats, with the column "(prior)" first. A row sums to its log-odds, and a missing value contributes 0.
        """
        terms = self._terms(self._table(X), classes)[0]
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(terms, index, ["(prior)", *self._model.schema.names])

    def _terms(self, table: Table, classes: Sequence[Any] | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's terms, the two classes that they compare, and its log-probabilities."""
        model = self._model
        if len(self.classes_) < 2:
            raise BanlearnError("The model has one class, so there are no odds to explain.")
        codes = model.schema.encode(table)
        log_posterior = self._log_posterior(codes, table.n_rows)
        if classes is None:
            pairs = np.argsort(-log_posterior, kind="stable")[:, :2]
        elif isinstance(classes, str) or len(classes) != 2:
            raise BanlearnError(f"`classes=` must be a pair of labels; got {classes!r}.")
        else:
            pair = [class_position(label, model.schema.target, "classes") for label in classes]
            pairs = np.tile(pair, (table.n_rows, 1))
        return log_odds_terms(model.network, codes, pairs[:, 0], pairs[:, 1]), pairs, log_posterior

    def _decision(self, table: Table, row: int, classes: Sequence[Any] | None) -> decision.Decision:
        check_row(row, table.n_rows)
        table = table.take(np.array([row]))
        [terms], [pair], [log_posterior] = self._terms(table, classes)
        prior, *nats = terms.tolist()
        names = self._model.schema.names
        values = [_first_value(table.columns[name]) for name in names]
        named = list(zip(names, values, nats, strict=True))
        first, second = map(str, self.classes_[pair])
        probabilities = tuple(np.exp(log_posterior[pair]).tolist())
        prediction = str(self._model.decide(np.exp([log_posterior]))[0])
        return decision.Decision(first, second, probabilities, prediction, prior, named)

    def arc_probabilities(self) -> pd.DataFrame:
        """Return the posterior probability that each pair of attributes is linked, in either direction.

        The sum is exact, over every BAN that the constraints allow, each weighted by exp(-cost).

        Returns
        -------
        DataFrame of shape (n_attributes, n_attributes)
            Symmetric, with zeros on the diagonal.
        """
        model = self._fitted()
        if model.gains is None:
            raise BanlearnError(
                f"The model has {len(model.schema.attributes):,} attributes, and arc probabilities stop at "
                f"{MAX_POSTERIOR_ATTRIBUTES:,}. Fit on fewer columns."
            )
        directed = arc_posteriors(model.constraints.weights(model.gains))
        return pd.DataFrame(np.minimum(directed + directed.T, 1), model.schema.names, model.schema.names)

    def plot(self) -> "Figure":
        """Draw the forest under the class. Needs the `plot` extra.

        Returns
        -------
        matplotlib.figure.Figure
            Arcs are weighted by their gain, and attributes shaded by their information about the class.
        """
        return forest.draw(self._fitted().structure.to_networkx(), canvas.new_figure(managed=True))

    def plot_explanation(self, X: Any, row: int = 0, classes: Sequence[Any] | None = None) -> "Figure":
        """Draw one row of `explain` as a bar chart. Needs the `plot` extra.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
        row : int, default=0
            The row's position in X.
        classes : (label, label), optional
            As in `explain`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return decision.draw(self._decision(self._table(X), row, classes), canvas.new_figure(managed=True))

    def export(self, path: AnyPath) -> dict[str, Any] | None:
        """Write the network for another tool.

        Parameters
        ----------
        path : str or path
            The suffix picks the format. Graphs: .dot .graphml .gexf .gml .json .mmd. Networks with their tables:
            .bif .xmlbif .net .xdsl. Pictures: .svg .png.

        Returns
        -------
        dict or None
            For a network, the file's names: ``{name: {"name": name in file, "states": {state: state in file}}}``.
        """
        return export(self._fitted(), path)

    def save(self, path: AnyPath) -> None:
        """Write the model as JSON, for `banlearn.load`. An old file is replaced in one step, or not at all.

        Parameters
        ----------
        path : str or path
        """
        model = self._fitted()
        parameters = {name: jsonable(value) for name, value in self.get_params().items()}
        write_model(path, model, "TunedBANClassifier" if model.tuning else "BANClassifier", parameters)


def check_row(row: int, n_rows: int) -> None:
    if not -n_rows <= row < n_rows:
        raise BanlearnError(f"`row=` is {row}, but the table has {n_rows:,} rows, counted from 0.")


def _first_value(cells: Cells) -> str | None:
    codes, values = cells.factorized
    if codes[0] < 0:
        return None
    return value_label(values[codes[0]], "date") if cells.kind == "date" else str(plain(values[codes[0]]))
