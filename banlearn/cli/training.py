"""What `fit` and `evaluate` start from: a table's rows, and the learner that the options describe."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from banlearn import progress
from banlearn.cli.learners import learner_of, respelt
from banlearn.cli.row_columns import groups_of, times_of, weights_of
from banlearn.cli.terminal import tell
from banlearn.data.chunk import Chunk
from banlearn.data.names import name_key
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks
from banlearn.data.target import BINARY, Target
from banlearn.errors import BanlearnError
from banlearn.learning.learner import Learner
from banlearn.reading.options import ReadOptions, find_columns
from banlearn.reading.training_file import TrainingFile

ROLES = ("weight", "group", "time")  # the options that name a column which is about the rows, and is no attribute


@dataclass(frozen=True)
class Training:
    """`roles` has the file's column for each of the ROLES that was given."""

    learner: Learner
    file: TrainingFile
    roles: dict[str, str]

    def source(self) -> Chunks:
        """The rows in blocks or, since a group's rows may be anywhere in the file, all at once."""
        if "group" in self.roles:
            return Chunks.of(self.loaded())
        return Chunks(lambda stage: map(self._attributes_only, self._weighed(stage)))

    def loaded(self) -> Chunk:
        """All the rows in memory, with their weights and groups."""
        chunk = self._attributes_only(self._whole)
        if name := self.roles.get("group"):
            chunk = replace(chunk, groups=groups_of(self._whole.table.columns[name]))
        return chunk

    def times(self) -> np.ndarray | None:
        name = self.roles.get("time")
        return None if name is None else times_of(self._whole.table.columns[name], name)

    def arc_frequencies(self, schema: Schema, n_resamples: int) -> pd.DataFrame:
        from banlearn.learning.bootstrap import bootstrap  # a fit without it needn't wait for joblib

        return bootstrap(self.learner, self.loaded(), schema, n_resamples).arc_frequencies

    @cached_property
    def _whole(self) -> Chunk:
        return Chunk.concatenate(list(self._weighed("Loading")))

    def _weighed(self, stage: str) -> Iterator[Chunk]:
        name = self.roles.get("weight")
        if name is None:
            yield from self.file.chunks(stage)
            return
        has_rows = False
        for chunk in self.file.chunks(stage):
            weights = weights_of(chunk.table.columns[name], name)
            if weights.any():
                has_rows = True
                yield replace(chunk, weights=weights).take(np.flatnonzero(weights))
        if not has_rows:
            raise BanlearnError(f"Every weight in {name!r} is 0.")

    def _attributes_only(self, chunk: Chunk) -> Chunk:
        columns = {name: cells for name, cells in chunk.table.columns.items() if name not in self.roles.values()}
        return replace(chunk, table=replace(chunk.table, columns=columns))


@contextmanager
def open_training(table: str, target: str, positive: str | None, options: dict[str, Any]) -> Iterator[Training]:
    """`options` are those for the file, its columns and the model, and any of the ROLES."""
    parameters = dict(options)
    typed_roles = {role: name for role in ROLES if (name := parameters.pop(role, None))}
    reading = {each.name: parameters.pop(each.name) for each in fields(ReadOptions) if each.name in parameters}
    needed = set(map(name_key, typed_roles.values()))
    reading["drop"] = [name for name in reading["drop"] if name_key(name) not in needed]
    is_quiet = parameters.pop("verbose") is False
    learner = learner_of(parameters | {"n_jobs": reading["n_jobs"]})
    with (
        progress.muted() if is_quiet else nullcontext(),
        TrainingFile.open(table, ReadOptions(target, **reading)) as file,
    ):
        roles = {role: _role_column(file, role, name) for role, name in typed_roles.items()}
        attributes = [name for name in file.columns if name not in (file.target, *roles.values())]
        if roles and not attributes:
            raise BanlearnError("The table has no column left to predict from.")
        learner = replace(
            respelt(learner, attributes),
            categorical=[name for name in file.categorical if name in attributes] or None,
            numeric=[name for name in file.numeric if name in attributes] or None,
            spelling=file.spelling,
        )
        yield Training(_about_the_second_class(learner, file, positive), file, roles)


def _role_column(file: TrainingFile, role: str, typed: str) -> str:
    [name] = find_columns([typed], list(file.columns), f"which --{role} names")
    if name == file.target:
        raise BanlearnError(f"--{role} and --target both name {name!r}.")
    return name


def _about_the_second_class(learner: Any, file: TrainingFile, positive: str | None) -> Learner:
    """Check the positive class before the long work, and turn monotonic directions to be about the second class."""
    directions = getattr(learner, "monotonic_cst", None)
    if not directions and positive is None:
        return learner
    target = reduce(Target.merge, (chunk.target for chunk in file.chunks("Finding the classes")))
    if positive is None and len(target.classes) == BINARY:
        tell(f"Note: --increasing and --decreasing are about P({target.classes[1]}). To change that, pass --positive.")
    if target.positive(positive) == 0 and directions:
        return replace(learner, monotonic_cst={name: -direction for name, direction in directions.items()})
    return learner
