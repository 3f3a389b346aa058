"""From a file to its model. The file is checked in full."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf, prod
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from banlearn import atomic
from banlearn.data.attributes import Attribute, Bins, Categories
from banlearn.data.cells import plain
from banlearn.data.schema import Schema
from banlearn.data.target import Target
from banlearn.errors import BanlearnError
from banlearn.export.model_file.document import (
    FORMAT,
    VERSION,
    CalibrationEntry,
    ConstraintsEntry,
    CountsEntry,
    Document,
    Node,
    Scores,
    TargetEntry,
    Tilt,
)
from banlearn.export.model_file.migrations import upgraded
from banlearn.export.model_file.writing import labels_entry
from banlearn.graph import Arc, Dag
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.inference.plan import is_tractable
from banlearn.model.calibration import Calibration
from banlearn.model.model import Model
from banlearn.model.records import TrainingCounts
from banlearn.model.structure import ArcScore, Structure
from banlearn.search.constraints import Constraints

SUM_TOLERANCE = 1e-6
LARGEST_NUMBER = 1e6  # No log or weight in a network comes near this, and their sums can't overflow.
HEADER_BYTES = 64
LONGEST_TIME = 9e12  # seconds; beyond this, a date's microseconds overflow
LONGEST_LABEL = 2**16  # bytes


def read_model(path: atomic.AnyPath) -> Model:
    try:
        content = msgspec.json.decode(Path(path).read_text("utf-8-sig"))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        hint = "" if Path(path).suffix.lower() == ".json" else " In a command, the model comes before the table."
        raise BanlearnError(
            f"{path} is cut off, damaged or not a banlearn model: it isn't JSON ({error}).{hint}"
        ) from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise BanlearnError(f"{path} is not a banlearn model. Models come from `save`, or from `banlearn fit -o`.")
    version = content.get("version")
    if type(version) is int and version > VERSION:
        raise BanlearnError(
            f"{path} is from a newer banlearn: its format is version {version}, and this one reads up to {VERSION}. "
            "Upgrade banlearn."
        )
    try:
        return _model(msgspec.convert(upgraded(content), Document))
    except (msgspec.ValidationError, ValueError, TypeError, KeyError, OverflowError, AttributeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise BanlearnError(f"{path} is damaged: {cause}.") from error


def holds_a_model(path: atomic.AnyPath) -> bool:
    """Whether the file begins as those do that `write_model` writes."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return f'"format": "{FORMAT}"'.encode() in file.read(HEADER_BYTES)


def _model(document: Document) -> Model:
    """msgspec has checked the types. What is left to check is that the parts agree."""
    schema = _schema(document)
    size = len(schema.attributes)
    n_classes = len(schema.target.classes)
    network = _network(document, schema)
    constraints = _constraints(document.constraints, schema)
    pair_gains = None
    if document.pair_gains is not None:
        pair_gains = np.nan_to_num(_array(document.pair_gains, (size, size), "'pair_gains'"), nan=-inf)
    _expect(document.positive in (None, *range(n_classes)), "the positive class is not a class")
    _expect(document.baseline is None or document.baseline.describes(schema.attributes), "'baseline' doesn't fit")
    tuned = document.tuning is not None
    _expect(tuned == (document.estimator == "TunedBANClassifier"), f"its contents aren't a {document.estimator}'s")
    return Model(
        structure=replace(_structure(document.scores, schema, network), tuned=tuned, tiers=constraints.tiers),
        network=network,
        calibration=_calibration(document.calibration, size),
        counts=None if document.counts is None else _counts(document.counts, schema),
        baseline=document.baseline,
        constraints=constraints,
        pair_gains=pair_gains,
        costs=None if document.costs is None else _array(document.costs, (n_classes, n_classes), "'costs'"),
        tuning=document.tuning,
        spelling=document.spelling,
        parameters=document.parameters,
        positive=document.positive,
    )


def _schema(document: Document) -> Schema:
    attributes = tuple(map(_attribute, document.attributes))
    schema = Schema(_target(document.target), attributes, document.columns, document.named, document.unselected)
    _expect(_distinct([*schema.columns, schema.target.name]), "a column or the target is named twice")
    names = set(schema.names)
    _expect(schema.names == [name for name in schema.columns if name in names], "attributes and columns don't match")
    _expect(set(schema.unselected) <= set(schema.columns) - names, "the unselected columns don't match the others")
    return schema


def _target(entry: TargetEntry) -> Target:
    dtype = np.dtype(entry.dtype)
    usable = dtype.kind in "biufOUSMm" and dtype.itemsize < LONGEST_LABEL
    _expect(usable and _distinct(entry.classes), "the target has no usable classes")
    labels = [str(label).encode("latin-1") for label in entry.classes] if dtype.kind == "S" else entry.classes
    classes = np.array(labels, dtype)
    _expect(labels_entry(classes) == entry.classes, "the classes don't fit their dtype")
    return Target(entry.name, classes)


def _attribute(entry: dict[str, Any]) -> Attribute:
    attribute: Attribute
    if "cuts" in entry:
        attribute = msgspec.convert(entry, Bins)
        numbers = attribute.cuts + attribute.special
        _expect(attribute.kind != "text", f"{attribute.name!r} is text with cuts")
        _expect(
            all(low < high for low, high in pairwise(attribute.cuts)),
            f"the cuts of {attribute.name!r} are out of order",
        )
    else:
        attribute = _categories(msgspec.convert(entry, Categories))
        numbers = () if attribute.kind == "text" else tuple(map(float, attribute.values))
    is_time = attribute.kind not in ("text", "number")
    _expect(
        not is_time or all(abs(each) < LONGEST_TIME for each in numbers), f"{attribute.name!r} has an impossible time"
    )
    return attribute


