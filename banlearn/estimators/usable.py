"""Asking, watching, saving and exporting a fitted network, as both estimators do it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from banlearn import atomic
from banlearn.atomic import AnyPath
from banlearn.data.cells import as_cells
from banlearn.errors import BanlearnError
from banlearn.estimators.readable import ReadableBAN
from banlearn.export.formats import export
from banlearn.export.model_file import write_model
from banlearn.export.sql.query import to_sql
from banlearn.model import questions
from banlearn.report.drift import drift


class UsableBAN(ReadableBAN):
    def query(self, findings: Mapping[str, Any] | pd.Series) -> pd.Series:
        """Return each class's probability, given any findings about one case.

        Parameters
        ----------
        findings : dict or Series
            Raw values by column. What isn't given is summed out; None is a gap, as it is for `predict_proba`.

        Returns
        -------
        Series
            Indexed by class.
        """
        return questions.query(self._fitted(), findings)

    def next_test(self, findings: Mapping[str, Any] | pd.Series, costs: Any = None) -> pd.DataFrame:
        """Rank the attributes that aren't known by how much each is expected to tell about the class.

        Parameters
        ----------
        findings : dict or Series
            As in `query`.
        costs : dict, optional
            What it costs to find out each attribute; 1 for those that it leaves out.

        Returns
        -------
        DataFrame
            Indexed by attribute, best first. "information" is I(class; attribute | findings), in nats. With costs,
            the order is by "information_per_cost".
        """
        return questions.next_test(self._fitted(), findings, costs)

    def drift(self, X: Any) -> pd.DataFrame:
        """Compare new rows with the training rows, column by column.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)

        Returns
        -------
        DataFrame
            Indexed by attribute: "psi" (population stability index) over the model's levels, and the shares of "gaps",
            "training_gaps" and "unseen" values. A PSI under 0.1 is usually read as stable, and over 0.25 as a shift.
        """
        return drift(self._fitted(), [self._table(X)])

    def report(self, path: AnyPath, X: Any = None, y: Any = None, positive: Any = None) -> None:
        """Write one HTML page about the model, with a calculator. It works offline and holds no rows.

        Parameters
        ----------
        path : str or path
        X, y : optional
            Rows that the model wasn't fitted on, and their labels, for the metrics and calibration.
        positive : label, optional
            The class that effects and thresholds are about. By default, the second of two.
        """
        # Jinja and scikit-learn's calibration are slow to import, and nothing else here needs them.
        from banlearn.report.holdout import judge
        from banlearn.report.page import page

        model = self._fitted()
        if (X is None) != (y is None):
            raise BanlearnError("The report's metrics need both X and y.")
        evaluation = None
        if X is not None:
            labels = as_cells(pd.Series(np.ravel(np.asarray(y, object))), model.schema.target.name)
            evaluation = judge(model, self.predict_proba(X), labels, model.positive_class(positive))
        atomic.write(path, page(model, evaluation, positive))

    def to_sql(self, table: str, dialect: str = "duckdb", keep: Sequence[str] = ()) -> str:
        """Return one SELECT that predicts from the raw columns, with gaps summed out exactly. Needs the `sql` extra.

        Parameters
        ----------
        table : str
            The table or view to read, such as "applicants" or "risk.applicants".
        dialect : str, default="duckdb"
            "duckdb", "postgres" and "sqlite" are tested. sqlglot's other dialects are untested.
        keep : list of str, default=()
            Columns to copy to the result, such as an id.

        Returns
        -------
        str
            Its columns are those in `keep`, "prediction", and "P(label)" for each class.
        """
        return to_sql(self._fitted(), table, dialect, keep)

    def export(self, path: AnyPath) -> dict[str, Any] | None:
        """Write the network for another tool.

        Parameters
        ----------
        path : str or path
            The suffix picks the format. Graphs: .dot .graphml .gexf .gml .json .mmd. Networks with their tables:
            .bif .xmlbif .net .xdsl. Pictures: .svg .png. For scoring: .onnx, and .sql, which is
            ``to_sql("data")``.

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
