"""Merge neighbouring levels of an ordered attribute. A level map is an array that gives each old level's new one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.cuts import CutRule, SortedColumn
from banlearn.data.schema import Schema

AnAttribute = TypeVar("AnAttribute", bound=Attribute)


def level_map(attribute: Attribute, starts: np.ndarray) -> np.ndarray:
    """Start a new level at each of those ordered levels. The levels after the ordered ones stay apart."""
    unordered = np.arange(max(attribute.n_ordered, 1), attribute.n_levels)
    return np.searchsorted(np.union1d(starts, unordered), np.arange(attribute.n_levels), "right")


def cut_levels(attribute: Attribute, n: np.ndarray, rule: CutRule) -> np.ndarray:
    """The level map that a rule gives, when it cuts the ordered levels by their counts n[c, a]."""
    ordered = n[:, : attribute.n_ordered]
    if not ordered.any():
        return np.arange(attribute.n_levels)
    column = SortedColumn.of_counts(ordered)
    return level_map(attribute, column.distinct[rule(column)])


def merged(attribute: AnAttribute, new_levels: np.ndarray) -> AnAttribute:
    """The attribute after a level map, which may merge its bins or its groups."""
    if not isinstance(attribute, Bins):
        if attribute.groups is None:
            return attribute
        return replace(attribute, groups=tuple(new_levels[list(attribute.groups)].tolist()))
    kept = np.diff(new_levels[: attribute.n_ordered]) > 0
    return replace(attribute, cuts=tuple(np.array(attribute.cuts)[kept].tolist()))


def recut_maps(schema: Schema, counts: list[np.ndarray], rules: Mapping[str, CutRule]) -> list[np.ndarray]:
    """A level map for each attribute, which changes only the bins that the user hasn't fixed."""
    return [
        cut_levels(each, n, rules[each.name]) if isinstance(each, Bins) and not each.fixed else np.arange(each.n_levels)
        for each, n in zip(schema.attributes, counts, strict=True)
    ]


def with_attributes(schema: Schema, changed: Mapping[int, Attribute]) -> Schema:
    return replace(schema, attributes=tuple(changed.get(i, each) for i, each in enumerate(schema.attributes)))


def merged_schema(schema: Schema, level_maps: list[np.ndarray]) -> Schema:
    return replace(schema, attributes=tuple(map(merged, schema.attributes, level_maps)))
