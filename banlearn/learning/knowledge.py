"""What the user knows beforehand of arcs and of classes. Names and labels become positions here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from banlearn.data.cells import plain
from banlearn.data.options import column_name
from banlearn.data.schema import Schema
from banlearn.data.target import Target
from banlearn.errors import BanlearnError, listing
from banlearn.graph import Arc
from banlearn.learning.parameters import Parameters
from banlearn.search.constraints import Constraints

SUM_TOLERANCE = 1e-3  # It lets a prior be typed as 0.333, 0.333, 0.333.


@dataclass(frozen=True)
class Knowledge:
    constraints: Constraints
    prior: np.ndarray | None
    class_weights: np.ndarray | Literal["balanced"] | None
    costs: np.ndarray | None


def arcs_of(pairs: Any, schema: Schema, option: str, needed: bool = True) -> tuple[Arc, ...]:
    """An arc of a column that was left out is an error if the arcs are `needed`, and is otherwise dropped."""
    if pairs is None:
        return ()
    arcs = []
    for pair in pairs if np.iterable(pairs) else [pairs]:
        if np.shape(pair) != (2,):
            raise BanlearnError(f"`{option}=` must be a list of (parent, child) pairs; it holds {pair!r}.")
        if schema.target.name in map(str, pair):
            raise BanlearnError(
                f"`{option}=` holds {tuple(pair)!r}, but the class is always a parent of every attribute."
            )
        parent, child = (_column(end, schema, option) for end in pair)
        if needed or (parent in schema.positions and child in schema.positions):
            arcs.append((schema.index(parent), schema.index(child)))
    return tuple(arcs)


def tiers_of(tiers: Any, schema: Schema) -> tuple[tuple[int, ...], ...]:
    if tiers is None:
        return ()
    if not (_is_list(tiers) and all(map(_is_list, tiers))):
        raise BanlearnError(
            f'`tiers=` must be a list of lists of columns, such as [["age", "sex"], ["cough"]]; got {tiers!r}.'
        )
    if any(schema.target.name in map(str, tier) for tier in tiers):
        raise BanlearnError(f"`tiers=` names {schema.target.name!r}, but the class comes before every attribute.")
    named = [{_column(item, schema, "tiers") for item in tier} for tier in tiers]
    return tuple(tuple(sorted(schema.positions[name] for name in tier if name in schema.positions)) for tier in named)


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def _column(item: Any, schema: Schema, option: str) -> str:
    return str(item) if str(item) in schema.positions else column_name(item, schema.columns, option)


def constraints_of(given: Parameters, schema: Schema) -> Constraints:
    return Constraints(
        required=arcs_of(given.required_arcs, schema, "required_arcs"),
        forbidden=arcs_of(given.forbidden_arcs, schema, "forbidden_arcs", needed=False),
        tiers=tiers_of(given.tiers, schema),
        allowed=None if given.allowed_arcs is None else arcs_of(given.allowed_arcs, schema, "allowed_arcs", False),
    )


def with_structure(constraints: Constraints, arcs: tuple[Arc, ...], names: Sequence[str]) -> Constraints:
    """The constraints that leave just those arcs, which have to agree with the others."""
    if absent := set(constraints.required) - set(arcs):
        parent, child = min(absent)
        raise BanlearnError(f"The arc {names[parent]!r} -> {names[child]!r} is required, but `structure=` lacks it.")
    replace(constraints, required=arcs).check(names, max_parents=len(names))
    return replace(constraints, required=arcs, allowed=arcs)


def class_weights_of(class_weight: Any, target: Target) -> np.ndarray | Literal["balanced"] | None:
    """As in scikit-learn, a class without an entry weighs 1, and spare entries are let pass if every class has one."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str) and class_weight == "balanced":
        return "balanced"
    if not isinstance(class_weight, Mapping | pd.Series):
        raise BanlearnError(f'`class_weight=` must be "balanced" or a dict by label; got {class_weight!r}.')
    given = {str(plain(label)): weight for label, weight in class_weight.items()}
    labels = [str(plain(label)) for label in target.classes]
    by_label = {label: given[label] for label in labels} if given.keys() >= set(labels) else given
    weights = _numbers_by_class(dict.fromkeys(labels, 1) | by_label, target, "class_weight", n_axes=1)
    if weights.min() < 0 or not weights.any():
        raise BanlearnError(f"`class_weight=` must not be negative, nor 0 for every class; got {class_weight!r}.")
    return weights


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
    elif np.iterable(values) and not isinstance(values, str):
        target.check_list_order(option)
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
