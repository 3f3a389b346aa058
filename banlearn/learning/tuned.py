"""The learner that tunes for P(class | attributes): prepare the rows, tune, and put the result in the user's order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from banlearn import progress
from banlearn.counting.passes import gather
from banlearn.counting.row_counts import RowCounts
from banlearn.data.attributes import Bins
from banlearn.data.discovery import discover_schema, take_survey
from banlearn.data.options import ColumnOptions, is_whole
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks, Source
from banlearn.data.weights import Weighing
from banlearn.errors import BanlearnError, check_choice
from banlearn.inference.factors import SUBTYPE
from banlearn.learning.families import Families
from banlearn.learning.knowledge import Knowledge
from banlearn.learning.learner import Learner
from banlearn.learning.measuring import measured
from banlearn.learning.parameters import TunedParameters
from banlearn.learning.recording import with_baseline
from banlearn.learning.tuning.copies import DistinctRows
from banlearn.learning.tuning.monotonic import Directions, directions_of, in_order, without_arcs
from banlearn.learning.tuning.ordering import Ordering
from banlearn.learning.tuning.preparing import Observations, fine_positions, with_telling_gaps
from banlearn.learning.tuning.subtypes.profiles import profiles
from banlearn.learning.tuning.tuner import Tuned, tune
from banlearn.limits import MAX_LEVELS, MAX_POSTERIOR_ATTRIBUTES, MAX_SUBTYPES
from banlearn.model.model import Model
from banlearn.model.records import Tuning
from banlearn.scores.criteria import Score
from banlearn.threads import thread_count

PROFILED_ROWS = 5_000  # So many rows are enough to describe the subtypes by.

_thread_pools = cache(ThreadpoolController)


@dataclass(kw_only=True, eq=False)
class TunedLearner(TunedParameters, Learner):
    def learn(self, source: Source) -> Model:
        # With one thread in BLAS, the sums, and so the result, don't depend on the number of cores.
        with progress.showing(self.verbose), _thread_pools().limit(limits=1, user_api="blas"):
            return self._learn(source)

    def _learn(self, source: Source) -> Model:
        options = self._column_options()
        n_subtypes = self._n_subtypes()
        survey = take_survey(source, options)
        if survey.weighing.doubtful:
            survey = replace(survey, weighing=replace(survey.weighing, whole=False))
        discovered = discover_schema(survey, options)
        monotonic = [discovered.names[i] for i in directions_of(self.monotonic_cst, discovered, self.max_levels)]
        discovered = self.selected(source, survey, discovered, options, needed=monotonic)
        directions = directions_of(self.monotonic_cst, discovered, self.max_levels)
        schema = _with_fixed_cuts(in_order(discovered, directions), options.given_bins(discovered.columns))
        knowledge = without_arcs(self.knowledge(schema), directions, schema)
        if knowledge.prior is None and not survey.weighing.whole:
            # The fit leaves out the classes' own weights, which would waste the lighter classes' rows.
            knowledge = replace(knowledge, prior=survey.weighing.totals / survey.weighing.total)
        threads = thread_count(self.n_jobs, survey.n_rows * len(schema.attributes))

        ordering, observations = _observations(source, schema, survey.weighing, options, threads)
        rng = np.random.default_rng(options.seed)
        whole = observations.dealt(self.max_levels, rng)
        if self.missing == "auto":
            whole = with_telling_gaps(whole, observations, self.max_levels)
        constraints = knowledge.constraints.among(ordering.attributes.tolist())
        tuned = tune(whole, constraints, ordering.directions(directions), n_subtypes, self._merges_bins, rng)

        back = ordering.inverse(tuned.whole.schema)
        # Tuning coded grouped values out of fold, so the rows are counted again as the model reads them.
        rows = gather(source, back.schema(tuned.whole.schema), threads)
        model = self._as_model(tuned, back, knowledge, directions, RowCounts(rows).as_rows(survey.weighing))
        return with_baseline(model, survey)

    @property
    def _merges_bins(self) -> bool:
        return str(self.bins) == "auto" or isinstance(self.bins, Mapping)

    def _n_subtypes(self) -> int | None:
        if str(self.subtypes) == "auto":
            return None
        if not is_whole(self.subtypes, 1, MAX_SUBTYPES):
            raise BanlearnError(
                f'`subtypes=` must be "auto" or a whole number from 1 to {MAX_SUBTYPES}; got {self.subtypes!r}.'
            )
        return int(self.subtypes)

    def _column_options(self) -> ColumnOptions:
        check_choice("missing", self.missing, ("auto", "marginalize", "level"))
        missing = "marginalize" if self.missing == "auto" else self.missing
        options = self.column_options(missing=missing, bins="mdl" if str(self.bins) == "auto" else self.bins)
        if self._merges_bins:
            options = replace(options, default_rule=fine_positions)
        return replace(options, max_levels=MAX_LEVELS)  # Tuning groups the values, so none are pooled before it.

    def _as_model(
        self, tuned: Tuned, back: Ordering, knowledge: Knowledge, directions: Directions, counts: RowCounts
    ) -> Model:
        schema = back.schema(tuned.whole.schema)
        network = back.network(tuned.network)
        n_subtypes = network.components[SUBTYPE]
        order = back.attributes
        scored = tuned.scored
        n_rows = round(float(counts.classes.sum()))
        structure = replace(
            measured(schema, Families.of(counts, network.dag), counts, Score()),
            n_rows=float(n_rows),
            tuned=True,
            n_subtypes=n_subtypes,
            gains=n_rows * tuned.arc_worth[order],
            class_information=scored.information[order],
        )
        interacting = {child for _, child in scored.arcs.interacting if not tuned.teacher_shares}
        tuning = Tuning(
            rows=scored.n_rows,
            held_out_log_loss=tuned.held_out_loss,
            penalty=1.0,
            shrinkage=scored.ridge,
            blend=scored.shares,
            attribute_weights=dict(zip(schema.names, scored.powers[order].tolist(), strict=True)),
            bins={each.name: each.n_ordered for each in schema.attributes if isinstance(each, Bins)},
            interactions=[name for name, i in zip(schema.names, order, strict=True) if i in interacting],
            teacher=tuned.teacher_shares,
            monotonic={schema.names[i]: direction for i, direction in directions.items()},
        )
        if n_subtypes > 1:
            rows = back.rows(tuned.whole.at_most(PROFILED_ROWS, np.random.default_rng(0)).rows)
            tuning = replace(tuning, subtypes=n_subtypes, profiles=profiles(schema, network, rows))
        pair_gains = scored.arcs.pair_gains[np.ix_(order, order)] if len(order) <= MAX_POSTERIOR_ATTRIBUTES else None
        return self.assemble(structure, network, counts, knowledge, pair_gains, tuning)


def _observations(
    source: Source, schema: Schema, weighing: Weighing, options: ColumnOptions, threads: int
) -> tuple[Ordering, Observations]:
    """The rows without their copies, in an order of their own."""
    progress.report("Looking for copies of rows", 0)
    distinct = DistinctRows.of(gather(source, schema, threads), weighing)
    ordering = Ordering.by_content(schema, distinct.rows)
    ordered = distinct.recoded(ordering.rows(distinct.rows))
    groups = _groups(source)
    return ordering, Observations.of(ordering.schema(schema), ordered, groups, options.cut_rules(schema.columns))


def _groups(source: Source) -> np.ndarray | None:
    """Each row's group. Only rows that are in memory, and so in one chunk, can have them."""
    if not (isinstance(source, Chunks) and source.in_memory):
        return None
    [chunk] = source.read("Finding groups")
    return chunk.groups


def _with_fixed_cuts(schema: Schema, names: Mapping[str, Any]) -> Schema:
    """Where the user gave a number of bins, tuning merges none."""
    attributes = (
        replace(each, fixed=True) if isinstance(each, Bins) and each.name in names else each
        for each in schema.attributes
    )
    return replace(schema, attributes=tuple(attributes))
