"""How a model reads tables."""

from dataclasses import dataclass

import numpy as np

from banlearn.data.cells import recode
from banlearn.data.rows import Rows
from banlearn.data.table import Chunk, Table, Target
from banlearn.data.variables import Variable
from banlearn.errors import listing, warn
from banlearn.threads import thread_map


@dataclass(frozen=True)
class Schema:
    """The training table's columns, of which all but the identifiers are attributes."""

    target: Target
    attributes: tuple[Variable, ...]
    columns: tuple[str, ...]
    named: bool

    @property
    def names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def levels(self) -> list[int]:
        return [attribute.size for attribute in self.attributes]

    @property
    def identifiers(self) -> list[str]:
        names = set(self.names)
        return [name for name in self.columns if name not in names]

    def encode(self, table: Table) -> list[np.ndarray]:
        """Each attribute's codes for rows to predict, with one warning for all unseen values."""
        results = [attribute.encode(table.columns[attribute.name]) for attribute in self.attributes]
        unseen = [
            f"{listing(values, 5)} in column {attribute.name!r}"
            for attribute, (_, values) in zip(self.attributes, results, strict=True)
            if values
        ]
        if unseen:
            more = f"; and more in {len(unseen) - 10:,} other columns" if len(unseen) > 10 else ""
            warn(f"Values not seen in training count as missing: {'; '.join(unseen[:10])}{more}.")
        return [codes for codes, _ in results]

    def encode_chunk(self, chunk: Chunk, threads: int = 1) -> Rows:
        """Training rows as codes."""

        def encode(attribute: Variable) -> np.ndarray:
            return attribute.encode(chunk.table.columns[attribute.name], loosely=False)[0]

        codes = list(thread_map(encode, self.attributes, threads))
        labels = recode(chunk.labels, self.target.positions(chunk.target.classes))
        return Rows(codes, self.levels, labels, len(self.target.classes), chunk.weights)
