"""The BAN that is tuned for prediction."""

from typing import Any, Self

from banlearn.counting.partitions import is_dask
from banlearn.data.sources import Chunks
from banlearn.errors import BanlearnError
from banlearn.estimators.base import BaseBAN, training_chunk
from banlearn.estimators.tables import spelling_of
from banlearn.learning.parameters import TunedParameters
from banlearn.learning.tuned import TunedLearner
from banlearn.model.model import Model
from banlearn.model.records import Spelling


class TunedBANClassifier(TunedParameters, BaseBAN):
    """One BAN, with its arcs, bins and tables tuned for P(class | attributes).

    It makes all its choices from the training rows. It has `BANClassifier`'s model file and exports. Its tables are
    tuned to predict, and aren't estimates of the data's frequencies, so it answers only about the class.

    Parameters
    ----------
    subtypes : "auto" or int, default="auto"
        The states of a hidden node, which holds patterns of many attributes and mends the answers on few findings.
        Where it holds patterns, it replaces all arcs but the required ones. "auto" chooses on held-out rows, and 1
        gives a plain BAN.
    monotonic_cst : dict or array-like, optional
        By column, 1 if P(classes_[1]) must never fall as it rises, and -1 if it must never rise. For two classes.
        It holds in every row, whatever else is known; such a column gets no arcs.
    missing : {"auto", "marginalize", "level"}, default="auto"
        "auto" sums gaps out, except in a column whose gaps clearly tell of the class: there they become a level.
    bins : "auto", "mdl", int or dict, default="auto"
        "auto" cuts finely, then merges the bins that the predictions don't need. The columns that a dict names
        keep the bins that it gives them.
    special, categorical, numeric, max_levels, max_attributes, class_prior, class_weight, costs, n_jobs
        As in `BANClassifier`.
    required_arcs, forbidden_arcs, allowed_arcs, tiers
        Likewise. An attribute has at most one parent besides the class and the subtype.
    random_state : int or RandomState, optional
        Seeds the inner folds and, on a large table, the sample that is tuned on. None means 0.
    verbose : bool, optional
        Whether long fits show their progress on stderr. By default they do on a terminal and in a notebook.

    Attributes
    ----------
    tuning_ : Tuning
        What it chose: `subtypes`, `profiles`, `penalty`, `bins`, `attribute_weights`, `shrinkage`, `blend`,
        `interactions` and `teacher`.
    structure_, classes_, feature_importances_, n_features_in_, feature_names_in_
        As in `BANClassifier`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the network. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X, y, sample_weight
            As in `BANClassifier.fit`, but not from Dask.
        groups : array-like of shape (n_rows,), optional
            A label for each row, such as its customer. The inner folds keep a group's rows together.

        Returns
        -------
        self
        """
        if is_dask(X) or is_dask(y):
            raise BanlearnError(
                "TunedBANClassifier needs the rows in one process. Pass X.compute() or a sample, or use BANClassifier."
            )
        return self._fit(Chunks.of(training_chunk(X, y, sample_weight, self.n_jobs, groups)), spelling_of(X))

    def _learner(self, spelling: Spelling | None) -> TunedLearner:
        return TunedLearner(**self.get_params(), spelling=spelling)

    def _adopt(self, model: Model) -> Self:
        self.tuning_ = model.tuning
        return super()._adopt(model)
