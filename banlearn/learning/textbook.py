"""The learner that works from counts: count, search for the arcs, estimate the tables, and calibrate."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from banlearn import limits
from banlearn.counting.counts import Counts
from banlearn.counting.passes import count, gather
from banlearn.counting.row_counts import RowCounts
from banlearn.data.attributes import Categories
from banlearn.data.chunk import Chunk
from banlearn.data.discovery import discover_schema, take_survey
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks, Source
from banlearn.data.survey import Survey
from banlearn.data.weights import Weighing
from banlearn.errors import BanlearnError, listing, warn
from banlearn.graph import Dag
from banlearn.learning.calibrating import calibration_of
from banlearn.learning.coded import CodedRows
from banlearn.learning.estimate import Estimate
from banlearn.learning.families import Families
from banlearn.learning.idle_numbers import with_idle_bins
from banlearn.learning.knowledge import arcs_of, constraints_of, with_structure
from banlearn.learning.learner import Learner
from banlearn.learning.measuring import measured
from banlearn.learning.parameters import TextbookParameters
from banlearn.learning.recording import with_baseline
from banlearn.learning.searching import Search, SearchResult, check_families, check_gaps, check_inference
from banlearn.learning.smoothing import check_smoothing
from banlearn.model.model import Model
from banlearn.scores.criteria import Score
from banlearn.search.constraints import Constraints
from banlearn.search.several import check_search
from banlearn.threads import thread_count


@dataclass(kw_only=True, eq=False)
class TextbookLearner(TextbookParameters, Learner):
    def learn(self, source: Source) -> Model:
        return self.from_counts(*self.count(source), source)

    def count(self, source: Source) -> tuple[Schema, Counts, Survey]:
        """Settle the attributes, and count them. The counts add up raw weights."""
        schema, survey = self._discover(source)
        constraints = self.knowledge(schema).constraints
        threads = self._threads(schema, survey)
        schema = with_idle_bins(schema, survey, constraints, self.penalty, threads)
        required = Dag.of_arcs(constraints.required, schema.names)
        check_families(required, schema)
        check_inference(required, schema)
        if required.most_parents > 1 or (self.structure is None and self.max_parents > 1):
            return schema, _row_counts(source, schema, required, threads), survey
        return schema, count(source, schema, survey.n_rows, threads), survey

    def from_counts(
        self, schema: Schema, counts: Counts, survey: Survey, source: Source | None = None, earlier_overlap: float = 0.0
    ) -> Model:
        """Without a source that can be read again, the survey's sample stands for the rows.

        If that has next to none, the overlap is that of an earlier model of the same rows.
        """
        self._check(schema, survey)
        weighing = survey.weighing
        _warn_of_reading(schema, weighing, self.max_levels)
        knowledge = self.knowledge(schema)
        observed = counts.as_observations(weighing)

        arcs, estimate = self.estimate(schema, observed, survey, source)
        prior = estimate.smoothing.prior(weighing.as_rows(weighing.totals))
        network = estimate.filled.network(prior, estimate.tables)
        structure = replace(measured(schema, estimate.counted, observed, self._score()), optimal=arcs.optimal)
        model = self.assemble(structure, network, counts.as_rows(weighing), knowledge, arcs.pair_gains)
        if self.calibrate:
            refit = partial(self._refit, schema)
            searched = self.structure is None
            model = replace(model, calibration=calibration_of(estimate, survey, refit, searched, earlier_overlap))
        return with_baseline(model, survey)

    def estimate(
        self, schema: Schema, observed: Counts, survey: Survey, source: Source | None = None
    ) -> tuple[SearchResult, Estimate]:
        """The arcs and their tables, from counts of observations."""
        constraints = self.constraints(schema)
        threads = self._threads(schema, survey)
        if self.structure is None:
            search = Search(self._score(), self.max_parents, self.search, self.seed())
            arcs = search.run(observed, constraints, threads)
        else:
            arcs = SearchResult(Dag.of_arcs(constraints.required, schema.names))
        return arcs, Estimate.of(arcs.dag, observed, CodedRows.of(source, schema, survey, threads), self.smoothing)

    def cost_of(self, arcs: Any, source: Source) -> float:
        """The cost of the user's own structure."""
        schema, survey = self._discover(source)
        constraints = with_structure(Constraints(), arcs_of(arcs, schema, "arcs"), schema.names)
        schema = with_idle_bins(schema, survey, constraints, self.penalty)
        dag = Dag.of_arcs(constraints.required, schema.names)
        check_families(dag, schema)
        observed = _row_counts(source, schema, dag, threads=1).as_observations(survey.weighing)
        return measured(schema, Families.of(observed, dag), observed, self._score()).cost

    def constraints(self, schema: Schema) -> Constraints:
        constraints = constraints_of(self, schema)
        if self.structure is not None:
            return with_structure(constraints, arcs_of(self.structure, schema, "structure"), schema.names)
        constraints.check(schema.names, self.max_parents)
        return constraints

    def _discover(self, source: Source) -> tuple[Schema, Survey]:
        self._check_options()
        options = self.column_options()
        survey = take_survey(source, options)
        schema = self.selected(source, survey, discover_schema(survey, options), options)
        self._check(schema, survey)
        return schema, survey

    def _refit(self, whole: Schema, training: Chunk) -> Estimate:
        """The same steps on a part of the rows. It selects as many attributes as the whole fit did."""
        learner = replace(self.reading_as(whole), max_attributes=len(whole.attributes) if whole.unselected else None)
        schema, counts, survey = learner.count(Chunks.of(training))
        return learner.estimate(schema, counts.as_observations(survey.weighing), survey)[1]

    def _score(self) -> Score:
        return Score(self.criterion, self.penalty, self.equivalent_sample_size, self.mit_level)

    def _threads(self, schema: Schema, survey: Survey) -> int:
        """Counting takes time by the rows, and scoring by the levels."""
        return thread_count(self.n_jobs, max(survey.n_rows, sum(schema.n_levels)) * len(schema.attributes))

    def _check_options(self) -> None:
        self._score()
        check_search(self.search, self.max_parents, n_attributes=0, n_rows=0)
        check_smoothing(self.smoothing)
        if not isinstance(self.calibrate, bool | np.bool_):
            raise BanlearnError(f"`calibrate=` must be True or False; got {self.calibrate!r}.")

    def _check(self, schema: Schema, survey: Survey) -> None:
        """Refuse before the long work."""
        self._check_options()
        limits.check_tables(schema.names, schema.n_levels, len(schema.target.classes))
        if self.structure is None:
            check_search(self.search, self.max_parents, len(schema.attributes), survey.n_rows)


def _row_counts(source: Source, schema: Schema, given: Dag, threads: int) -> RowCounts:
    """Counts that keep their rows, as families of several parents need."""
    rows = gather(source, schema, threads)
    check_gaps(given, schema, rows)
    return RowCounts(rows, threads)


def _warn_of_reading(schema: Schema, weighing: Weighing, max_levels: int) -> None:
    if pooled := [each.name for each in schema.attributes if isinstance(each, Categories) and each.pooled]:
        warn(
            f"Kept the {max_levels:,} commonest values of {listing(pooled)} and pooled the rest into one "
            "level. Raise `max_levels=` to keep more; tuning groups them all by what they say about the class."
        )
    if weighing.doubtful:
        warn(
            f"Whole weights count as repeated rows, so they make these {weighing.n_rows:,} rows as sure as "
            f"{weighing.total:,.0f}. If they are survey weights, divide them by their sum, as in "
            "sample_weight / sample_weight.sum()."
        )
