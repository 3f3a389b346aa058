"""The learner that works from counts alone: count, score, search, estimate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from banlearn import limits
from banlearn.counting.counts import Counts
from banlearn.counting.passes import count, gather
from banlearn.counting.row_counts import RowCounts
from banlearn.counting.stored_counts import StoredCounts
from banlearn.data.attributes import Categories
from banlearn.data.chunk import Chunk
from banlearn.data.discovery import discover, take_survey
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks, Source
from banlearn.data.survey import Survey
from banlearn.data.weights import Weighing
from banlearn.errors import listing, warn
from banlearn.forest import Forest
from banlearn.learning.knowledge import Knowledge, arcs_of
from banlearn.learning.learner import Learner
from banlearn.learning.measuring import measure, mutual_information
from banlearn.learning.parameters import TextbookParameters
from banlearn.learning.smoothing import check_smoothing, estimate_network
from banlearn.learning.stream import Stream, can_hold
from banlearn.model.forests import network_of
from banlearn.model.model import Model
from banlearn.scores.criteria import Score
from banlearn.scores.gains import gain_matrix
from banlearn.search.best import best_forest, check_search
from banlearn.threads import thread_count

SPANNING_BONUS = 1e-6  # nats; TAN is a spanning tree, so it also takes the arcs that gain exactly nothing

Memory = Chunk | Stream  # what a later chunk is added to: the rows so far, or their counts


@dataclass(kw_only=True, eq=False)
class TextbookLearner(TextbookParameters, Learner):
    def learn(self, source: Source) -> Model:
        return self.learn_and_remember(source)[0]

    def learn_and_remember(self, source: Source) -> tuple[Model, Memory | None]:
        """The model and, unless the counts were too many to keep, what `add_chunk` can go on from."""
        schema, survey = self._discover(source)
        knowledge = self._checked(schema, survey.weighing)
        threads = self._threads(schema, survey.n_rows)
        counts = count(source, schema, survey.n_rows, threads)
        model = self._from_counts(schema, counts.as_rows(survey.weighing), knowledge, threads)
        return model, Stream.of_survey(schema, counts, survey) if isinstance(counts, StoredCounts) else None

    def add_chunk(self, memory: Memory | None, chunk: Chunk) -> tuple[Model, Memory]:
        options = self.column_options()
        threads = thread_count(self.n_jobs, chunk.table.n_rows * len(chunk.table.columns))
        if isinstance(memory, Stream):
            stream = memory.add(chunk, options, threads)
        else:
            held = Chunk.concatenate([chunk] if memory is None else [memory, chunk])
            if can_hold(held):
                return self.learn(Chunks.of(held)), held
            stream = Stream.start(held, options, threads)
        schema, counts = stream.cut(options)
        return self._from_counts(schema, counts, self._checked(schema, stream.weighing), threads), stream

    def cost_of(self, arcs: Any, source: Source) -> float:
        """The cost of the user's own structure."""
        score = self._score()
        schema, survey = self._discover(source)
        forest = Forest.of_arcs(arcs_of(arcs, schema, "arcs"), schema.names)
        counts = RowCounts(gather(source, schema, threads=1)).as_rows(survey.weighing)
        return measure(schema, forest, counts, score).cost

    def _from_counts(self, schema: Schema, counts: Counts, knowledge: Knowledge, threads: int) -> Model:
        score = self._score()
        gains = gain_matrix(counts, score, threads)
        payoffs = knowledge.constraints.payoffs(gains)
        if score.unpenalised:
            varies = np.array(counts.n_levels) > 1
            np.add(payoffs[:-1], SPANNING_BONUS, out=payoffs[:-1], where=varies & varies[:, None])
        pair_gains = gains if len(gains) <= limits.MAX_POSTERIOR_ATTRIBUTES else None
        del gains  # a wide table's search needs the memory
        forest = best_forest(payoffs, mutual_information(counts), self.search, self.seed())
        network = network_of(estimate_network(schema, counts, forest, self.smoothing))
        structure = replace(measure(schema, forest, counts, score), optimal=self.search != "greedy")
        return self.assemble(structure, network, counts, knowledge, pair_gains)

    def _score(self) -> Score:
        return Score(self.criterion, self.penalty, self.equivalent_sample_size, self.mit_level)

    def _threads(self, schema: Schema, n_rows: int) -> int:
        """Counting takes time by the rows, and scoring by the levels."""
        return thread_count(self.n_jobs, max(n_rows, sum(schema.n_levels)) * len(schema.attributes))

    def _discover(self, source: Source) -> tuple[Schema, Survey]:
        options = self.column_options()
        survey = take_survey(source, options)
        schema = discover(source, survey, options)
        limits.check_tables(schema.names, schema.n_levels, len(schema.target.classes))
        return schema, survey

    def _checked(self, schema: Schema, weighing: Weighing) -> Knowledge:
        """Refuse and warn before the long work."""
        self._score()
        check_search(self.search, len(schema.attributes))
        check_smoothing(self.smoothing)
        if pooled := [each.name for each in schema.attributes if isinstance(each, Categories) and each.pooled]:
            warn(
                f"Kept the {self.max_levels:,} commonest values of {listing(pooled)} and pooled the rest into one "
                "level. Raise `max_levels=` to keep more; tuning groups them all by what they say about the class."
            )
        if weighing.doubtful:
            warn(
                f"Whole weights count as repeated rows, so sample_weight makes these {weighing.n_rows:,} rows as sure "
                f"as {weighing.total:,.0f}. If they are survey weights, pass sample_weight / sample_weight.sum()."
            )
        return self.knowledge(schema)
