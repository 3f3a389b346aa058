"""The user's y as the class node, and a code per row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from banlearn import limits
from banlearn.data.cells import Value, plain
from banlearn.data.codes import code_type, count_codes, recode
from banlearn.errors import BanlearnError, listing

BINARY = 2  # classes


@dataclass(frozen=True)
class Target:
    """The class node: its name, and its labels, sorted and in the user's dtype.

    `declared_order` has the labels of an ordered Categorical, in its order.
    """

    name: str
    classes: np.ndarray
    declared_order: tuple[Value, ...] = ()

    def positions(self, classes: np.ndarray) -> np.ndarray:
        """Where each of those labels stands among ours; -1 if nowhere."""
        index = {plain(label): k for k, label in enumerate(self.classes)}
        return np.array([index.get(plain(label), -1) for label in classes], np.intp)

    def position(self, label: Any, option: str) -> int:
        """Where the class stands that the user means by a label or its text."""
        texts = [str(plain(each)) for each in self.classes]
        if str(plain(label)) not in texts:
            raise BanlearnError(
                f"`{option}=` names {label!r}, which is not a class. The classes are {listing(texts, 30)}."
            )
        return texts.index(str(plain(label)))

    def positive(self, label: Any) -> int | None:
        """That class's position or, without one, the second's of two."""
        if label is not None:
            return self.position(label, "positive")
        return 1 if len(self.classes) == BINARY else None

    def check_list_order(self, option: str) -> None:
        """Refuse an option's list by class, where the user may mean it in the declared order or in the sorted one."""
        labels = [plain(label) for label in self.classes]
        declared = sorted(set(labels) & set(self.declared_order), key=self.declared_order.index)
        if declared != [label for label in labels if label in declared]:
            raise BanlearnError(
                f"`{option}=` is a list, which could follow the order of the target's categories ({listing(declared)}) "
                f"or that of classes_ ({listing(labels)}). Give it by label, as a dict or a pandas object."
            )

    def merge(self, other: "Target") -> "Target":
        new = other.classes[self.positions(other.classes) < 0]
        if not len(new):
            return self
        if not len(self.classes):
            return other
        same_kind = self.classes.dtype.kind == new.dtype.kind
        classes = np.concatenate([self.classes, new], dtype=None if same_kind else object)
        limits.check_classes(len(classes), self.name)
        return replace(self, classes=classes[_label_order(classes, self.name)])


def as_target(y: Any) -> tuple[Target, np.ndarray]:
    """The class node, and each row's class code."""
    given = getattr(y, "name", None)
    name = given if isinstance(given, str) and given else "class"
    if isinstance(y, list | tuple):
        y = pd.Series(y, dtype=None if y else object)
    elif isinstance(y, pd.Categorical | pd.CategoricalIndex):
        y = pd.Series(y)
    elif not isinstance(y, pd.Series):
        y = np.asarray(y)
    if y.ndim != 1:
        raise BanlearnError(f"y should be a 1d array with one label per row; got shape {y.shape}.")
    declared_order: tuple[Value, ...] = ()
    if isinstance(y.dtype, pd.CategoricalDtype):
        codes, classes = y.array.codes, y.dtype.categories.to_numpy()
        declared_order = tuple(map(plain, classes)) if y.dtype.ordered else ()
    else:
        try:
            codes, distinct = pd.factorize(y)
        except TypeError as error:
            raise BanlearnError(f"Unknown label type in the target {name!r}: {error}.") from error
        classes = np.asarray(distinct, y.dtype if isinstance(y, np.ndarray) else None)
    if len(codes) and codes.min() < 0:
        raise BanlearnError(
            f"The target {name!r} has a missing label (NaN) in {np.count_nonzero(codes < 0):,} row(s), first at "
            f"position {np.argmin(codes)}. Drop those rows."
        )
    used = np.flatnonzero(count_codes(codes, len(classes)))
    _check_discrete(classes[used], name)
    limits.check_classes(len(used), name)
    order = used[_label_order(classes[used], name)]
    rank = np.zeros(len(classes), code_type(len(used)))
    rank[order] = np.arange(len(order))
    return Target(name, classes[order], declared_order), recode(codes, rank)


def _check_discrete(classes: np.ndarray, name: str) -> None:
    if classes.dtype.kind == "c":
        raise BanlearnError(f"Complex data not supported: the target {name!r} holds complex numbers.")
    for label in classes:
        if isinstance(label, float | np.floating) and not float(label).is_integer():
            raise BanlearnError(
                f"Unknown label type: the target {name!r} is continuous (it holds {label}), and a classifier needs "
                "classes. Cut it into named ranges, or turn it into text if each value is a class."
            )


def _label_order(classes: np.ndarray, name: str) -> np.ndarray:
    try:
        return np.argsort(classes, kind="stable")
    except TypeError as error:
        raise BanlearnError(f"The target {name!r} mixes text and other labels: {listing(classes)}.") from error
