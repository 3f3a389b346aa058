"""The BAN that is tuned for prediction."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from banlearn import progress
from banlearn.data.discovery import discover, take_survey
from banlearn.data.options import ColumnOptions
from banlearn.data.passes import gather
from banlearn.data.sources import Source
from banlearn.errors import BanlearnError, check_choice
from banlearn.estimators.options import constraints_of, seed_of
from banlearn.estimators.readable import ReadableBAN
from banlearn.limits import MAX_LEVELS
from banlearn.model.fitted import Model
from banlearn.threads import thread_count
from banlearn.tuning.preparing import fine_positions
from banlearn.tuning.tuner import Settings, tune

_thread_pools = cache(ThreadpoolController)


class TunedBANClassifier(ReadableBAN):
    """One BAN, with its arcs, bins and tables tuned for P(class | attributes).

    It makes all its choices from the training rows. It has `BANClassifier`'s methods, but for `partial_fit`, and the
    same model file and exports. Its tables are tuned to predict, so they aren't estimates of the data's frequencies.

    Parameters
    ----------
    missing : {"auto", "marginalize", "level"}, default="auto"
        "auto" sums gaps out, except in a column whose gaps clearly tell of the class: there they become a level.
    bins : "auto", "mdl" or int, default="auto"
        "auto" cuts finely, then merges the bins that the predictions don't need.
    categorical, numeric, max_levels, required_arcs, forbidden_arcs, class_prior, costs, n_jobs
        As in `BANClassifier`.
    random_state : int or RandomState, optional
        Seeds the inner folds and, on a large table, the sample that is tuned on. None means 0.
    verbose : bool, optional
        Whether long fits show their progress on stderr. By default they do on a terminal and in a notebook.

    Attributes
    ----------
    tuning_ : Tuning
        What it chose: `penalty`, `bins`, `attribute_weights`, `shrinkage`, `blend` and `interactions`.
    structure_, classes_, n_features_in_, feature_names_in_
        As in `BANClassifier`.
    """

    def __init__(
        self,
        *,
        missing: str = "auto",
        bins: str | int = "auto",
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
        self.missing = missing
        self.bins = bins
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

    def _fit_source(self, source: Source) -> Self:
        if not source.local:
            raise BanlearnError(
                "TunedBANClassifier needs the rows in one process. Pass X.compute() or a sample, or use BANClassifier."
            )
        seed, bins = seed_of(self.random_state), fine_positions if self.bins == "auto" else self.bins
        check_choice("missing", self.missing, ("auto", "marginalize", "level"))
        missing = "marginalize" if self.missing == "auto" else self.missing
        options = ColumnOptions(missing, bins, self.categorical, self.numeric, self.max_levels, self.n_jobs, seed)
        settings = Settings(options.cut_rule, self.bins == "auto", self.missing == "auto", self.max_levels, seed)
        options = replace(options, max_levels=MAX_LEVELS)  # tuning groups the values, so none are pooled before it
        # One BLAS thread, so that sums, and with them the result, don't depend on the number of cores.
        with progress.showing(self.verbose), _thread_pools().limit(limits=1, user_api="blas"):
            survey = take_survey(source, options)
            if survey.weighing.doubtful:
                survey = replace(survey, weighing=replace(survey.weighing, whole=False))
            schema = discover(source, survey, options)
            constraints = constraints_of(self.required_arcs, self.forbidden_arcs, schema)
            inform = self._knowledge(schema.target)
            rows = gather(source, schema, thread_count(self.n_jobs, survey.n_rows * len(schema.attributes)))
            copies = rows.row_weights if survey.weighing.whole else np.ones(len(rows))
            rows = replace(rows, weights=survey.weighing.as_rows(rows.row_weights))
            model = tune(schema, rows, copies, constraints, settings)
        return self._adopt(inform(model))

    def _adopt(self, model: Model) -> Self:
        self.tuning_ = model.tuning
        return super()._adopt(model)
