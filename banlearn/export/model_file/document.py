"""The types of the model file's entries, which msgspec checks."""

from typing import Annotated, Any, Final, Literal

from msgspec import Meta, Struct

from banlearn.data.baseline import Baseline
from banlearn.data.cells import Value
from banlearn.model.records import Spelling, Tuning

FORMAT = "banlearn-model"
VERSION: Final = 3

Amount = Annotated[float, Meta(ge=0)]


class TargetEntry(Struct):
    name: str
    dtype: str
    classes: list[Value]
    log_prior: list[float]


class Node(Struct):
    """An attribute's place in the network. The rest of its entry is the fields of `Bins` or `Categories`."""

    name: str
    parents: list[str]
    log_table: list[Any]


class Tilt(Struct):
    attribute: str | None
    logs: list[Any]


class CalibrationEntry(Struct):
    overlap: Amount
    weights: list[Amount]


class CountsEntry(Struct):
    classes: list[Amount]
    levels: list[list[list[Amount]]]


class SharedArc(Struct):
    parent: str
    child: str
    gain: float
    information: float


class Scores(Struct):
    criterion: Annotated[str, Meta(pattern=r"^\w+$")]
    n_rows: Annotated[float, Meta(gt=0)]
    cost: float
    log_likelihood: float
    naive_log_likelihood: float
    gains: list[float]
    arc_information: list[float]
    class_information: list[Amount]
    mutual_information: list[Amount] | None
    optimal: bool
    shared_arcs: list[SharedArc]


class ConstraintsEntry(Struct):
    required: list[tuple[str, str]]
    forbidden: list[tuple[str, str]]
    tiers: list[list[str]]
    allowed: list[tuple[str, str]] | None


class Document(Struct):
    format: str
    version: Literal[3]
    estimator: Literal["BANClassifier", "TunedBANClassifier"]
    parameters: dict[str, Any]
    columns: Annotated[tuple[str, ...], Meta(min_length=1)]
    named: bool
    unselected: tuple[str, ...]
    target: TargetEntry
    attributes: list[dict[str, Any]]
    tilts: list[Tilt]
    calibration: CalibrationEntry
    counts: CountsEntry | None
    baseline: Baseline | None
    scores: Scores
    constraints: ConstraintsEntry
    costs: list[list[float]] | None
    tuning: Tuning | None
    spelling: Spelling
    positive: int | None
    pair_gains: list[list[float | None]] | None
