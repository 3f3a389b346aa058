"""Rows among the data that aren't data."""

import re

import numpy as np
import pyarrow.compute as pc

from banlearn.data.matching import PADDING
from banlearn.data.names import name_key
from banlearn.errors import BanlearnError, listing
from banlearn.reading.sheet import Block, cells_of, tidy
from banlearn.reading.stored import Column, python_values

MOST_HEADER_SHARE = 0.25  # of the rows; values that are spelt like the names may well be commoner
_TOTAL = re.compile(r"(?i)(grand )?totals?[:.]?")


def _n_rows(block: Block) -> int:
    return next(iter(block.cells.values())).n_rows


def blank_rows(block: Block) -> np.ndarray:
    """Rows without a character in any column, as spreadsheets leave them. Stored nulls, and "?", make real rows."""
    rows = np.arange(_n_rows(block) if block.grid else 0)
    for column in block.grid:
        rows = rows[_is_empty(column.take(rows))] if len(rows) else rows
    blank = np.zeros(_n_rows(block), bool)
    blank[rows] = True
    return blank


def _is_empty(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return np.array([isinstance(cell, str) and not tidy(cell) for cell in column], bool)
    return pc.equal(pc.utf8_trim(column, PADDING + "\0\ufeff"), "").to_numpy(zero_copy_only=False)


def header_rows(block: Block, headings: dict[str, str]) -> np.ndarray:
    """Copies of the header in any spelling, as joining files leaves them. `headings` are by the columns' names."""
    keys = set(map(name_key, headings.values()))
    named = {name: cells for name, cells in block.cells.items() if headings[name]}
    if len(named) == 1:  # one cell proves too little, so look at another column too
        others = [(name, column) for name, column in zip(headings, block.grid, strict=False) if headings[name]]
        named |= {name: cells_of(column, name) for name, column in others[:2] if name not in named}
    found = np.full(_n_rows(block), len(named) > 1)
    spelt_like_names = []
    for cells in sorted(named.values(), key=lambda cells: len(cells.values)):  # the cheapest first
        if not found.any() or cells.codes is None:
            return found & False
        spelt_like_names.append(cells.among({text for text in cells.values if name_key(str(text)) in keys}))
        found &= spelt_like_names[-1]
    if (
        not found.any()
        or found.sum() > 1 + MOST_HEADER_SHARE * len(found)
        or all((each != found).any() for each in spelt_like_names)
    ):
        return found & False
    for row in np.flatnonzero(found):
        again = [str(cells.values[cells.factorized[0][row]]) for cells in named.values()]
        if [*map(name_key, again)] != [name_key(headings[name]) for name in named]:
            raise BanlearnError(f"The header comes again in another order, {listing(again)}. Join the files by name.")
    return found


def is_total(cell: object) -> bool:
    return isinstance(cell, str) and bool(_TOTAL.fullmatch(tidy(cell)))


def totals_row(column: Column, blank: np.ndarray, values_above: set[object]) -> np.ndarray:
    """The last row, if its cell in that column is a word for a total that no row above it holds."""
    found = np.zeros(len(blank), bool)
    last = np.flatnonzero(~blank)[-1:]
    for cell in filter(is_total, python_values(column.take(last))):
        is_alone = cells_of(column, "").among({tidy(cell)}).sum() == 1 < len(blank)
        found[last] = is_alone and tidy(cell) not in values_above
    return found
