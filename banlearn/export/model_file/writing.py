"""From a model to its file."""

import json
from dataclasses import asdict
from math import inf
from typing import Any

import msgspec
import numpy as np

from banlearn import atomic
from banlearn.data.attributes import Attribute, Categories
from banlearn.errors import BanlearnError
from banlearn.export.model_file.document import (
    FORMAT,
    VERSION,
    CalibrationEntry,
    ConstraintsEntry,
    CountsEntry,
    Document,
    Scores,
    SharedArc,
    TargetEntry,
    Tilt,
)
from banlearn.graph import Arc
from banlearn.model.model import Model
from banlearn.model.records import TrainingCounts
from banlearn.model.structure import Structure
from banlearn.search.constraints import Constraints


def write_model(path: atomic.AnyPath, model: Model) -> None:
    entries = msgspec.structs.asdict(_document(model))
    lines = (f"{json.dumps(key)}: {json.dumps(msgspec.to_builtins(value))}" for key, value in entries.items())
    atomic.write(path, "{\n" + ",\n".join(lines) + "\n}\n")


def _document(model: Model) -> Document:
    schema, network = model.structure.schema, model.network
    names = schema.names
    attributes = [
        {**_attribute_entry(attribute), "parents": [names[i] for i in parents], "log_table": table.logs[:, 0].tolist()}
        for attribute, parents, table in zip(schema.attributes, network.dag.parents, network.tables, strict=True)
    ]
    tilts = [Tilt(names[tilt.variables[0]] if tilt.variables else None, tilt.logs.tolist()) for tilt in network.tilts]
    pair_gains = None
    if model.pair_gains is not None:
        pair_gains = [[None if gain == -inf else gain for gain in row] for row in model.pair_gains.tolist()]
    dtype = "U" if model.classes.dtype.kind == "U" else model.classes.dtype.str
    return Document(
        format=FORMAT,
        version=VERSION,
        estimator="TunedBANClassifier" if model.tuning else "BANClassifier",
        parameters=model.parameters,
        columns=schema.columns,
        named=schema.named,
        unselected=schema.unselected,
        target=TargetEntry(schema.target.name, dtype, labels_entry(model.classes), network.prior.logs[:, 0].tolist()),
        attributes=attributes,
        tilts=tilts,
        calibration=CalibrationEntry(float(model.calibration.overlap), model.calibration.weights.tolist()),
        counts=_counts_entry(model.counts),
        baseline=model.baseline,
        scores=_scores_entry(model.structure),
        constraints=_constraints_entry(model.constraints, names),
        costs=None if model.costs is None else model.costs.tolist(),
        tuning=model.tuning,
        spelling=model.spelling,
        positive=model.positive,
        pair_gains=pair_gains,
    )


def _scores_entry(structure: Structure) -> Scores:
    names = structure.schema.names
    numbers = set(Scores.__struct_fields__) - {"shared_arcs"}
    shared = [SharedArc(names[i], names[j], *map(float, score)) for (i, j), score in structure.shared_arcs.items()]
    return Scores(shared_arcs=shared, **{name: np.asarray(getattr(structure, name)).tolist() for name in numbers})


def _constraints_entry(constraints: Constraints, names: list[str]) -> ConstraintsEntry:
    def named(arcs: tuple[Arc, ...]) -> list[tuple[str, str]]:
        return [(names[parent], names[child]) for parent, child in arcs]

    return ConstraintsEntry(
        required=named(constraints.required),
        forbidden=named(constraints.forbidden),
        tiers=[[names[i] for i in tier] for tier in constraints.tiers],
        allowed=None if constraints.allowed is None else named(constraints.allowed),
    )


def _counts_entry(counts: TrainingCounts | None) -> CountsEntry | None:
    return None if counts is None else CountsEntry(counts.classes.tolist(), [n.tolist() for n in counts.levels])


def _attribute_entry(attribute: Attribute) -> dict[str, Any]:
    entry = asdict(attribute)
    del entry["markers"]  # The file's "spelling" has them.
    if isinstance(attribute, Categories):  # JSON has no infinity
        entry["values"] = [str(value) if value in (inf, -inf) else value for value in attribute.values]
    return entry


def labels_entry(classes: np.ndarray) -> list[Any]:
    if classes.dtype.kind in "Mm":
        return classes.astype(np.int64).tolist()
    if classes.dtype.kind == "S":
        return [label.decode("latin-1") for label in classes]
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    if odd := [label for label in labels if not isinstance(label, str | int | float)]:
        raise BanlearnError(f"A model file can't hold the label {odd[0]!r}. Fit with text or numbers as labels.")
    return labels
