"""Fitting and predicting, as both estimators do it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from banlearn.counting.partitions import Partitions, is_dask
from banlearn.data.chunk import Chunk, as_chunk
from banlearn.data.sources import Chunks, Source
from banlearn.data.table import Table, as_table
from banlearn.errors import BanlearnError
from banlearn.estimators.lazy import lazily
from banlearn.estimators.tables import spelling_of
from banlearn.model.model import Model
from banlearn.model.records import Spelling
from banlearn.report.summary import ShownStructure


class BaseBAN(ClassifierMixin, BaseEstimator, ABC):
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Return a fitted estimator with the model's parameters, but for `n_jobs`, a choice for another machine.

        Parameters
        ----------
        model : Model
            As `model_` holds it.

        Returns
        -------
        estimator
        """
        parameters = {name: value for name, value in model.parameters.items() if name != "n_jobs"}
        if parameters.get("penalty") == "inf":  # JSON has neither infinity nor tuples
            parameters["penalty"] = float("inf")
        for key in ("required_arcs", "forbidden_arcs"):
            if isinstance(arcs := parameters.get(key), list):
                parameters[key] = [tuple(arc) if isinstance(arc, list) else arc for arc in arcs] or ()
        estimator = cls().set_params(**parameters)
        return cls._adopt(estimator, model)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the network. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            pandas, polars, numpy or lists, with text, numbers, dates and gaps. `BANClassifier` also takes Dask.
        y : array-like of shape (n_rows,)
            The labels. The class node takes its name.
        sample_weight : array-like of shape (n_rows,), optional
            Whole weights count as repeated rows. Any others are scaled to a mean of 1.

        Returns
        -------
        self
        """
        if is_dask(X) or is_dask(y):
            return self._fit(Partitions.of(X, y, sample_weight))
        return self._fit(Chunks.of(training_chunk(X, y, sample_weight, self.n_jobs)), spelling_of(X))

    @abstractmethod
    def _fit(self, source: Source, spelling: Spelling | None = None) -> Self: ...

    def _adopt(self, model: Model) -> Self:
        """The only place where fitted attributes change, so that a failed fit changes none."""
        self.model_ = model
        self.structure_ = ShownStructure.of(model.structure)
        self.classes_ = model.classes
        self.n_features_in_ = len(model.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.schema.named:
            self.feature_names_in_ = np.array(model.schema.columns, object)
        return self

    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            check_is_fitted(self)
        return self.model_

    def _aligned(self, table: Table) -> Table:
        """The table under the training columns' names, if it has those columns."""
        schema = self._fitted().schema
        given = tuple(table.columns)
        if given != schema.columns and set(given) == set(schema.columns) and not table.named:
            raise BanlearnError("The columns of X are in another order than they were in fit.")
        if given != schema.columns or table.named != schema.named:
            stand_in = pd.DataFrame(columns=list(given) if table.named else range(len(given)))
            try:
                validate_data(self, stand_in, reset=False, skip_check_array=True)
            except ValueError as error:
                raise BanlearnError(str(error)) from None
        return replace(table, columns=dict(zip(schema.columns, table.columns.values(), strict=True)))

    def _table(self, X: Any) -> Table:
        self._fitted()
        if is_dask(X):
            raise BanlearnError("Only the predict methods take a Dask collection. Pass X.compute() or X.head().")
        return self._aligned(as_table(X, self.n_jobs))

    def _lazily(self, method: Callable[..., np.ndarray], X: Any, per_class: bool) -> Any:
        classes = self._fitted().classes
        snapshot = copy(self)  # a later fit must not change predictions that are still pending
        snapshot.__dict__.pop("_memory", None)
        return lazily(partial(method, snapshot), X, classes, per_class)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the natural logarithm of `predict_proba`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        if is_dask(X):
            return self._lazily(BaseBAN.predict_log_proba, X, per_class=True)
        return self._fitted().log_probabilities(self._table(X), self.n_jobs)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability. Gaps and unseen values are summed out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            With the training columns, in their order. A Dask collection gives a lazy result.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        if is_dask(X):
            return self._lazily(BaseBAN.predict_proba, X, per_class=True)
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable labels or, with `costs`, those of least expected cost.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        if is_dask(X):
            return self._lazily(BaseBAN.predict, X, per_class=False)
        return self._fitted().decide(self.predict_proba(X))


def training_chunk(X: Any, y: Any, sample_weight: Any, n_jobs: int | None) -> Chunk:
    if y is None:
        raise BanlearnError("Fitting requires y to be passed, but the target y is None.")
    if len(getattr(y, "columns", ())) == 1:
        y = y[y.columns[0]]
    elif not isinstance(y, pd.Series) and np.asarray(y, object if isinstance(y, list) else None).shape[1:] == (1,):
        y = column_or_1d(y, warn=True)
    return as_chunk(X, y, sample_weight, n_jobs)
