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

from banlearn.data.sources import Chunks, Source
from banlearn.data.table import Chunk, Table, Target, as_chunk, as_table
from banlearn.errors import BanlearnError
from banlearn.estimators.distributed import Partitions, is_dask, lazily
from banlearn.estimators.options import costs_of, prior_of
from banlearn.model.fitted import Model
from banlearn.model.inference import joint_log_likelihood, log_posterior
from banlearn.threads import thread_count


class BaseBAN(ClassifierMixin, BaseEstimator, ABC):
    class_prior: Any
    costs: Any
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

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
            return self._fit_source(Partitions.of(X, y, sample_weight))
        return self._fit_source(Chunks.of(training_chunk(X, y, sample_weight, self.n_jobs)))

    @abstractmethod
    def _fit_source(self, source: Source) -> Self: ...

    def _knowledge(self, target: Target) -> Callable[[Model], Model]:
        """Check the prior and costs now, before the long work, and return the step that gives them to a model."""
        prior, costs = prior_of(self.class_prior, target), costs_of(self.costs, target)

        def inform(model: Model) -> Model:
            network = model.network if prior is None else replace(model.network, prior=prior)
            return replace(model, network=network, costs=costs)

        return inform

    def _adopt(self, model: Model) -> Self:
        """The only place where fitted attributes change, so that a failed fit changes none."""
        schema = model.schema
        self._model = model
        self.structure_ = model.structure
        self.classes_ = schema.target.classes
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.columns, object)
        return self

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _aligned(self, table: Table) -> Table:
        """The table under the training columns' names, if it has those columns."""
        columns = self._fitted().schema.columns
        if tuple(table.columns) != columns or table.named != self._model.schema.named:
            if not table.named and set(table.columns) == set(columns) and tuple(table.columns) != columns:
                raise BanlearnError("The columns of X are in another order than they were in fit.")
            stand_in = pd.DataFrame(columns=list(table.columns) if table.named else range(len(table.columns)))
            try:
                validate_data(self, stand_in, reset=False, skip_check_array=True)
            except ValueError as error:
                raise BanlearnError(str(error)) from None
        return replace(table, columns=dict(zip(columns, table.columns.values(), strict=True)))

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        if is_dask(X):
            raise BanlearnError("Only the predict methods take a Dask collection. Pass X.compute() or X.head().")
        return self._aligned(as_table(X, self.n_jobs))

    def _log_posterior(self, codes: list[np.ndarray], n_rows: int) -> np.ndarray:
        threads = thread_count(self.n_jobs, n_rows * len(codes))
        return log_posterior(joint_log_likelihood(self._model.network, codes, n_rows, threads))

    def _lazily(self, method: Callable[..., np.ndarray], X: Any, per_class: bool) -> Any:
        check_is_fitted(self)
        snapshot = copy(self)  # a later fit must not change predictions that are still pending
        snapshot.__dict__.pop("_so_far", None)
        return lazily(partial(method, snapshot), X, self.classes_, per_class)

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
        table = self._table(X)
        return self._log_posterior(self._model.schema.encode(table), table.n_rows)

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
