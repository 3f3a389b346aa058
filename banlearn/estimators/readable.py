"""Reading, drawing and saving a fitted network, as both estimators do it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from banlearn.atomic import AnyPath
from banlearn.estimators.base import BaseBAN
from banlearn.export.formats import export
from banlearn.export.model_file import write_model
from banlearn.report.pictures import canvas, decision, network
from banlearn.report.summary import summary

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
        return self._fitted().probability_table(str(name))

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
        terms = self._fitted().explain(self._table(X), classes)
        return terms.set_axis(X.index) if isinstance(X, pd.DataFrame) else terms

    def arc_probabilities(self) -> pd.DataFrame:
        """Return the posterior probability that each pair of attributes is linked, in either direction.

        The sum is exact, over every BAN that the constraints allow, each weighted by exp(-cost).

        Returns
        -------
        DataFrame of shape (n_attributes, n_attributes)
            Symmetric, with zeros on the diagonal.
        """
        return self._fitted().arc_probabilities()

    def plot(self) -> "Figure":
        """Draw the forest under the class. Needs the `plot` extra.

        Returns
        -------
        matplotlib.figure.Figure
            Arcs are weighted by their gain, and attributes shaded by their information about the class.
        """
        return network.draw(self._fitted().structure.to_networkx(), canvas.new_figure(managed=True))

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
        return decision.draw(self._fitted().explain_row(self._table(X), row, classes), canvas.new_figure(managed=True))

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
        write_model(path, self._fitted())
