"""The BAN that is made from counts alone."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from banlearn.counting.partitions import is_dask
from banlearn.data.filling import filled
from banlearn.data.sources import Source
from banlearn.data.table import open_table
from banlearn.data.target import as_target
from banlearn.errors import BanlearnError
from banlearn.estimators.aligning import aligned
from banlearn.estimators.base import BaseBAN, training_chunk
from banlearn.estimators.tables import spelling_of
from banlearn.learning.chunked import Memory, check_chunkable, memory_of_fit
from banlearn.learning.parameters import TextbookParameters
from banlearn.learning.textbook import TextbookLearner
from banlearn.model import generating
from banlearn.model.model import Model
from banlearn.model.records import Spelling
from banlearn.report.summary import ShownStructure

DEFERRED_CELLS = 100_000  # Past this size, `partial_fit` learns from the chunks only when the model is next used.


class BANClassifier(TextbookParameters, BaseBAN):
    """Naive Bayes in which each attribute may have more parents, with the best-scoring structure.

    Its tables estimate the data's probabilities. It is made from counts, so it streams and distributes. For the best
    predictions, see `TunedBANClassifier`.

    Parameters
    ----------
    criterion : {"mdl", "bic", "aic", "loglik", "bdeu", "k2", "jeffreys", "fnml", "mit"}, default="mdl"
        The score. "bic" is "mdl", and "loglik" gives TAN.
    max_parents : int, default=1
        The most parents that an attribute may have besides the class. With one, the search is exact. With more, it is
        exact on small tables, and `structure_.optimal` says whether it was.
    structure : list of (parent, child), optional
        Fit just these arcs, with any number of parents, and don't search.
    max_attributes : int or "auto", optional
        Keep only this many attributes: those that add most about the class to the ones kept before them. "auto"
        chooses the number by held-out log loss. The ends of required arcs are always kept.
    penalty : float, default=1.0
        Multiplies the score's complexity term. 0 gives TAN, and inf gives naive Bayes.
    search : {"exact", "greedy", "exhaustive"}, default="exact"
        "exact" is the best search that there is for `max_parents`. The others are for teaching and comparison.
    smoothing : "hierarchical" or float, default="hierarchical"
        Shrink each table toward a simpler one, by leave-one-out likelihood, or add a pseudo-count to each cell.
    calibrate : bool, default=True
        Discount the evidence that findings share, by as much as held-out rows ask for. The structure and tables don't
        change. False gives the network's own posterior, as other tools compute it.
    missing : {"marginalize", "level"}, default="marginalize"
        Sum gaps out, or make them a level of each column that has gaps in training.
    bins : "mdl", int or dict, default="mdl"
        Cut numbers and dates by Fayyad and Irani's rule, or into that many quantile bins. A dict gives some columns a
        number of bins or their cut points, as in ``{"age": [25, 35, 50], "income": 8}``. A value equal to a cut
        falls below it.
    special : dict, optional
        By column, the numbers that are codes, as in ``{"late": [96, 98]}``. Each is a level outside the order.
    categorical, numeric : list of column names, optional
        Columns to read as categories, or to cut. By default, dates and numbers with over 10 distinct values are cut.
    max_levels : int, default=255
        A column keeps this many of its commonest values, and the rest are pooled.
    required_arcs, forbidden_arcs : list of (parent, child), default=()
        Directed arcs that the structure must have, or must not.
    allowed_arcs : list of (parent, child), optional
        Only these directed arcs may be in the structure.
    tiers : list of lists of column names, optional
        From the earliest tier on, as in ``[["age", "sex"], ["cough"], ["xray"]]``. No arc points to an earlier tier.
        Columns in no tier are free.
    class_weight : dict or "balanced", optional
        By label, how much a class's rows weigh; 1 by default. "balanced" makes the classes weigh the same. It
        multiplies the class prior, and a heavy row is still one observation.
    class_prior : array-like or dict, optional
        Class probabilities to use in place of the training rows'; in the order of `classes_`, or by label.
    costs : array-like, DataFrame or dict of dicts, optional
        costs[true][predicted]. `predict` then minimises the expected cost; the probabilities don't change.
    equivalent_sample_size : float, default=1.0
        The weight of the prior in "bdeu".
    mit_level : float, default=0.999
        The confidence level in "mit".
    n_jobs : int, optional
        Threads. By default, large jobs use the cores that the process may use.
    random_state : int or RandomState, optional
        Seeds the searches that start at random, and the sample for cut points in a streamed fit. None means 0.

    Attributes
    ----------
    structure_ : Structure
        With `arcs`, `optimal`, `mdl`, `log_likelihood`, `n_parameters` and `to_networkx()`.
    model_ : Model
        Everything that was learnt, which the methods here pass on.
    classes_ : ndarray of shape (n_classes,)
    feature_importances_ : ndarray of shape (n_features_in_,)
        Sums to 1.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the columns of X have text names.

    Examples
    --------
    >>> clf = BANClassifier().fit([["red", 1], ["red", 2], ["blue", 2], ["blue", None]], ["a", "a", "b", "b"])
    >>> clf.predict([["blue", 2]]).tolist()
    ['b']
    """

    def _learner(self, spelling: Spelling | None) -> TextbookLearner:
        return TextbookLearner(**self.get_params(), spelling=spelling)

    def _fit(self, source: Source, spelling: Spelling | None = None) -> Self:
        learner = self._learner(spelling)
        counted = learner.count(source)
        model = learner.from_counts(*counted, source)
        return self._adopt(model, memory_of_fit(learner, *counted, model.calibration.overlap))

    def _adopt(self, model: Model, memory: Memory | None = None) -> Self:
        self._memory = memory
        return super()._adopt(model)

    # `_adopt` sets these two. After `partial_fit` has put off its learning, they are made on first use.

    @cached_property
    def model_(self) -> Model:  # type: ignore[override]
        if (memory := vars(self).get("_memory")) is None:
            raise AttributeError("model_")
        return memory.model()

    @cached_property
    def structure_(self) -> ShownStructure:  # type: ignore[override]
        return ShownStructure.of(self.model_.structure)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk to the rows so far, those of `fit` included, and relearn the structure from them all.

        The chunks may come in any order, and bring new values, ranges and classes. Up to 50,000 rows are held, and give
        exactly the model of `fit`; after that, their counts and a sample are. Once the table is large, the model is
        relearnt when it is next used, so that a run of chunks costs about as much as one fit.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        classes : array-like, optional
            Labels to hold a place for, although no chunk has had them yet.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self

        Raises
        ------
        BanlearnError
            If the model has no counts to go on from: it was loaded, or `fit` found them too large to keep. Or if
            `max_parents`, `structure` or `max_attributes` asks for more than the counts of pairs can give.
        """
        if is_dask(X):
            raise BanlearnError("partial_fit takes a chunk in memory. Pass a Dask collection to fit.")
        chunk = training_chunk(X, y, sample_weight, self.n_jobs)
        if classes is not None:
            chunk = chunk.with_classes(as_target(classes)[0])
        learner = self._learner(spelling_of(X))
        check_chunkable(learner)
        if not hasattr(self, "classes_"):
            return self._go_on_from(Memory(learner).add(chunk, learner), check=True) if chunk.table.n_rows else self
        if self._memory is None or self._memory.is_empty:
            raise BanlearnError(
                "This model has no counts to go on from: a model file doesn't hold them, and fit keeps them only "
                "when they are small. Use partial_fit from the first chunk on, or fit on all the rows."
            )
        columns, named = self._memory.layout
        chunk = replace(chunk, table=aligned(self, columns, named, chunk.table, columns))
        has_new_classes = not set(chunk.target.classes) <= set(self.classes_)
        return self._go_on_from(self._memory.add(chunk, learner), check=has_new_classes)

    def _go_on_from(self, memory: Memory, check: bool) -> Self:
        """Learn from a small table now. For a large one, put it off, but `check` the options against the schema."""
        if memory.n_cells <= DEFERRED_CELLS:
            return self._adopt(memory.model(), memory)
        if check:
            self._adopt_schema(memory.checked_schema())
        self._memory = memory
        self.__dict__.pop("model_", None)
        self.__dict__.pop("structure_", None)
        return self

    def sample(
        self, n_rows: int, findings: Mapping[str, Any] | pd.Series | None = None, random_state: Any = None
    ) -> pd.DataFrame:
        """Draw rows from the network, exactly, given any findings.

        Parameters
        ----------
        n_rows : int
        findings : dict or Series, optional
            As in `query`. The class may be one.
        random_state : int, RandomState or Generator, optional
            By default each call draws other rows.

        Returns
        -------
        DataFrame
            With the attributes and then the class. A number is a typical value of its range.
        """
        return generating.sample(self._fitted(), n_rows, findings, _generator(random_state))

    def impute(self, X: Any) -> Any:
        """Return a copy of X in which each gap has its most probable value, given the row's present values.

        Predictions don't need this, and are better without it: they allow for every value that a gap might have.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)

        Returns
        -------
        DataFrame or ndarray
            Present cells, types and the columns that aren't attributes stay as they are. A number is a typical value
            of its most probable range.
        """
        table = self._table(X)
        schema = self._fitted().schema
        given = open_table(X)
        places = {name: j for j, name in enumerate(given.columns if given.named and schema.named else schema.columns)}
        return filled(X, {places[name]: fill for name, fill in generating.fills(self._fitted(), table).items()})

    def score_samples(self, X: Any) -> np.ndarray:
        """Return ln P(each row's present values), with the class summed out. Unusual rows have the lowest.

        Compare rows that have the same gaps: each value that is present makes a row less probable.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
            A number counts by its range, so these are probabilities and not densities.
        """
        model = self._fitted()
        return generating.log_likelihoods(model, model.evidence(self._table(X)))


def _generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise BanlearnError(f"`random_state=` must be a whole number from 0 up; got {random_state!r}.") from error
