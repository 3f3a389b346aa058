"""The BAN that is tuned for prediction."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from banlearn.data.sources import Source
from banlearn.estimators.usable import UsableBAN
from banlearn.learning.tuned import TunedLearner
from banlearn.model.model import Model
from banlearn.model.records import Spelling


class TunedBANClassifier(UsableBAN):
    """One BAN, with its arcs, bins and tables tuned for P(class | attributes).

    It makes all its choices from the training rows. It has `BANClassifier`'s methods, but for `partial_fit`, and the
    same model file and exports. Its tables are tuned to predict, so they aren't estimates of the data's frequencies.

    Parameters
    ----------
    subtypes : "auto" or int, default="auto"
        The states of a hidden node, which holds patterns of many attributes and mends the answers on few findings.
        "auto" chooses on held-out rows, and 1 gives a plain BAN.
    monotonic_cst : dict or array-like, optional
        By column, 1 if P(classes_[1]) must never fall as it rises, and -1 if it must never rise. For two classes.
        It holds in every row, whatever else is known; such a column gets no arcs.
    missing : {"auto", "marginalize", "level"}, default="auto"
        "auto" sums gaps out, except in a column whose gaps clearly tell of the class: there they become a level.
    bins : "auto", "mdl", int or dict, default="auto"
        "auto" cuts finely, then merges the bins that the predictions don't need. The columns that a dict names
        keep the bins that it gives them.
    special, categorical, numeric, max_levels, required_arcs, forbidden_arcs, class_prior, costs, n_jobs
        As in `BANClassifier`.
    random_state : int or RandomState, optional
        Seeds the inner folds and, on a large table, the sample that is tuned on. None means 0.
    verbose : bool, optional
        Whether long fits show their progress on stderr. By default they do on a terminal and in a notebook.

    Attributes
    ----------
    tuning_ : Tuning
        What it chose: `subtypes`, `profiles`, `penalty`, `bins`, `attribute_weights`, `shrinkage`, `blend` and
        `interactions`.
    structure_, classes_, feature_importances_, n_features_in_, feature_names_in_
        As in `BANClassifier`.
    """

    def __init__(
        self,
        *,
        subtypes: str | int = "auto",
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        missing: str = "auto",
        bins: str | int | Mapping[str, Any] = "auto",
        special: Mapping[str, Sequence[float]] | None = None,
        categorical: Sequence[str] | None = None,
        numeric: Sequence[str] | None = None,
        max_levels: int = 255,
        required_arcs: Sequence[tuple[str, str]] = (),
        forbidden_arcs: Sequence[tuple[str, str]] = (),
        class_prior: Any = None,
        costs: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.subtypes = subtypes
        self.monotonic_cst = monotonic_cst
        self.missing = missing
        self.bins = bins
        self.special = special
        self.categorical = categorical
        self.numeric = numeric
        self.max_levels = max_levels
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.class_prior = class_prior
        self.costs = costs
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, source: Source, spelling: Spelling | None = None) -> Self:
        return self._adopt(TunedLearner(**self.get_params(), spelling=spelling).learn(source))

    def _adopt(self, model: Model) -> Self:
        self.tuning_ = model.tuning
        return super()._adopt(model)
