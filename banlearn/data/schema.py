"""How a model reads tables."""

from dataclasses import dataclass

import numpy as np

from banlearn.data.attributes import Attribute
from banlearn.data.cells import Value
from banlearn.data.codes import recode
from banlearn.data.rows import Rows
from banlearn.data.table import Chunk, Table, Target
from banlearn.errors import listing, warn
from banlearn.threads import thread_map

Unseen = dict[str, list[Value]]


def warn_of_unseen(unseen: Unseen) -> None:
    places = [
        f"{listing(values[:5])}{' and more' * (len(values) > 5)} in column {name!r}" for name, values in unseen.items()
    ]
    if places:
        more = f"; and more in {len(places) - 10:,} other columns" * (len(places) > 10)
        warn(f"Values not seen in training count as missing: {'; '.join(places[:10])}{more}.")


@dataclass(frozen=True)
class Schema:
    """The training table's columns, of which all but the identifiers are attributes."""

    target: Target
    attributes: tuple[Attribute, ...]
    columns: tuple[str, ...]
    named: bool

    @property
    def names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def n_levels(self) -> list[int]:
        return [attribute.n_levels for attribute in self.attributes]

    @property
    def identifiers(self) -> list[str]:
        names = set(self.names)
        return [name for name in self.columns if name not in names]

    def encode(self, table: Table, unseen: Unseen | None = None) -> list[np.ndarray]:
        """Each attribute's codes for rows to predict. Unseen values get one warning, or are added to `unseen`."""
        found: Unseen = {} if unseen is None else unseen
        columns = []
        for attribute in self.attributes:
            codes, values = attribute.encode(table.columns[attribute.name])
            columns.append(codes)
            if values:
                found[attribute.name] = list(dict.fromkeys(found.get(attribute.name, []) + values[:6]))[:6]
        if unseen is None:
            warn_of_unseen(found)
        return columns

    def encode_chunk(self, chunk: Chunk, threads: int = 1) -> Rows:
        """Training rows as codes."""

        def encode(attribute: Attribute) -> np.ndarray:
            return attribute.encode(chunk.table.columns[attribute.name], loosely=False)[0]

        codes = list(thread_map(encode, self.attributes, threads))
        labels = recode(chunk.labels, self.target.positions(chunk.target.classes))
        return Rows(codes, self.n_levels, labels, len(self.target.classes), chunk.weights)
