"""The learner that tunes for P(class | attributes): prepare the rows, tune, and put the result in the user's order."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from banlearn import progress
from banlearn.counting.passes import gather
from banlearn.counting.row_counts import RowCounts
from banlearn.data.attributes import Bins
from banlearn.data.discovery import discover, take_survey
from banlearn.data.options import ColumnOptions
from banlearn.data.sources import Chunks, Source
from banlearn.errors import BanlearnError, check_choice
from banlearn.learning.knowledge import Knowledge
from banlearn.learning.learner import Learner
from banlearn.learning.measuring import measure
from banlearn.learning.tuning.copies import DistinctRows
from banlearn.learning.tuning.ordering import Ordering
from banlearn.learning.tuning.preparing import Observations, fine_positions, with_telling_gaps
from banlearn.learning.tuning.tuner import Tuned, tune
from banlearn.limits import MAX_LEVELS, MAX_POSTERIOR_ATTRIBUTES
from banlearn.model.model import Model
from banlearn.model.records import Tuning
from banlearn.scores.criteria import Score
from banlearn.threads import thread_count

_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True, kw_only=True)
class TunedLearner(Learner):
    missing: str = "auto"
    bins: Any = "auto"
    verbose: bool | None = None

    def learn(self, source: Source) -> Model:
        if not isinstance(source, Chunks):
            raise BanlearnError(
                "TunedBANClassifier needs the rows in one process. Pass X.compute() or a sample, or use BANClassifier."
            )
        # One BLAS thread, so that sums, and with them the result, don't depend on the number of cores.
        with progress.showing(self.verbose), _thread_pools().limit(limits=1, user_api="blas"):
            return self._learn(source)

    def _learn(self, source: Source) -> Model:
        options = self._column_options()
        survey = take_survey(source, options)
        if survey.weighing.doubtful:
            survey = replace(survey, weighing=replace(survey.weighing, whole=False))
        schema = discover(source, survey, options)
        knowledge = self.knowledge(schema)
        rows = gather(source, schema, thread_count(self.n_jobs, survey.n_rows * len(schema.attributes)))

        progress.report("Looking for copies of rows", 0)
        distinct = DistinctRows.of_weighed(rows, survey.weighing)
        ordering = Ordering.by_content(schema, distinct.rows)
        distinct = DistinctRows.of(ordering.rows(distinct.rows), distinct.copies)
        observations = Observations.of(ordering.schema(schema), distinct, options.cut_rule)
        rng = np.random.default_rng(options.seed)
        whole = observations.dealt(self.max_levels, rng)
        if self.missing == "auto":
            whole = with_telling_gaps(whole, observations, self.max_levels)

        constraints = knowledge.constraints.among(ordering.attributes.tolist())
        tuned = tune(whole, constraints, self.bins == "auto", rng)
        n_rows = survey.weighing.total if survey.weighing.whole else survey.n_rows
        return self._as_model(tuned, ordering.inverse(tuned.whole.schema), knowledge, float(n_rows))

    def _column_options(self) -> ColumnOptions:
        check_choice("missing", self.missing, ("auto", "marginalize", "level"))
        missing = "marginalize" if self.missing == "auto" else self.missing
        bins = fine_positions if self.bins == "auto" else self.bins
        options = ColumnOptions(
            missing, bins, self.categorical, self.numeric, self.max_levels, self.n_jobs, self.seed()
        )
        return replace(options, max_levels=MAX_LEVELS)  # tuning groups the values, so none are pooled before it

    def _as_model(self, tuned: Tuned, back: Ordering, knowledge: Knowledge, n_rows: float) -> Model:
        schema = back.schema(tuned.whole.schema)
        network = back.network(tuned.network)
        order = back.attributes
        weights = tuned.whole.weights * n_rows / tuned.whole.weights.sum()
        counts = RowCounts(replace(back.rows(tuned.whole.rows), weights=weights))
        structure = replace(
            measure(schema, network.forest, counts, Score()),
            n_rows=n_rows,
            tuned=True,
            gains=n_rows * tuned.arc_worth[order],
            class_information=tuned.information[order],
        )
        tuning = Tuning(
            rows=tuned.n_sampled,
            held_out_log_loss=tuned.held_out_loss,
            penalty=tuned.arcs.penalty,
            shrinkage=tuned.ridge,
            blend=tuned.shares,
            attribute_weights=dict(zip(schema.names, tuned.arcs.counted.powers[order].tolist(), strict=True)),
            bins={each.name: each.n_ordered for each in schema.attributes if isinstance(each, Bins)},
            interactions=[schema.names[i] for i in np.flatnonzero(tuned.arcs.interacts[order])],
        )
        pair_gains = tuned.arcs.pair_gains[np.ix_(order, order)] if len(order) <= MAX_POSTERIOR_ATTRIBUTES else None
        return self.assemble(structure, network, knowledge, pair_gains, tuning)
