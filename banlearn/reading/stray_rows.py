"""Rows among the data that aren't data."""

import re

import numpy as np

from banlearn.data.cells import Cells
from banlearn.errors import BanlearnError, listing
from banlearn.reading.options import name_key
from banlearn.reading.sheet import Numerals

MOST_HEADER_SHARE = 0.25  # of the rows; values that are spelt like the names may well be commoner
_TOTAL = re.compile(r"(?i)(grand )?totals?[:.]?")


def blank_rows(block: dict[str, Cells]) -> np.ndarray:
    """Rows of empty text, as spreadsheets leave them. Stored nulls, and rows of "?", are real rows."""
    blank = np.ones(next(iter(block.values())).n_rows, bool)
    for cells in block.values():
        blank = blank & (cells.gaps if isinstance(cells, Numerals) else cells.among({""})) if blank.any() else blank
    return blank


def header_rows(block: dict[str, Cells], all_names: list[str]) -> np.ndarray:
    """Copies of the header in any spelling, as joining files leaves them."""
    keys = set(map(name_key, all_names))
    named = {name: cells for name, cells in block.items() if not name.startswith("Unnamed: ")}
    found = np.full(next(iter(block.values())).n_rows, len(named) > 1)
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
        if [*map(name_key, again)] != [*map(name_key, named)]:
            raise BanlearnError(f"The header comes again in another order, {listing(again)}. Join the files by name.")
    return found


def totals_row(first: Cells, blank: np.ndarray, values_above: set[object]) -> np.ndarray:
    """The last row, if its first cell is a word for a total that is not a value of that column."""
    words = {each for each in first.values.tolist() if isinstance(each, str) and _TOTAL.fullmatch(each)} - values_above
    found = first.among(words)
    is_last = np.arange(len(blank)) == np.flatnonzero(~blank).max(initial=0)
    return found & is_last & (found.sum() == 1 < len(blank))
