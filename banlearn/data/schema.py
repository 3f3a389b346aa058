"""How a model reads tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from banlearn.data.attributes import Attribute
from banlearn.data.cells import Value
from banlearn.data.chunk import Chunk
from banlearn.data.codes import recode
from banlearn.data.names import gap_markers
from banlearn.data.oddities import Oddities
from banlearn.data.rows import Rows
from banlearn.data.table import Table
from banlearn.data.target import Target
from banlearn.errors import BanlearnError, listing, warn
from banlearn.threads import thread_map

SHOWN_VALUES = 5
SHOWN_COLUMNS = 10


class InputNotices:
    """Gathers what is unseen or odd in the rows to predict, so that many chunks give one warning of each kind."""

    def __init__(self) -> None:
        self._by_column: dict[str, list[Value]] = {}
        self.oddities = Oddities()

    def add(self, name: str, values: list[Value]) -> None:
        if values:
            merged = dict.fromkeys(self._by_column.get(name, []) + values[: SHOWN_VALUES + 1])
            self._by_column[name] = list(merged)[: SHOWN_VALUES + 1]

    def warn(self) -> None:
        places = [
            f"{listing(values[:SHOWN_VALUES])}{' and more' * (len(values) > SHOWN_VALUES)} in column {name!r}"
            for name, values in self._by_column.items()
        ]
        if len(places) > SHOWN_COLUMNS:
            places[SHOWN_COLUMNS:] = [f"and more in {len(places) - SHOWN_COLUMNS:,} other columns"]
        if places:
            warn(f"Values not seen in training are summed out: {'; '.join(places)}.")
        self.oddities.warn()


@dataclass(frozen=True)
class Schema:
    """The training table's columns, of which all are attributes but the identifiers and the `unselected`."""

    target: Target
    attributes: tuple[Attribute, ...]
    columns: tuple[str, ...]
    named: bool
    unselected: tuple[str, ...] = ()  # the columns that `max_attributes` left out

    @property
    def names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def n_levels(self) -> list[int]:
        return [attribute.n_levels for attribute in self.attributes]

    @property
    def identifiers(self) -> list[str]:
        others = {*self.names, *self.unselected}
        return [name for name in self.columns if name not in others]

    def index(self, name: str) -> int:
        """The position of the attribute that the user names."""
        if name not in self.positions:
            why = "was left out as an identifier" if name in self.columns else "is not in the network"
            if name in self.unselected:
                why = "was left out by `max_attributes=`"
            raise BanlearnError(f"{name!r} {why}. The attributes are {listing(self.names, 30)}.")
        return self.positions[name]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def with_markers(self, na: Sequence[str]) -> "Schema":
        """The schema that takes the training file's `na` texts for gaps."""
        if not na:
            return self
        marked = (replace(attribute, markers=gap_markers(na, attribute.name)) for attribute in self.attributes)
        return replace(self, attributes=tuple(marked))

    def encode(self, table: Table, notices: InputNotices | None = None) -> list[np.ndarray]:
        """Each attribute's codes for rows to predict. Unseen values get one warning, or are added to `notices`."""
        gathered = notices or InputNotices()
        columns = []
        for attribute in self.attributes:
            codes, values = attribute.encode(table.columns[attribute.name])
            columns.append(codes)
            gathered.add(attribute.name, values)
        if notices is None:
            gathered.warn()
        return columns

    def encode_chunk(self, chunk: Chunk, threads: int = 1) -> Rows:
        """Training rows as codes."""

        def encode(attribute: Attribute) -> np.ndarray:
            return attribute.encode(chunk.table.columns[attribute.name], loosely=False)[0]

        codes = list(thread_map(encode, self.attributes, threads))
        labels = recode(chunk.labels, self.target.positions(chunk.target.classes))
        return Rows(codes, self.n_levels, labels, len(self.target.classes), chunk.weights)
