"""The model file: versioned JSON, checked in full on load. docs/formats.md describes it."""

import json
from dataclasses import asdict, fields
from itertools import pairwise
from math import inf, isfinite
from pathlib import Path
from typing import Any, get_args, get_origin

import numpy as np

from banlearn.data.attributes import Attribute, Bins, Categories
from banlearn.data.cells import plain
from banlearn.data.discovery import is_quantity
from banlearn.data.options import ColumnOptions
from banlearn.data.schema import Schema
from banlearn.data.table import Target
from banlearn.errors import BanlearnError
from banlearn.files import atomic
from banlearn.model.fitted import Model, Spelling, Tuning
from banlearn.model.network import Network
from banlearn.model.structure import Structure
from banlearn.scores.criteria import COMPLEXITY
from banlearn.search.constraints import Constraints
from banlearn.search.forests import NONE, Arc, parents_from

FORMAT, VERSION = "banlearn-model", 2

_TOTALS = ("n_rows", "cost", "log_likelihood", "naive_log_likelihood")
_PER_ATTRIBUTE = ("gains", "arc_information", "class_information")


def write_model(path: atomic.AnyPath, model: Model, estimator: str, parameters: dict[str, Any]) -> None:
    schema, structure, network, names = model.schema, model.structure, model.network, model.schema.names
    classes = schema.target.classes
    document = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": estimator,
        "parameters": parameters,
        "columns": schema.columns,
        "named": schema.named,
        "target": {
            "name": schema.target.name,
            "dtype": "U" if classes.dtype.kind == "U" else classes.dtype.str,
            "classes": _labels(classes),
            "prior": network.prior.tolist(),
        },
        "attributes": [
            {
                **_attribute_entry(attribute),
                "parent": None if parent == NONE else names[parent],
                "table": table.tolist(),
            }
            for attribute, parent, table in zip(schema.attributes, network.parents, network.tables, strict=True)
        ],
        "scores": {
            "criterion": structure.criterion,
            **{key: getattr(structure, key) for key in _TOTALS},
            **{key: getattr(structure, key).tolist() for key in _PER_ATTRIBUTE},
        },
        "constraints": {
            key: [[names[i], names[j]] for i, j in arcs] for key, arcs in asdict(model.constraints).items()
        },
        "costs": None if model.costs is None else model.costs.tolist(),
        "tuning": None if model.tuning is None else asdict(model.tuning),
        "spelling": asdict(model.spelling),
        "pair_gains": None if model.gains is None else np.where(np.isinf(model.gains), None, model.gains).tolist(),  # type: ignore[call-overload]
    }
    entries = (f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in document.items())
    atomic.write(path, "{\n" + ",\n".join(entries) + "\n}\n")


def _attribute_entry(attribute: Attribute) -> dict[str, Any]:
    entry = asdict(attribute)
    if isinstance(attribute, Categories):  # JSON has no infinity
        entry["values"] = [str(value) if value in (inf, -inf) else value for value in attribute.values]
    return entry


def _upgrade_from_1(document: dict[str, Any]) -> None:
    document["spelling"] = asdict(Spelling()) | document["spelling"]
    columns = document["columns"]
    declared, _ = ColumnOptions(categorical=document["parameters"]["categorical"]).declared(columns)
    for entry in document["attributes"]:
        if "cuts" in entry:
            entry["origin"] = 0
            continue
        entry["values"], entry["groups"] = entry.pop("levels"), None
        finite = not any(isinstance(value, str) for value in entry["values"])
        if finite and not entry["pooled"] and is_quantity(entry["kind"], entry["values"], entry["name"] in declared):
            entry["ordered"] = True


def _labels(classes: np.ndarray) -> list[Any]:
    if classes.dtype.kind in "Mm":
        return classes.astype(np.int64).tolist()
    if classes.dtype.kind == "S":
        return [label.decode("latin-1") for label in classes]
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    if odd := [label for label in labels if not isinstance(label, str | int | float)]:
        raise BanlearnError(f"A model file can't hold the label {odd[0]!r}. Fit with text or numbers as labels.")
    return labels


