"""Make P(the second class | row) rise, or fall, with an attribute in every row.

Such an attribute has no arcs, and the subtypes don't tilt it. It is then independent of all else given the class, so
whatever else is known, it adds one term to the log-odds. That term is made monotonic.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.options import by_column
from banlearn.data.schema import Schema
from banlearn.data.target import BINARY
from banlearn.errors import BanlearnError, listing, warn
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.learning.knowledge import Knowledge
from banlearn.learning.tuning.sample import Sample, level_shares

CLEAR_EFFECT = 0.15  # Noise seldom gives an attribute's log-odds this standard deviation over the rows.
ERASED_SHARE = 0.1

Directions = dict[int, int]  # Each monotonic attribute has 1 or -1.


def directions_of(given: Any, schema: Schema, max_levels: int) -> Directions:
    if isinstance(given, list | tuple | np.ndarray):
        if len(given) != len(schema.columns):
            raise BanlearnError(f"`monotonic_cst=` has {len(given)} entries for {len(schema.columns)} columns.")
        given = dict(zip(schema.columns, given, strict=True))
    directions = {}
    for name, direction in by_column(given, schema.columns, "monotonic_cst").items():
        if np.ndim(direction) or direction not in (-1, 0, 1):
            raise BanlearnError(f"For {name!r}, `monotonic_cst=` must be 1, 0 or -1; got {direction!r}.")
        if direction:
            _check_order(schema.attributes[schema.index(name)], max_levels)
            directions[schema.index(name)] = int(direction)
    if directions and len(schema.target.classes) != BINARY:
        raise BanlearnError(
            f"A monotonic column needs two classes, and {schema.target.name!r} has {len(schema.target.classes)}."
        )
    return directions


def _check_order(attribute: Attribute, max_levels: int) -> None:
    if isinstance(attribute, Bins):
        return
    is_text = any(isinstance(value, str) for value in attribute.values)
    if (is_text and not attribute.ordered) or len(attribute.values) > max_levels:
        raise BanlearnError(
            f"{attribute.name!r} can't be monotonic, since its categories have no order. Give it numbers, or an "
            f"ordered pandas Categorical of at most {max_levels:,} values."
        )


def in_order(schema: Schema, directions: Directions) -> Schema:
    """Two numbers, or False and True, otherwise count as categories without an order."""
    attributes = (
        replace(each, ordered=True) if i in directions and not isinstance(each, Bins) else each
        for i, each in enumerate(schema.attributes)
    )
    return replace(schema, attributes=tuple(attributes))


def without_arcs(knowledge: Knowledge, directions: Directions, schema: Schema) -> Knowledge:
    if not directions:
        return knowledge
    constraints = knowledge.constraints
    if linked := {end for arc in constraints.required for end in arc} & directions.keys():
        name = schema.names[min(linked)]
        raise BanlearnError(f"{name!r} is monotonic, so it can have no arc, but `required_arcs=` has one.")
    pairs = [(i, j) for i in directions for j in range(len(schema.attributes)) if i != j]
    forbidden = {*constraints.forbidden, *pairs, *(pair[::-1] for pair in pairs)}
    return replace(knowledge, constraints=replace(constraints, forbidden=tuple(sorted(forbidden))))


def monotonic(card: Network, directions: Directions, sample: Sample) -> Network:
    """The scorecard, with each such attribute's log-odds replaced by the nearest that are in order."""
    tables = list(card.tables)
    for i, direction in directions.items():
        ordered = slice(sample.schema.attributes[i].n_ordered)
        log_odds, shares = _log_odds(card, i), level_shares(sample.rows, i)[ordered]
        log_odds[ordered] = isotonic_regression(log_odds[ordered], weights=shares, increasing=direction > 0).x
        tables[i] = Factor((i,), np.array([[-log_odds / 2], [log_odds / 2]]))
    return replace(card, tables=tables)


def _log_odds(card: Network, i: int) -> np.ndarray:
    first, second = card.tables[i].logs[:, 0]
    return second - first


def warn_of_reversals(free: Network, held: Network, directions: Directions, sample: Sample) -> None:
    """A constraint that wipes out a clear effect was most likely meant for the other class."""
    schema = sample.schema

    def size(card: Network, i: int) -> np.ndarray:
        ordered = slice(schema.attributes[i].n_ordered)
        return np.sqrt(np.cov(_log_odds(card, i)[ordered], aweights=level_shares(sample.rows, i)[ordered], ddof=0))

    erased = [i for i in directions if size(free, i) > CLEAR_EFFECT and size(held, i) < ERASED_SHARE * size(free, i)]
    if erased:
        warn(
            f"The rows run against the direction given for {listing(schema.names[i] for i in erased)}, which leaves "
            "almost no effect. Check which class the direction is about."
        )
