"""The types of the model file's entries, which msgspec checks."""

from typing import Annotated, Any, Final, Literal

from msgspec import Meta, Struct

from banlearn.data.cells import Value
from banlearn.model.records import Spelling, Tuning

FORMAT = "banlearn-model"
VERSION: Final = 2

Probability = Annotated[float, Meta(ge=0, le=1 + 1e-9)]
Amount = Annotated[float, Meta(ge=0)]


class TargetEntry(Struct):
    name: str
    dtype: str
    classes: list[Value]
    prior: list[Probability]


class Node(Struct):
    """An attribute's place in the network. The rest of its entry is the fields of `Bins` or `Categories`."""

    name: str
    parent: str | None
    table: list[list[list[Probability]]]


class SubtypesEntry(Struct):
    bias: list[list[float]]
    tilts: list[list[list[list[float]]]]


class CountsEntry(Struct):
    classes: list[Amount]
    levels: list[list[list[Amount]]]


class Scores(Struct):
    criterion: Annotated[str, Meta(pattern=r"^\w+$")]
    n_rows: Annotated[float, Meta(gt=0)]
    cost: float
    log_likelihood: float
    naive_log_likelihood: float
    gains: list[float]
    arc_information: list[float]
    class_information: list[Amount]


class ArcLists(Struct):
    required: list[tuple[str, str]]
    forbidden: list[tuple[str, str]]


class Document(Struct):
    format: str
    version: Literal[2]
    estimator: Literal["BANClassifier", "TunedBANClassifier"]
    parameters: dict[str, Any]
    columns: Annotated[tuple[str, ...], Meta(min_length=1)]
    named: bool
    target: TargetEntry
    attributes: list[dict[str, Any]]
    subtypes: SubtypesEntry | None
    counts: CountsEntry | None
    scores: Scores
    constraints: ArcLists
    costs: list[list[float]] | None
    tuning: Tuning | None
    spelling: Spelling
    positive: int | None
    pair_gains: list[list[float | None]] | None
