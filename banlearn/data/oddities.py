"""What is odd about rows to predict, though it can be scored: numbers far outside the training range, empty columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.baseline import Baseline
from banlearn.data.cells import Cells
from banlearn.data.table import Table
from banlearn.errors import listing, warn

TELLING_ROWS = 30  # Fewer rows say little about a column's range, and may all be gaps by chance.
USUALLY_EMPTY = 0.5  # A column that had this share of gaps in training is expected to be empty at times.
SHOWN_COLUMNS = 5


def far_out(attribute: Attribute, extremes: Sequence[float], cells: Cells) -> np.ndarray:
    """The positions of the numbers that lie beyond the training range by at least its width."""
    if not extremes:
        return np.zeros(0, np.intp)
    low, high = extremes
    numbers = attribute.numbers(cells) if isinstance(attribute, Bins) else _numbers_among(cells, attribute.name)
    rows = np.flatnonzero(abs(numbers - (low / 2 + high / 2)) >= 1.5 * (high - low))
    if not len(rows):
        return rows
    known = [low, *attribute.lookup.exact]  # These are the special codes, the markers of gaps, and a constant's value.
    return rows[~np.isin(numbers[rows], known)]


def _numbers_among(cells: Cells, name: str) -> np.ndarray:
    if cells.kind != "number":
        cells = cells.with_values(pd.to_numeric(cells.factorized[1], errors="coerce"), "number")
    return cells.numbers(name, "number")


class Oddities:
    """Gathers them over a table's chunks, so that each kind gets one warning."""

    def __init__(self) -> None:
        self._n_rows = 0
        self._far: dict[str, tuple[int, str | None]] = {}  # By column: how many values, and the first.
        self._empty: set[str] = set()

    def add(self, attributes: Sequence[Attribute], baseline: Baseline, table: Table, codes: list[np.ndarray]) -> None:
        if not table.n_rows:
            return
        empty = set()
        for attribute, column, own_codes in zip(attributes, baseline.columns, codes, strict=True):
            name = attribute.name
            self.add_far_out(attribute, column.extremes, table.columns[name])
            if attribute.n_levels == 1:
                continue  # A gap in it changes no answer.
            may_be_empty = own_codes[0] == attribute.gap_code and column.gap_share(attribute) < USUALLY_EMPTY
            if may_be_empty and table.columns[name].gaps.all():
                empty.add(name)
        self._empty = self._empty & empty if self._n_rows else empty
        self._n_rows += table.n_rows

    def add_far_out(self, attribute: Attribute, extremes: Sequence[float], cells: Cells) -> None:
        if len(rows := far_out(attribute, extremes, cells)):
            count, first = self._far.get(attribute.name, (0, cells.text(rows[0])))
            self._far[attribute.name] = (count + len(rows), first)

    def warn(self) -> None:
        places = [f"{count:,} in column {name!r}, such as {first}" for name, (count, first) in self._far.items()]
        if len(places) > SHOWN_COLUMNS:
            places[SHOWN_COLUMNS:] = [f"and more in {len(places) - SHOWN_COLUMNS:,} other columns"]
        if places:
            warn(
                f"Values far outside the training range are scored as its nearest end: {'; '.join(places)}. "
                "If they are codes or mistakes, make them gaps."
            )
        if self._empty and self._n_rows >= TELLING_ROWS:
            warn(
                f"All {self._n_rows:,} rows are empty in {listing(sorted(self._empty))}, which had values in training."
            )
