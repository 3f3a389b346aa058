"""Rows among the data that aren't data."""

import numpy as np

from banlearn.data.cells import Cells
from banlearn.data.labels import caseless
from banlearn.files.reading.blocks import among, is_packed, unpacked


def _rows_equal_to(block: dict[str, Cells], texts: list[str]) -> np.ndarray:
    equal = np.ones(next(iter(block.values())).n_rows, bool)
    for cells, text in zip(block.values(), texts, strict=True):
        if is_packed(cells):
            equal &= cells.values == text.encode()
        else:
            equal &= cells.kind == "text" and np.isin(cells.factorized[0], np.flatnonzero(among(cells.values, {text})))
        if not equal.any():
            break
    return equal


def blank_rows(block: dict[str, Cells]) -> np.ndarray:
    """Rows of empty text, as spreadsheets leave them. Stored nulls, and rows of "?", are real rows."""
    return _rows_equal_to(block, [""] * len(block))


def header_rows(block: dict[str, Cells]) -> np.ndarray:
    """Copies of the header, as joining files leaves them. In one or two columns they could well be data."""
    return _rows_equal_to(block, list(block)) & (len(block) > 2)


def totals_row(block: dict[str, Cells], blank: np.ndarray) -> tuple[int, str] | None:
    """The last row and its first cell, if that is a word for a total which no row above has."""
    rows, first = np.flatnonzero(~blank), next(iter(block.values()))
    if first.kind != "text" or len(rows) < 2:
        return None
    codes, texts = unpacked(first.take(rows)).factorized
    total = codes[-1] >= 0 and caseless(texts[codes[-1]]).rstrip(":") in ("total", "totals", "grand total")
    return (int(rows[-1]), texts[codes[-1]]) if total and codes[-1] not in codes[:-1] else None
