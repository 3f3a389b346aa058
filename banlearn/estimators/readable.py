"""Reading and drawing a fitted network, as both estimators do it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from banlearn.estimators.base import BaseBAN
from banlearn.report.effects import EffectTables, scorecard
from banlearn.report.pictures import canvas, decision, effect, network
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
            An attribute, the class node, or the hidden node.

        Returns
        -------
        DataFrame
            A column per level, and a row per class, subtype if there are any, and level of the parent. Each sums to 1.
        """
        return self._fitted().probability_table(str(name))

    def explain(self, X: Any, classes: Sequence[Any] | None = None) -> pd.DataFrame:
        """Split each row's log-odds into a term for the prior and one per attribute.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
        classes : (label, label), optional
            Explain the first against the second or, if that is None, against each row's most probable other class.
            By default, each row's most probable class against its runner-up.

        Returns
        -------
        DataFrame
            In nats, with the column "(prior)" first. A row sums to its log-odds, and a missing value contributes 0.
        """
        terms = self._fitted().explain(self._table(X), classes)
        return terms.set_axis(X.index) if isinstance(X, pd.DataFrame) else terms

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the effects: the root mean square of its own, with half of its interactions'."""
        return EffectTables(self._fitted()).importances().to_numpy(copy=True)

    def effect(self, name: str, by: str | None = None, positive: Any = None) -> pd.DataFrame:
        """Return what each level of an attribute adds to a complete row's score, beside the training rows' rates.

        Parameters
        ----------
        name : str
        by : str, optional
            An attribute that shares an arc with it. The result is then their interaction, by pair of levels.
        positive : label, optional
            Of two classes, the one whose log-odds the effect is on. By default the second.

        Returns
        -------
        DataFrame
            A row per level: "rows", "rate(label)" for each class, "effect", and "interaction(other)", the typical size
            of what each arc adds to it. With more than two classes, there is an "effect(label)" for each.
        """
        tables = EffectTables(self._fitted(), positive)
        return tables.effect(str(name)) if by is None else tables.interaction(str(name), str(by))

    def plot_effect(self, name: str, positive: Any = None) -> "Figure":
        """Draw `effect` and, with two classes, the attribute's strongest interactions. Needs the `plot` extra.

        Parameters
        ----------
        name : str
        positive : label, optional
            As in `effect`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return effect.draw(EffectTables(self._fitted(), positive), str(name), canvas.new_figure(managed=True))

    def scorecard(self, points: float = 600, odds: float = 50, pdo: float = 20, good: Any = None) -> pd.DataFrame:
        """Return points that add up to a complete row's score, points + pdo * log2(the row's odds / odds).

        Parameters
        ----------
        points, odds : float, default=600 and 50
            A row whose odds of the good class are `odds` scores `points`.
        pdo : float, default=20
            The points that double the odds.
        good : label, optional
            The class that a high score stands for. By default the commoner of the two.

        Returns
        -------
        DataFrame
            With "attribute", "level", "parent", "parent_level" and "points". A row scores the first line, "(base)",
            and every line that it matches. The lines with a parent are an arc's interaction.

        Raises
        ------
        BanlearnError
            If subtypes hold patterns, which no points can. Fit with ``subtypes=1``.
        """
        return scorecard(self._fitted(), points, odds, pdo, good)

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
