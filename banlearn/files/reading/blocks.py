"""What the readers share: finding the header, and turning rows into columns."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from banlearn import limits
from banlearn.data.cells import Cells, Kind
from banlearn.data.codes import code_type, recode
from banlearn.data.labels import caseless
from banlearn.data.table import check_unique

HEADER_ROWS = 100  # how far down the header may be
BLOCK_CELLS, FEWEST_ROWS = 2_000_000, 4_000

Block = list[Cells]


@dataclass(frozen=True)
class Sheet:
    """An open table. Each block comes with the share of the file that has been read."""

    names: list[str]
    blocks: Iterator[tuple[Block, float]]
    nominal: set[str] = field(default_factory=set)  # columns that the file declares to be categories
    decimal: str | None = "."  # what the format suggests for 1.234, if anything


def block_rows(width: int) -> int:
    return max(FEWEST_ROWS, BLOCK_CELLS // max(width, 1))


def tidy(text: str) -> str:
    """Without spaces around it or NUL padding, and with each accent and no-break space written one way."""
    return unicodedata.normalize("NFC", text.replace("\0", "").replace("\xa0", " ").replace("\u202f", " ").strip())


def name_key(name: str) -> str:
    """The same for names that differ only in letter case, or in what stands between their words."""
    return caseless(name).translate({ord(char): None for char in " _-"})


def find_header(rows: Sequence[Sequence[str]], known: list[str]) -> tuple[int, int]:
    """The header's position, and how many of the known names it holds.

    It is the first row with the most known names or, if no row has any, the first that is over half full.
    """
    wanted = set(map(name_key, known))
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    half = max(filled, default=0) / 2
    hits = [len(wanted.intersection(map(name_key, row))) if wanted else 0 for row in rows]
    # A label that happens to be spelt like the wanted name must not make its row the header.
    hits = [0 if hit and _is_data(rows, filled, k, wanted) else hit for k, hit in enumerate(hits)]
    best = max(range(len(rows)), key=lambda k: (hits[k], filled[k] > half), default=0)
    return best, hits[best] if rows else 0


def _is_data(rows: Sequence[Sequence[str]], filled: list[int], k: int, wanted: set[str]) -> bool:
    """Whether a row as full stands right above row k, and either more do or row k's known names recur below."""
    if k == 0 or filled[k - 1] < filled[k]:
        return False
    places = [(j, cell) for j, cell in enumerate(rows[k]) if name_key(cell) in wanted]
    recurs = any(cell in row[j : j + 1] for j, cell in places for row in rows[k + 1 :] if row != rows[k])
    return recurs or (k > 1 and filled[k - 2] >= filled[k] > 2 and len(places) == 1)


def column_names(header: Sequence[str]) -> list[str]:
    limits.check_attributes(len(header) - 1)
    names = [tidy(name) or f"Unnamed: {k}" for k, name in enumerate(header)]
    check_unique(names)
    return names


def text_cells(texts: Sequence[str] | np.ndarray) -> Cells:
    codes, values = pd.factorize(np.asarray(texts, object))
    return Cells("text", values, codes.astype(code_type(len(values))))


def is_packed(cells: Cells) -> bool:
    """A CSV column with many values stays as UTF-8 bytes, one entry per row, in case they are all numbers."""
    return cells.kind == "text" and cells.codes is None


def unpacked(cells: Cells) -> Cells:
    return text_cells([cell.decode() for cell in cells.values.tolist()]) if is_packed(cells) else cells


def from_rows(rows: Sequence[Sequence[str]], width: int) -> Block:
    return [text_cells(column) for column in np.array(rows, object).reshape(len(rows), width).T]


def with_values(cells: Cells, values: np.ndarray, kind: Kind = "text") -> Cells:
    """The same rows, with each distinct value replaced. New values may coincide, and None or NaN is a gap."""
    new, distinct = pd.factorize(values)
    return Cells(kind, distinct, recode(cells.factorized[0], new), cells.ordered)


def tidied(cells: Cells) -> Cells:
    if cells.kind != "text" or is_packed(cells):
        return cells
    texts = list(map(str, cells.values.tolist()))
    joined = "".join(texts)
    if not (joined.isascii() and joined.isprintable() and " " not in joined):
        texts = list(map(tidy, texts))
    return cells if texts == cells.values.tolist() else with_values(cells, np.array(texts, object))


def among(values: np.ndarray, texts: set[str]) -> np.ndarray:
    return np.fromiter(map(texts.__contains__, values.tolist()), bool, len(values))


def rows_with(cells: Cells, texts: set[str]) -> np.ndarray:
    """Whether each row is a gap or one of those texts."""
    if cells.codes is None:
        return pd.isna(cells.values)
    matches = np.flatnonzero(among(cells.values, texts))
    return np.isin(cells.codes, matches) | (cells.codes < 0) if len(matches) else cells.codes < 0


def without(cells: Cells, gaps: set[str]) -> Cells:
    """With those texts as gaps, also where the file holds a number such as -999 as a number."""
    if cells.kind == "text" and (marked := among(cells.values, gaps)).any():
        return with_values(cells, np.where(marked, None, cells.values))  # type: ignore[call-overload]
    if cells.kind == "number" and np.isfinite(numbers := pd.to_numeric(list(gaps), errors="coerce")).any():
        values = cells.factorized[1]
        return with_values(cells, np.where(np.isin(values, numbers), np.nan, values), "number")
    return cells


def row_values(cells: Cells) -> np.ndarray:
    """One value per row, in a dtype that pandas knows."""
    values = cells.values
    if cells.codes is not None:
        values = np.append(values, np.nan).take(cells.codes) if cells.codes.min(initial=0) < 0 else values[cells.codes]
    if cells.kind != "date":
        return values
    return np.where(np.isnan(values), np.iinfo(np.int64).min, np.rint(values * 1e6)).astype(np.int64).view("M8[us]")


def whole_if_possible(values: np.ndarray) -> np.ndarray:
    whole = values.dtype.kind == "f" and (abs(values) < 2**53).all() and (values % 1 == 0).all()
    return values.astype(np.int64) if whole else values
