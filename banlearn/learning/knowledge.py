"""What the user knows beforehand: arcs, the class prior and costs. Names and labels become positions here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.cells import plain
from banlearn.data.options import column_name
from banlearn.data.schema import Schema
from banlearn.data.target import Target
from banlearn.errors import BanlearnError, listing
from banlearn.forest import Arc
from banlearn.search.constraints import Constraints

SUM_TOLERANCE = 1e-3  # lets a prior be typed as 0.333, 0.333, 0.333


@dataclass(frozen=True)
class Knowledge:
    constraints: Constraints
    prior: np.ndarray | None
    costs: np.ndarray | None


def arcs_of(pairs: Any, schema: Schema, option: str) -> tuple[Arc, ...]:
    if pairs is None:
        return ()
    places = {name: i for i, name in enumerate(schema.names)}
    arcs = []
    for pair in pairs if np.iterable(pairs) else [pairs]:
        if np.shape(pair) != (2,):
            raise BanlearnError(f"`{option}=` must be a list of (parent, child) pairs; it holds {pair!r}.")
        if schema.target.name in map(str, pair):
            raise BanlearnError(
                f"`{option}=` holds {tuple(pair)!r}, but the class is always a parent of every attribute."
            )
        parent, child = (str(end) if str(end) in places else column_name(end, schema.columns, option) for end in pair)
        if parent in places and child in places:
            arcs.append((places[parent], places[child]))
        elif option != "forbidden_arcs":
            name = child if parent in places else parent
            raise BanlearnError(f"`{option}=` names {name!r}, which was left out as an identifier.")
    return tuple(arcs)


def constraints_of(required: Any, forbidden: Any, schema: Schema) -> Constraints:
    constraints = Constraints(arcs_of(required, schema, "required_arcs"), arcs_of(forbidden, schema, "forbidden_arcs"))
    constraints.check(schema.names)
    return constraints


def prior_of(class_prior: Any, target: Target) -> np.ndarray | None:
    if class_prior is None:
        return None
    prior = _numbers_by_class(class_prior, target, "class_prior", n_axes=1)
    if prior.min() < 0 or abs(prior.sum() - 1) > SUM_TOLERANCE:
        raise BanlearnError(f"`class_prior=` must be probabilities that sum to 1; got {prior.tolist()}.")
    return prior / prior.sum()


def costs_of(costs: Any, target: Target) -> np.ndarray | None:
    return None if costs is None else _numbers_by_class(costs, target, "costs", n_axes=2)


def _numbers_by_class(values: Any, target: Target, option: str, n_axes: int) -> np.ndarray:
    shape = (len(target.classes),) * n_axes
    nested = _in_class_order(without_pandas(values), target, option)
    try:
        array = np.array(nested, float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape != shape or not np.isfinite(array).all():
        raise BanlearnError(
            f"`{option}=` must hold {' × '.join(map(str, shape))} finite numbers, for the classes "
            f"{listing(map(plain, target.classes))}; got {values!r}."
        )
    return array


def _in_class_order(values: Any, target: Target, option: str) -> Any:
    """Nested lists, from sequences or from mappings by label."""
    if isinstance(values, Mapping):
        placed = {target.position(label, option): value for label, value in values.items()}
        if absent := [plain(label) for c, label in enumerate(target.classes) if c not in placed]:
            raise BanlearnError(f"`{option}=` has no entry for {listing(absent)}.")
        values = [placed[c] for c in sorted(placed)]
    if isinstance(values, list | tuple):
        return [_in_class_order(without_pandas(item), target, option) for item in values]
    return values


def without_pandas(values: Any) -> Any:
    """Each axis becomes a dict by its labels, or a list if it has only the default ones."""
    if isinstance(values, pd.DataFrame):
        items = [without_pandas(row) for _, row in values.iterrows()]
    elif isinstance(values, pd.Series):
        items = values.tolist()
    else:
        return values
    return items if values.index.equals(pd.RangeIndex(len(values))) else dict(zip(values.index, items, strict=True))