def read_model(path: atomic.AnyPath) -> tuple[Model, str, dict[str, Any]]:
    """The model, its estimator's name, and that estimator's parameters."""
    try:
        document = json.loads(Path(path).read_text("utf-8-sig"), parse_constant=int)  # so NaN is an error
    except (ValueError, RecursionError) as error:
        raise BanlearnError(f"{path} is cut off, damaged or not a banlearn model: it isn't JSON ({error}).") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise BanlearnError(f"{path} is not a banlearn model. Models come from `save`, or from `banlearn fit -o`.")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise BanlearnError(
            f"{path} is from a newer banlearn: its format is version {version}, and this one reads up to {VERSION}. "
            "Upgrade banlearn."
        )
    try:
        _expect(type(version) is int and version >= 1, "unknown version")
        if version == 1:
            _upgrade_from_1(document)
        return _model(document), _field(document, "estimator", str), _field(document, "parameters", dict)
    except (ValueError, TypeError, KeyError, OverflowError, AttributeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise BanlearnError(f"{path} is damaged: {cause}.") from error


def _expect(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _field(entry: dict[str, Any], key: str, kind: Any) -> Any:
    _expect(isinstance(entry[key], kind), f"{key!r} has the wrong type")
    return entry[key]


def _distinct(entry: dict[str, Any], key: str, kind: Any) -> tuple[Any, ...]:
    items = _field(entry, key, list)
    _expect(all(isinstance(item, kind) for item in items), f"{key!r} holds a value of the wrong type")
    _expect(len(set(items)) == len(items), f"{key!r} repeats a value")
    _expect(all(isfinite(item) for item in items if isinstance(item, float)), f"{key!r} isn't finite")
    return tuple(items)


def _array(value: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = np.array(value, object)
    _expect(array.shape == shape, f"{what} has shape {array.shape}, not {shape}")
    _expect({type(number) for number in array.flat} <= {int, float}, f"{what} holds something other than numbers")
    _expect(np.isfinite(array := array.astype(float)).all(), f"{what} isn't finite")
    return array


def _distributions(value: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = _array(value, shape, what)
    _expect(((array >= 0) & (array <= 1)).all() and abs(array.sum(-1) - 1).max() < 1e-6, f"{what} doesn't sum to 1")
    return array


def _record(kind: Any, entry: dict[str, Any]) -> Any:
    """A dataclass whose fields are numbers, or lists or dicts of numbers or text."""
    for each in fields(kind):
        container = get_origin(each.type)
        value = _field(entry, each.name, container or object)
        items = value.values() if container is dict else value if container else [value]
        item_type = get_args(each.type)[-1] if container else each.type
        allowed: Any = int | float if item_type is float else item_type
        _expect(all(isinstance(item, allowed) for item in items), f"{each.name!r} has the wrong type")
        _expect(item_type is str or all(map(isfinite, items)), f"{each.name!r} isn't finite")
    return kind(**entry)


def _target(entry: dict[str, Any]) -> Target:
    labels, dtype = _distinct(entry, "classes", str | int | float), np.dtype(_field(entry, "dtype", str))
    _expect(labels and dtype.kind in "biufOUSMm" and dtype.itemsize < 2**16, "the target has no usable classes")
    classes = np.array([str(label).encode("latin-1") for label in labels] if dtype.kind == "S" else labels, dtype)
    _expect(_labels(classes) == list(labels), "the classes don't fit their dtype")
    return Target(_field(entry, "name", str), classes)


def _variable(entry: dict[str, Any]) -> Attribute:
    name, kind, gap_level = _field(entry, "name", str), entry["kind"], _field(entry, "gap_level", bool)
    _expect(
        kind in ("number", "date", "time", "duration") or (kind == "text" and "values" in entry),
        f"{name!r} is of an unknown kind",
    )
    values = _distinct(entry, "cuts", int | float) if "cuts" in entry else _distinct(entry, "values", str | int | float)
    _expect(kind != "date" or all(abs(value) < 9e12 for value in values), f"{name!r} has an impossible date")
    if "cuts" in entry:
        _expect(all(low < high for low, high in pairwise(values)), f"the cuts of {name!r} are out of order")
        return Bins(name, kind, tuple(map(float, values)), gap_level, _field(entry, "origin", int))
    levels = tuple(float(value) if kind == "number" and value in ("inf", "-inf") else plain(value) for value in values)
    groups = None if entry["groups"] is None else tuple(entry["groups"])
    return Categories(
        name, kind, levels, _field(entry, "pooled", bool), gap_level, _field(entry, "ordered", bool), groups
    )


def _model(document: dict[str, Any]) -> Model:
    target, entries = _target(document["target"]), _field(document, "attributes", list)
    columns = _distinct(document, "columns", str)
    schema = Schema(target, tuple(map(_variable, entries)), columns, _field(document, "named", bool))
    names, levels, size, n_classes = schema.names, schema.n_levels, len(entries), len(target.classes)
    index = {name: i for i, name in enumerate(names)}
    _expect(columns and names == [name for name in columns if name in index], "attributes and columns don't match")
    _expect(target.name not in columns, "the target is also a column")

    def arcs(pairs: Any) -> tuple[Arc, ...]:
        return tuple((index[parent], index[child]) for parent, child in pairs)

    parents = parents_from(
        arcs((each["parent"], each["name"]) for each in entries if each["parent"] is not None), names
    )
    tables = [
        _distributions(entry["table"], (n_classes, 1 if p == NONE else levels[p], r), f"the table of {entry['name']!r}")
        for entry, p, r in zip(entries, parents, levels, strict=True)
    ]
    network = Network(parents, _distributions(document["target"]["prior"], (n_classes,), "the class prior"), tables)
    scores = document["scores"]
    figures: dict[str, Any] = {key: float(_array(scores[key], (), repr(key))) for key in _TOTALS}
    figures |= {key: _array(scores[key], (size,), repr(key)) for key in _PER_ATTRIBUTE}
    _expect(figures["n_rows"] > 0 and (figures["class_information"] >= 0).all(), "a score is negative")
    _expect(scores["criterion"] in (*COMPLEXITY, "tuned"), "the criterion is unknown")
    structure = Structure(schema, parents, criterion=scores["criterion"], **figures)
    constraints = Constraints(*(arcs(document["constraints"][key]) for key in ("required", "forbidden")))
    constraints.check(names)
    gains, costs, tuning = document["pair_gains"], document["costs"], document["tuning"]
    if gains is not None:
        cells = np.array(gains, object).reshape(size, size)
        ruled_out = np.equal(cells, None)  # type: ignore[call-overload]
        gains = np.where(ruled_out, -np.inf, _array(np.where(ruled_out, 0, cells), (size, size), "'pair_gains'"))
    return Model(
        structure,
        network,
        constraints,
        gains,
        None if costs is None else _array(costs, (n_classes, n_classes), "'costs'"),
        None if tuning is None else _record(Tuning, tuning),
        _record(Spelling, document["spelling"]),
    )
