"""What both estimators do. Each method hands the fitted model to the module that is named for its job."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from banlearn import atomic
from banlearn.atomic import AnyPath
from banlearn.counting.partitions import Partitions, is_dask
from banlearn.data.cells import as_cells, plain
from banlearn.data.chunk import Chunk, as_chunk
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks, Source
from banlearn.data.table import Table
from banlearn.errors import BanlearnError
from banlearn.estimators.aligning import aligned, table_to_predict
from banlearn.estimators.lazy import accuracy, lazily
from banlearn.estimators.one_row import evidence_of_one_row
from banlearn.estimators.tables import spelling_of
from banlearn.export.formats import export
from banlearn.export.model_file import write_model
from banlearn.export.sql.query import to_sql
from banlearn.learning.bootstrap import Resampled, bootstrap
from banlearn.learning.learner import Learner
from banlearn.model import explanation, questions
from banlearn.model.model import Model
from banlearn.model.points import PointScale
from banlearn.model.reasons import reasons
from banlearn.model.records import Spelling
from banlearn.report.drift import drift
from banlearn.report.effects import EffectTables
from banlearn.report.pictures import canvas, decision, effect, network
from banlearn.report.scorecard import scorecard
from banlearn.report.summary import ShownStructure, summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ARC_PARAMETERS = ("required_arcs", "forbidden_arcs", "allowed_arcs", "structure")


class BaseBAN(ClassifierMixin, BaseEstimator, ABC):
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.sparse = True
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
        for key in ARC_PARAMETERS:
            if isinstance(arcs := parameters.get(key), list):
                parameters[key] = [tuple(arc) if isinstance(arc, list) else arc for arc in arcs] or ()
        if isinstance(weights := parameters.get("class_weight"), dict):  # Its keys are text.
            labels = {str(plain(label)): plain(label) for label in model.classes}
            parameters["class_weight"] = {labels.get(text, text): weight for text, weight in weights.items()}
        return cls._adopt(cls(**parameters), model)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the network. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            pandas, polars, numpy, lists or a sparse matrix, with text, numbers, dates and gaps. `BANClassifier` also
            takes Dask.
        y : array-like of shape (n_rows,)
            The labels. The class node takes its name.
        sample_weight : array-like of shape (n_rows,), optional
            Whole weights count as repeated rows, unless the class alone decides them. Any others say how much each row
            matters, whatever their scale.

        Returns
        -------
        self
        """
        if is_dask(X) or is_dask(y):
            return self._fit(Partitions.of(X, y, sample_weight))
        return self._fit(Chunks.of(training_chunk(X, y, sample_weight, self.n_jobs)), spelling_of(X))

    @abstractmethod
    def _learner(self, spelling: Spelling | None) -> Learner: ...

    def _fit(self, source: Source, spelling: Spelling | None = None) -> Self:
        return self._adopt(self._learner(spelling).learn(source))

    def _adopt(self, model: Model) -> Self:
        """Fitted attributes change only after all that can fail, so that a failed fit changes none."""
        self.model_ = model
        self.structure_ = ShownStructure.of(model.structure)
        self._adopt_schema(model.schema)
        return self

    def _adopt_schema(self, schema: Schema) -> None:
        self.classes_ = schema.target.classes
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.columns, object)

    def _fitted(self) -> Model:
        if "classes_" not in vars(self):
            check_is_fitted(self)
        return self.model_

    def _table(self, X: Any) -> Table:
        schema = self._fitted().schema
        if is_dask(X):
            raise BanlearnError("Only the predict methods take a Dask collection. Pass X.compute() or X.head().")
        return table_to_predict(self, schema, X, self.n_jobs)

    def _lazily(self, method: Callable[..., np.ndarray], X: Any, per_class: bool) -> Any:
        return lazily(partial(method, self._snapshot()), X, self._fitted().classes, per_class)

    def _snapshot(self) -> Self:
        """A copy for Dask's workers, so that a later fit can't change predictions that are still pending."""
        self._fitted()
        snapshot = copy(self)
        snapshot.__dict__.pop("_memory", None)
        return snapshot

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
        model = self._fitted()
        return model.log_posterior(evidence_of_one_row(model, X) or model.evidence(self._table(X)), self.n_jobs)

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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows that `predict` gets right.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            If it is a Dask collection, then so are the others, as in `fit`.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        float
        """
        if is_dask(X) or is_dask(y):
            return accuracy(self._snapshot().predict, X, y, sample_weight)
        return super().score(X, y, sample_weight)

    # Reading and drawing

    def summary(self) -> str:
        """Return the arcs with their gains, the MDL against naive Bayes's, and how each column was read.

        Returns
        -------
        str
        """
        return summary(self._fitted())

    def probability_table(self, name: str) -> pd.DataFrame:
        """Return P(attribute | class, parents), or the class prior.

        Parameters
        ----------
        name : str
            An attribute, the class node, or the hidden node.

        Returns
        -------
        DataFrame
            A column per level, and a row per class, subtype if there are any, and combination of its parents' levels.
        """
        return self._fitted().probability_table(str(name))

    def explain(self, X: Any, classes: Sequence[Any] | None = None) -> pd.DataFrame:
        """Say what each row's log-odds consist of: a baseline, and a term for each attribute.

        In a plain BAN's complete row, a term is the attribute's effect plus its share of each interaction. To learn
        which values count against a case, use `reasons`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
        classes : (label, label), optional
            Explain the first against the second or, if that is None, against each row's most probable other class.
            By default, each row's most probable class against its runner-up.

        Returns
        -------
        DataFrame
            In nats. A row sums to its log-odds, and a gap has a term of 0. The first column, "(prior)", is the
            baseline: the log-odds before the values are seen, as if each one that is present were typical.
        """
        return _with_index_of(X, explanation.explain(self._fitted(), self._table(X), classes))

    def reasons(self, X: Any, k: int = 3, positive: Any = None) -> pd.DataFrame:
        """Name the values that count most toward a class, in each row.

        A value's size is how far the log-odds of that class, against the most probable other, would fall if this one
        value were typical and all else stayed as it is. Values that count against the class are never reasons.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
        k : int, default=3
            The most reasons for a row.
        positive : label, optional
            The class in question. By default it is the one that `predict` gives each row.

        Returns
        -------
        DataFrame
            With the columns "reason_1" and so on, whose texts read like "age: <=25 (+0.84)". They are None where a row
            has fewer reasons.
        """
        model = self._fitted()
        return _with_index_of(X, reasons(model, model.evidence(self._table(X)), k, positive))

    def points(self, X: Any, points: float = 600, odds: float = 50, pdo: float = 20, good: Any = None) -> pd.Series:
        """Return each row's score, points + pdo * log2(the row's odds / odds), with any gaps summed out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
        points, odds, pdo, good
            As in `scorecard`. Any model of two classes has points, even if it has no scorecard.

        Returns
        -------
        Series
        """
        scale = PointScale.of(self._fitted(), points, odds, pdo, good)
        logs = self._fitted().log_probabilities(self._table(X), self.n_jobs)
        return _with_index_of(X, pd.Series(scale.of_logs(logs), name="points"))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the effects: the root mean square of its own, with its share of its interactions'."""
        return EffectTables(self._fitted()).importances().to_numpy(copy=True)

    def effect(self, name: str, by: str | Sequence[str] | None = None, positive: Any = None) -> pd.DataFrame:
        """Return what each level of an attribute adds to a complete row's score, beside the training rows' rates.

        Parameters
        ----------
        name : str
        by : str or list of str, optional
            One or more attributes that share a table with it. The result is then their interaction, by their levels.
        positive : label, optional
            Of two classes, the one whose log-odds the effect is on. By default the second.

        Returns
        -------
        DataFrame
            A row per level: "rows", "rate(label)" for each class, "effect", and "interaction(other)", the typical size
            of what each arc adds to it. With more than two classes, there is an "effect(label)" for each.
        """
        tables = EffectTables(self._fitted(), positive)
        if by is None:
            return tables.effect(str(name))
        return tables.interaction(str(name), [str(other) for other in np.atleast_1d(by)])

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
            With "attribute", "level", "parent", "parent_level", "gap_points" and "points". A row scores the first line,
            "(base)", and every line that it matches. The lines with a parent are an arc's interaction. "gap_points" is
            what a gap scores, on average, in place of the attribute's own line; `points` scores such rows exactly.

        Raises
        ------
        BanlearnError
            If subtypes hold patterns, or an attribute has several parents: no such lines can hold either.
        """
        return scorecard(self._fitted(), PointScale.of(self._fitted(), points, odds, pdo, good))

    def arc_probabilities(self) -> pd.DataFrame:
        """Return the posterior probability that each pair of attributes is linked, in either direction.

        The sum is exact, over every BAN that the constraints allow, each weighted by exp(-cost).

        Returns
        -------
        DataFrame of shape (n_attributes, n_attributes)
            Symmetric, with zeros on the diagonal.

        Raises
        ------
        BanlearnError
            With several parents or a given `structure`. `bootstrap` then says how sure each arc is.
        """
        return self._fitted().arc_probabilities()

    def bootstrap(
        self, X: Any, y: Any, n: int = 200, sample_weight: Any = None, verbose: bool | None = None
    ) -> Resampled:
        """Refit on resamples of the rows, cut points and selection included, to see how sure the model is.

        The estimator itself doesn't change. `n_jobs` limits the processes, and `random_state` seeds the resamples.

        Parameters
        ----------
        X, y, sample_weight
            The rows of the fit.
        n : int, default=200
            The number of refits.
        verbose : bool, optional
            Whether to show progress on stderr. By default it shows on a terminal and in a notebook.

        Returns
        -------
        Resampled
            With `arc_frequencies`, laid out as `arc_probabilities` is, `attribute_frequencies` and
            `interval(X, level=0.95)`.
        """
        if is_dask(X) or is_dask(y):
            raise BanlearnError("bootstrap needs the rows in one process. Pass X.compute() or a sample.")
        fitted = self if hasattr(self, "classes_") else clone(self).fit(X, y, sample_weight)
        schema = fitted.model_.schema
        chunk = training_chunk(X, y, sample_weight, self.n_jobs)
        chunk = replace(chunk, table=aligned(fitted, schema.columns, schema.named, chunk.table, schema.columns))
        return bootstrap(self._learner(fitted.model_.spelling), chunk, schema, n, verbose)

    def plot(self, strengths: pd.DataFrame | None = None, ax: "Axes | None" = None) -> "Figure":
        """Draw the network under the class, with any tiers. Needs the `plot` extra.

        Parameters
        ----------
        strengths : DataFrame, optional
            How sure each arc is, such as a bootstrap's `arc_frequencies`.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure takes the size that the network needs.

        Returns
        -------
        matplotlib.figure.Figure
            Arcs are weighted by their gain, and attributes shaded by their information about the class.
        """
        graph = self._fitted().structure.to_networkx(strengths)
        return network.draw(graph, canvas.new_figure(managed=True)) if ax is None else network.draw_on(graph, ax)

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
        explained = explanation.explain_row(self._fitted(), self._table(X), row, classes)
        return decision.draw(explained, canvas.new_figure(managed=True))

    # Asking, watching and handing over

    def query(self, findings: Mapping[str, Any] | pd.Series, about: str | None = None) -> pd.Series:
        """Return the probabilities of the classes, or of an attribute's levels, given any findings about one case.

        Parameters
        ----------
        findings : dict or Series
            By column, the class included. What isn't given is summed out. A finding is one of these:

            - a raw value, or None for a gap, as `predict_proba` takes them;
            - a level's name, such as ">50";
            - a `pandas.Interval`, which stands for all of each range that it touches;
            - a list of any of those, of which one is true;
            - a dict that gives their likelihoods, P(what was seen | that value). Values that it leaves out have 0.
        about : str, optional
            The attribute to ask about; `BANClassifier` only. The answer is the network's own, without calibration.

        Returns
        -------
        Series
            Indexed by class, or by level.

        Raises
        ------
        BanlearnError
            For an unknown name, a negative likelihood, or findings that are impossible.
        """
        return questions.query(self._fitted(), findings, about)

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
            Indexed by attribute: "psi" (population stability index) and the shares of "gaps", "training_gaps" and
            "unseen" values, which include numbers far outside the training range. The last line, "(score)", has the PSI
            of the model's score. A PSI under 0.1 is usually read as stable, and over 0.25 as a shift.
        """
        return drift(self._fitted(), [self._table(X)])

    def report(
        self, path: AnyPath, X: Any = None, y: Any = None, positive: Any = None, title: str | None = None
    ) -> None:
        """Write one HTML page about the model, with a calculator. It works offline and holds no rows.

        Parameters
        ----------
        path : str or path
        X, y : optional
            Rows that the model wasn't fitted on, and their labels, for the metrics and calibration.
        positive : label, optional
            The class that effects and thresholds are about. By default, the rarer of two.
        title : str, optional
        """
        # Jinja and scikit-learn's calibration are slow to import, and nothing else here needs them.
        from banlearn.report.holdout import evaluate_holdout
        from banlearn.report.page import page, with_class_to_flag

        model = with_class_to_flag(self._fitted(), positive)
        if (X is None) != (y is None):
            raise BanlearnError("The report's metrics need both X and y.")
        evaluation = drifted = None
        if X is not None:
            table = self._table(X)
            labels = as_cells(pd.Series(np.ravel(np.asarray(y, object))), model.schema.target.name)
            evaluation = evaluate_holdout(model, [table], labels, model.positive_class(positive))
            drifted = None if model.counts is None else drift(model, [table])
        atomic.write(path, page(model, evaluation, positive, title=title, drift=drifted))

    def to_sql(
        self,
        table: str,
        dialect: str = "duckdb",
        keep: Sequence[str] = (),
        *,
        points: bool | Mapping[str, Any] = False,
        reasons: int = 0,
        positive: Any = None,
    ) -> str:
        """Return one SELECT that predicts from the raw columns, with gaps summed out exactly. Needs the `sql` extra.

        Parameters
        ----------
        table : str
            The table or view to read, such as "applicants" or "risk.applicants".
        dialect : str, default="duckdb"
            Such as "postgres" or "sqlite". Only those that are tested on their engine are offered.
        keep : list of str, default=()
            Columns to copy to the result, such as an id.
        points : bool or dict, default=False
            Add each row's score, as `points` gives it. A dict holds that method's options.
        reasons : int, default=0
            Add so many reasons, as `reasons` gives them.
        positive : label, optional
            The class that the reasons are about.

        Returns
        -------
        str
            Its columns are those in `keep`, "prediction", "P(label)" for each class, and any points and reasons.
        """
        return to_sql(self._fitted(), table, dialect, keep, points=points, reasons=reasons, positive=positive)

    def export(self, path: AnyPath, strengths: pd.DataFrame | None = None) -> dict[str, Any] | None:
        """Write the network for another tool.

        Parameters
        ----------
        path : str or path
            The suffix picks the format. Graphs: .dot .graphml .gexf .gml .json .mmd. Networks with their tables:
            .bif .xmlbif .net .xdsl. Pictures: .svg .png .pdf. For scoring: .onnx, and .sql, which is
            ``to_sql("data")``.
        strengths : DataFrame, optional
            For a graph or picture, as in `plot`.

        Returns
        -------
        dict or None
            For a network, the file's names: ``{name: {"name": name in file, "states": {state: state in file}}}``.
        """
        return export(self._fitted(), path, strengths)

    def save(self, path: AnyPath) -> None:
        """Write the model as JSON, for `banlearn.load`. An old file is replaced in one step, or not at all.

        Parameters
        ----------
        path : str or path
        """
        write_model(path, self._fitted())


def _with_index_of(X: Any, results: Any) -> Any:
    return results.set_axis(X.index) if isinstance(X, pd.DataFrame) else results


def training_chunk(X: Any, y: Any, sample_weight: Any, n_jobs: int | None, groups: Any = None) -> Chunk:
    if y is None:
        raise BanlearnError("Fitting requires y to be passed, but the target y is None.")
    if len(getattr(y, "columns", ())) == 1:
        y = y[y.columns[0]]
    elif not isinstance(y, pd.Series) and np.asarray(y, object if isinstance(y, list) else None).shape[1:] == (1,):
        y = column_or_1d(y, warn=True)
    return as_chunk(X, y, sample_weight, n_jobs, groups)
