"""A random sample of the training rows, which stays within a bound as chunks are added to it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.cells import Cells
from banlearn.data.chunk import Chunk
from banlearn.data.codes import count_codes, recode
from banlearn.data.sources import Chunks

SAMPLE_ROWS = 200_000
SAMPLE_CELLS = 20_000_000  # 160 MB of floats
REFILL_ROOM = 0.2  # This part of a full sample is freed at once, so that it needn't be thinned for every chunk.


@dataclass(frozen=True)
class RowSample:
    """Each training row is in one of the `parts` with the probability `chance`, unless it is one of the lost.

    Rows are lost when a sample is emptied. The sampled rows keep their own weights.
    """

    parts: tuple[Chunk, ...]
    chance: float = 1.0
    seed: int = 0
    n_lost: float = 0.0

    @property
    def n_rows(self) -> int:
        return sum(part.table.n_rows for part in self.parts)

    @property
    def coverage(self) -> float:
        """The share of the training rows that had a chance."""
        return self.n_rows / (self.n_rows + self.chance * self.n_lost) if self.n_lost else 1.0

    @property
    def share(self) -> float:
        """The share of the training rows that are in the sample. It is 1 only if all are."""
        return self.chance * self.coverage

    @property
    def source(self) -> Chunks:
        return Chunks(lambda _stage: self.parts, in_memory=True)

    def __add__(self, other: "RowSample") -> "RowSample":
        chance = min(self.chance, other.chance)
        parts = self._thinned(chance).parts + other._thinned(chance).parts
        return RowSample(parts, chance, self.seed, self.n_lost + other.n_lost)

    def numbers(self, bins: Bins) -> np.ndarray:
        """That attribute's column, on the scale of its cuts."""
        pieces = [bins.numbers(part.table.columns[bins.name]) for part in self.parts]
        return np.concatenate(pieces) if len(pieces) > 1 else pieces[0]

    def codes(self, attribute: Attribute) -> np.ndarray:
        columns = (part.table.columns[attribute.name] for part in self.parts)
        return np.concatenate([attribute.encode(cells, loosely=False)[0] for cells in columns])

    def select(self, names: Iterable[str]) -> "RowSample":
        """With only those columns, so that more rows fit within a bound on the cells."""
        kept = {name: name for name in names}
        return replace(self, parts=tuple(replace(part, table=part.table.select(kept)) for part in self.parts))

    def copied(self) -> "RowSample":
        """A sample that shares no memory with the user's table. One that has been thinned shares none already."""
        if self.chance < 1:
            return self
        return replace(self, parts=tuple(_copied_rows(part, np.arange(part.table.n_rows)) for part in self.parts))

    def emptied(self) -> "RowSample":
        no_rows = _copied_rows(self.parts[0], np.arange(0))
        return RowSample((no_rows,), seed=self.seed, n_lost=self.n_lost + self.n_rows / self.chance)

    def fits_in(self, rows: int, cells: int) -> bool:
        return self.n_rows <= self._room(rows, cells)

    def at_most(self, rows: int = SAMPLE_ROWS, cells: int = SAMPLE_CELLS) -> "RowSample":
        """The sample itself if it fits in that many rows and cells, and otherwise a random part that does."""
        if self.fits_in(rows, cells):
            return self
        wanted = (1 - REFILL_ROOM) * self._room(rows, cells)
        return self._thinned(self.chance * wanted / self.n_rows)

    def _room(self, rows: int, cells: int) -> float:
        return min(rows, cells / max(1, len(self.parts[0].table.columns)))

    def _thinned(self, chance: float) -> "RowSample":
        if chance == self.chance:
            return self
        rng = np.random.default_rng([self.seed, self.n_rows, round(self.n_rows / chance)])
        drawn = [np.flatnonzero(rng.random(part.table.n_rows) < chance / self.chance) for part in self.parts]
        return replace(self, parts=tuple(map(_copied_rows, self.parts, drawn)), chance=chance)


def _copied_rows(chunk: Chunk, rows: np.ndarray) -> Chunk:
    """Those rows, with nothing that keeps the chunk's other rows in memory."""
    taken = chunk.take(rows)
    columns = {name: _without_unused_values(cells) for name, cells in taken.table.columns.items()}
    return replace(taken, table=replace(taken.table, columns=columns, sparse=False))


def _without_unused_values(cells: Cells) -> Cells:
    if cells.codes is None or cells.ordered:  # A declared order needs all its values.
        return cells
    used = count_codes(cells.codes, len(cells.values)) > 0
    return replace(cells, values=cells.values[used], codes=recode(cells.codes, np.cumsum(used) - 1))
