"""The training rows as codes, for the steps that need more than counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import TypeVar

import numpy as np

from banlearn.data.chunk import Chunk
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.data.sources import Source
from banlearn.data.survey import Survey
from banlearn.data.weights import Weighing
from banlearn.learning.hashed_sample import HashedSample

T = TypeVar("T")

# A wide table gives fewer rows to the sample, so that the work on it stays a small part of the fit.
SAMPLE_CELLS = 2**19
FEWEST_ROWS, MOST_ROWS = 1_000, 20_000

TELLING_ROWS = 500  # A smaller part of the rows is too noisy to stand for the rest.


@dataclass(frozen=True)
class CodedRows:
    """A source whose rows are encoded as they are visited, with their weights in observations."""

    source: Source
    schema: Schema
    weighing: Weighing
    has_every_row: bool
    threads: int = 1
    held: Rows | None = None  # They needn't be encoded again if the counts have kept them.

    @classmethod
    def of(cls, source: Source | None, schema: Schema, survey: Survey, threads: int = 1) -> "CodedRows":
        """The survey's sample serves if it has every row, and has to serve if the source can't be read again."""
        sampled_all = survey.sample.share == 1
        if source is None or sampled_all:
            return cls(survey.sample.source, schema, survey.weighing, sampled_all, threads)
        return cls(source, schema, survey.weighing, True)

    def combine(self, stage: str, visit: Callable[[Rows], T], merge: Callable[[T, T], T]) -> T:
        if self.held is not None:
            return visit(self.held)
        encode = partial(encoded, schema=self.schema, weighing=self.weighing, threads=self.threads)
        return self.source.combine(stage, lambda chunk: visit(encode(chunk)), merge)

    @property
    def are_too_few(self) -> bool:
        """Whether nearly all the rows are gone, as when `partial_fit` goes on from a pickle, which holds none."""
        return not self.has_every_row and self.combine("Sampling", len, add) < TELLING_ROWS

    @cached_property
    def sample(self) -> HashedSample:
        """The rows that EM and calibration work on."""
        return self.sample_of(int(np.clip(SAMPLE_CELLS // max(len(self.schema.attributes), 1), FEWEST_ROWS, MOST_ROWS)))

    def sample_of(self, size: int) -> HashedSample:
        sample = self.combine("Sampling", partial(HashedSample.of, size=size), HashedSample.merge)
        return replace(sample, complete=sample.complete and self.has_every_row)


def encoded(chunk: Chunk, schema: Schema, weighing: Weighing, threads: int = 1) -> Rows:
    rows = schema.encode_chunk(chunk, threads)
    return replace(rows, weights=weighing.as_observations(rows.weights, rows.labels))
