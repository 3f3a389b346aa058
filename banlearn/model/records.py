"""What a model remembers of how it was made."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class TrainingCounts:
    """classes[c] and levels[i][c, x] count the training rows. What a class has beyond its levels are its gaps."""

    classes: np.ndarray
    levels: list[np.ndarray]


@dataclass(frozen=True)
class Mark:
    """A value that a `share` of a subtype's rows have, against `overall` of all rows."""

    attribute: str
    value: str
    share: float
    overall: float


@dataclass(frozen=True)
class Profile:
    """A subtype's share of the training rows, the shares of its classes, and the values that mark it."""

    subtype: int
    share: float
    classes: dict[str, float]
    marks: list[Mark]


@dataclass(frozen=True)
class Tuning:
    """What `TunedBANClassifier` chose.

    Attributes
    ----------
    rows : int
        The rows that it tuned on, copies aside.
    held_out_log_loss : float
        On the inner folds. It guided the choices, so it is optimistic.
    penalty : float
        The multiple of MDL's penalty that an arc between dependent attributes had to pay. Only older models have
        one other than 1.
    shrinkage : float
        The ridge on the fitted table entries.
    blend : dict
        The weights of the three fits that were added up: "counts", "lines" and "curves".
    attribute_weights : dict
        The power on each attribute's table in the "counts" fit.
    bins : dict
        The number of bins for each column that was cut.
    interactions : list of str
        The attributes whose arc was chosen because the pair predicts the class better together.
    monotonic : dict
        By column, 1 or -1: the way that it moves the probability of the second class.
    subtypes : int
        The states of the hidden node; 1 if there is none.
    profiles : list of Profile
        What each subtype is, the largest first.
    teacher : dict
        The weights of the models whose probabilities taught the subtypes. It is empty if there was no teacher.
    """

    rows: int
    held_out_log_loss: float
    penalty: float
    shrinkage: float
    blend: dict[str, float]
    attribute_weights: dict[str, float]
    bins: dict[str, int]
    interactions: list[str]
    monotonic: dict[str, int] = field(default_factory=dict)
    subtypes: int = 1
    profiles: list[Profile] = field(default_factory=list)
    teacher: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Spelling:
    """How the training file was written, so that a file to predict is read alike."""

    na: list[str] = field(default_factory=list)
    styles: dict[str, str] = field(default_factory=dict)  # by column, the decimal mark or the order of dates
    units: dict[str, str] = field(default_factory=dict)
    numeric: list[str] = field(default_factory=list)  # the columns whose stray words are gaps
    encoding: str = "utf-8"
    header: bool = True
