"""Check the options that mention columns or classes, and turn them into positions."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.cells import plain
from banlearn.data.options import column_name
from banlearn.data.schema import Schema
from banlearn.data.table import Target
from banlearn.errors import BanlearnError, listing
from banlearn.search.constraints import Constraints
from banlearn.search.forests import Arc


def seed_of(random_state: Any) -> int:
    """No `random_state` means seed 0, so that fits repeat."""
    if random_state is None:
        return 0
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    raise BanlearnError(f"`random_state=` must be a whole number from 0 up, or a RandomState; got {random_state!r}.")


def arcs_of(pairs: Any, schema: Schema, option: str) -> tuple[Arc, ...]:
    index = {name: i for i, name in enumerate(schema.names)}
    arcs = []
    for pair in () if pairs is None else pairs if np.iterable(pairs) else [pairs]:
        if isinstance(pair, str) or np.ndim(pair) != 1 or len(pair) != 2:
            raise BanlearnError(f"`{option}=` must be a list of (parent, child) pairs; it holds {pair!r}.")
        if schema.target.name in map(str, pair):
            raise BanlearnError(
                f"`{option}=` holds {tuple(pair)!r}, but the class is always a parent of every attribute."
            )
        parent, child = (str(end) if str(end) in index else column_name(end, schema.columns, option) for end in pair)
        if parent in index and child in index:
            arcs.append((index[parent], index[child]))
        elif option != "forbidden_arcs":
            name = child if parent in index else parent
            raise BanlearnError(f"`{option}=` names {name!r}, which was left out as an identifier.")
    return tuple(arcs)


def constraints_of(required: Any, forbidden: Any, schema: Schema) -> Constraints:
    constraints = Constraints(arcs_of(required, schema, "required_arcs"), arcs_of(forbidden, schema, "forbidden_arcs"))
    constraints.check(schema.names)
    return constraints


def class_position(label: Any, target: Target, option: str) -> int:
    texts = [str(plain(each)) for each in target.classes]
    if str(plain(label)) not in texts:
        raise BanlearnError(f"`{option}=` names {label!r}, which is not a class. The classes are {listing(texts, 30)}.")
    return texts.index(str(plain(label)))


def _without_pandas(values: Any) -> Any:
    """Each axis becomes a dict by its labels, or a list if it has only the default ones."""
    if not isinstance(values, pd.DataFrame | pd.Series):
        return values
    items = [_without_pandas(row) for _, row in values.iterrows()] if values.ndim == 2 else values.tolist()
    return items if values.index.equals(pd.RangeIndex(len(values))) else dict(zip(values.index, items, strict=True))


def _by_class(values: Any, target: Target, option: str, depth: int) -> Any:
    """Nested lists in the order of the classes, from mappings by label or from sequences."""
    values = _without_pandas(values)
    if not isinstance(values, Mapping):
        inner = depth > 1 and isinstance(values, list | tuple)
        return [_by_class(row, target, option, depth - 1) for row in values] if inner else values
    placed = {class_position(label, target, option): value for label, value in values.items()}
    if absent := [plain(label) for c, label in enumerate(target.classes) if c not in placed]:
        raise BanlearnError(f"`{option}=` has no entry for {listing(absent)}.")
    return [_by_class(placed[c], target, option, depth - 1) if depth > 1 else placed[c] for c in sorted(placed)]


def _numbers(values: Any, target: Target, option: str, depth: int) -> np.ndarray:
    shape = (len(target.classes),) * depth
    nested = _by_class(values, target, option, depth)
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


def prior_of(class_prior: Any, target: Target) -> np.ndarray | None:
    if class_prior is None:
        return None
    prior = _numbers(class_prior, target, "class_prior", 1)
    if prior.min() < 0 or abs(prior.sum() - 1) > 1e-3:
        raise BanlearnError(f"`class_prior=` must be probabilities that sum to 1; got {prior.tolist()}.")
    return prior / prior.sum()


def costs_of(costs: Any, target: Target) -> np.ndarray | None:
    return None if costs is None else _numbers(costs, target, "costs", 2)


def jsonable(value: Any) -> Any:
    """A parameter's value as JSON data that means the same. Labels become text, which matches them."""
    value = _without_pandas(value)
    if isinstance(value, Mapping):
        return {str(plain(key)): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | range | np.ndarray | pd.Index):
        return [jsonable(item) for item in value]
    if value is None or isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else str(value)
    return plain(value)
