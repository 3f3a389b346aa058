"""Put columns, categories and classes in an order that depends only on what the rows hold.

Tuning deals folds, breaks ties and stops early, and each of those would feel the order in which they came. Done in
this order and then turned back, it gives the same model whatever their places and names.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from pandas.util import hash_array

from banlearn.data.attributes import Attribute, Categories
from banlearn.data.codes import recode
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.graph import Dag
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network

ROUNDS = 3  # Levels that still look alike after this many rounds are nearly always interchangeable.


@dataclass(frozen=True)
class Ordering:
    """New attribute k is the old attributes[k], its new level a is its old levels[k][a], and likewise the classes.

    Levels past the end of levels[k] keep their places.
    """

    attributes: np.ndarray
    levels: list[np.ndarray]
    classes: np.ndarray

    @classmethod
    def by_content(cls, schema: Schema, rows: Rows) -> "Ordering":
        """The order for distinct rows with their weights. Names only break the ties that the rows leave."""
        columns = [*rows.codes, rows.labels]
        n_free = [*map(_n_unordered, schema.attributes), rows.n_classes]
        marks = _marks(columns, n_free, [*rows.n_levels, rows.n_classes])
        counts = [*map(rows.level_counts, range(len(rows.codes))), rows.class_counts()]
        shares = [(each / rows.row_weights.sum()).round(6) for each in counts]
        orders = [np.lexsort((share[:n], mark[:n])) for share, mark, n in zip(shares, marks, n_free, strict=True)]
        keys = [(int(marks[i].sum()), sorted(shares[i]), name) for i, name in enumerate(schema.names)]
        attributes = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)
        return cls(attributes, [orders[i] for i in attributes], orders[-1])

    @property
    def places(self) -> list[int]:
        """Where each old attribute goes."""
        return np.argsort(self.attributes).tolist()

    def inverse(self, schema: Schema) -> "Ordering":
        """The way back for that schema, in which a column that has been grouped has levels of its own."""
        levels = [np.argsort(self.levels[k][: _n_unordered(schema.attributes[k])]) for k in self.places]
        return Ordering(np.array(self.places, np.intp), levels, np.argsort(self.classes))

    def level_order(self, k: int, n_levels: int) -> np.ndarray:
        return np.concatenate([self.levels[k], np.arange(len(self.levels[k]), n_levels)])

    def schema(self, schema: Schema) -> Schema:
        attributes = []
        for i, order in zip(self.attributes, self.levels, strict=True):
            attribute = schema.attributes[i]
            if isinstance(attribute, Categories) and len(order):
                attribute = replace(attribute, values=tuple(attribute.values[a] for a in order))
            attributes.append(attribute)
        target = replace(schema.target, classes=schema.target.classes[self.classes])
        return replace(schema, attributes=tuple(attributes), target=target)

    def directions(self, directions: dict[int, int]) -> dict[int, int]:
        """Monotonic directions are about the second class, so they turn round if the two classes swap."""
        sign = 1 if self.classes[0] == 0 else -1
        return {self.places[i]: sign * direction for i, direction in directions.items()}

    def rows(self, rows: Rows) -> Rows:
        rows = rows.select(self.attributes.tolist())
        maps = [np.argsort(self.level_order(k, size)) for k, size in enumerate(rows.n_levels)]
        return replace(rows.recoded(maps), labels=recode(rows.labels, np.argsort(self.classes)))

    def network(self, network: Network) -> Network:
        places = self.places

        def moved(factor: Factor) -> Factor:
            variables = tuple(places[i] for i in factor.variables)
            logs = factor.logs[self.classes] if len(factor.logs) > 1 else factor.logs
            for i, k, size in zip(factor.variables, variables, factor.n_levels, strict=True):
                logs = logs.take(self.level_order(k, size), factor.axis(i))
            return Factor(variables, logs)

        tables = [moved(network.tables[i]) for i in self.attributes]
        tilts = sorted(map(moved, network.tilts), key=lambda tilt: tilt.variables)
        return Network(Dag(tuple(table.variables[:-1] for table in tables)), moved(network.prior), tables, tilts)


def _n_unordered(attribute: Attribute) -> int:
    """How many leading levels are in the order of their names, which means nothing."""
    is_free = isinstance(attribute, Categories) and not attribute.ordered and attribute.groups is None
    return len(attribute.values) if isinstance(attribute, Categories) and is_free else 0


def _marks(columns: list[np.ndarray], n_free: list[int], n_levels: list[int]) -> list[np.ndarray]:
    """A hash for each level of each column, the last being the class, with one more for a gap.

    This is Weisfeiler and Leman's refinement: a row is marked by its levels, and then a level by its rows.
    """
    marks = []
    for free, size in zip(n_free, n_levels, strict=True):
        places = np.arange(1, size + 2, dtype=np.uint64)
        places[:free] = 0
        marks.append(hash_array(places + np.uint64(size << 32)))
    marks[-1] = hash_array(marks[-1])  # Now the class can't pass for an attribute.
    for _ in range(ROUNDS):
        row_marks = hash_array(reduce(np.add, map(np.take, marks, columns)))
        for mark, codes in zip(marks, columns, strict=True):
            np.add.at(mark, codes, row_marks)
        marks = [hash_array(mark) for mark in marks]
    return marks