def _categories(read: Categories) -> Categories:
    values = tuple(
        float(value) if read.kind != "text" and isinstance(value, str) else plain(value) for value in read.values
    )
    _expect(not values or _distinct(values), f"{read.name!r} repeats a value")
    if read.groups is not None:
        numbered = set(read.groups) == set(range(len(set(read.groups))))
        _expect(numbered and len(read.groups) == len(values), f"the groups of {read.name!r} don't fit its values")
    return replace(read, values=values)


def _network(document: Document, schema: Schema) -> Network:
    nodes = msgspec.convert(document.attributes, list[Node])
    arcs = _arcs([(parent, node.name) for node in nodes for parent in node.parents], schema)
    dag = Dag.of_arcs(arcs, schema.names)
    _expect(list(arcs) == sorted(dag.arcs, key=lambda arc: arc[::-1]), "parents are repeated or out of order")
    n_classes = len(schema.target.classes)
    n_levels = schema.n_levels
    _expect(dag.most_parents <= 1 or is_tractable(dag, n_levels), "its network is too dense")

    def table(variables: tuple[int, ...], numbers: list[Any], what: str) -> Factor:
        logs = _logs(numbers, (n_classes, *(n_levels[i] for i in variables)), what)
        _expect(abs(np.exp(logs.clip(max=1)).sum(-1) - 1).max() < SUM_TOLERANCE, f"{what} doesn't sum to 1")
        return Factor(variables, logs[:, None])

    tables = [table(dag.family(i), node.log_table, f"the table of {node.name!r}") for i, node in enumerate(nodes)]
    return Network(dag, table((), document.target.log_prior, "the class prior"), tables, _tilts(document.tilts, schema))


def _tilts(entries: list[Tilt], schema: Schema) -> list[Factor]:
    """They all have the same subtypes, and either each class has its own or the classes share them."""
    if not entries:
        return []
    components = np.shape(entries[0].logs)[:2]
    _expect(components[0] in (1, len(schema.target.classes)) and prod(components[1:]) > 1, "the tilts don't fit")
    tilts = []
    for entry in entries:
        variables = () if entry.attribute is None else (schema.index(entry.attribute),)
        shape = (*components, *(schema.attributes[i].n_levels for i in variables))
        tilts.append(Factor(variables, _logs(entry.logs, shape, f"the tilt of {entry.attribute!r}")))
    return tilts


def _structure(entry: Scores, schema: Schema, network: Network) -> Structure:
    scores = msgspec.structs.asdict(entry)
    for name in ("gains", "arc_information", "class_information", "mutual_information"):
        if scores[name] is not None:
            scores[name] = _array(scores[name], (len(schema.attributes),), repr(name))
    scores["shared_arcs"] = {
        (schema.index(arc.parent), schema.index(arc.child)): ArcScore(arc.gain, arc.information)
        for arc in entry.shared_arcs
    }
    return Structure(schema, network.dag, n_subtypes=network.components[1], **scores)


def _constraints(entry: ConstraintsEntry, schema: Schema) -> Constraints:
    constraints = Constraints(
        required=_arcs(entry.required, schema),
        forbidden=_arcs(entry.forbidden, schema),
        tiers=tuple(tuple(map(schema.index, tier)) for tier in entry.tiers),
        allowed=None if entry.allowed is None else _arcs(entry.allowed, schema),
    )
    constraints.check(schema.names, max_parents=len(schema.attributes))
    return constraints


def _calibration(entry: CalibrationEntry, size: int) -> Calibration:
    _expect(len(entry.weights) == size or not entry.overlap, "the calibration doesn't fit the attributes")
    _expect(max([entry.overlap, *entry.weights]) < LARGEST_NUMBER, "the calibration has an impossible number")
    return Calibration(entry.overlap, np.array(entry.weights))


def _counts(entry: CountsEntry, schema: Schema) -> TrainingCounts:
    classes = _array(entry.classes, (len(schema.target.classes),), "the classes' counts")
    return TrainingCounts(classes, _by_level(entry.levels, classes.shape, schema, "counts"))


def _by_level(lists: list[Any], shape: tuple[int, ...], schema: Schema, what: str) -> list[np.ndarray]:
    """An array per attribute, whose last axis is its levels."""
    _expect(len(lists) == len(schema.attributes), f"the {what} don't fit the attributes")
    return [
        _array(numbers, (*shape, attribute.n_levels), f"the array of {what} for {attribute.name!r}")
        for numbers, attribute in zip(lists, schema.attributes, strict=True)
    ]


def _arcs(pairs: list[tuple[str, str]], schema: Schema) -> tuple[Arc, ...]:
    return tuple((schema.index(parent), schema.index(child)) for parent, child in pairs)


def _expect(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _distinct(items: Sequence[object]) -> bool:
    return 0 < len(set(items)) == len(items)


def _array(numbers: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = np.array(numbers, float)
    _expect(array.shape == shape or array.size == prod(shape) == 0, f"{what} has shape {array.shape}, not {shape}")
    return array.reshape(shape)


def _logs(numbers: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    logs = _array(numbers, shape, what)
    _expect(bool((abs(logs) < LARGEST_NUMBER).all()), f"{what} has an impossible number")
    return logs
