"""What the readers share: finding the header, and turning rows into columns."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from banlearn import limits
from banlearn.data.cells import Cells, code_type, recode
from banlearn.data.table import check_unique
from banlearn.data.variables import folded

HEADER_ROWS = 100  # how far down the header may be
BLOCK_CELLS = 2_000_000

Block = list[Cells]


@dataclass(frozen=True)
class Sheet:
    """An open table. Each block comes with the share of the file that has been read."""

    names: list[str]
    blocks: Iterator[tuple[Block, float]]
    nominal: set[str] = field(default_factory=set)  # columns that the file declares to be categories
    decimal: str | None = "."  # what the format suggests for 1.234, if anything


def block_rows(width: int) -> int:
    return max(4_000, BLOCK_CELLS // max(width, 1))


def tidy(text: str) -> str:
    """Without spaces around it or NUL padding, and with each accent written one way."""
    return unicodedata.normalize("NFC", text.replace("\0", "").strip())


def find_header(rows: Sequence[Sequence[str]], known: list[str]) -> tuple[int, int]:
    """The header's position, and how many of the known names it holds.

    It is the first row with the most known names or, if no row has any, the first that is over half full.
    """
    wanted = {folded(name) for name in known}
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    half = max(filled, default=0) / 2
    hits = [len(wanted.intersection(map(folded, row))) if wanted else 0 for row in rows]
    best = max(range(len(rows)), key=lambda k: (hits[k], filled[k] > half), default=0)
    return best, hits[best] if rows else 0


def column_names(header: Sequence[str]) -> list[str]:
    limits.check_attributes(len(header) - 1)
    names = [tidy(name) or f"Unnamed: {k}" for k, name in enumerate(header)]
    check_unique(names)
    return names


def text_cells(texts: Sequence[str] | np.ndarray) -> Cells:
    codes, values = pd.factorize(np.asarray(texts, object))
    return Cells("text", values, codes.astype(code_type(len(values))))


def from_rows(rows: Sequence[Sequence[str]], width: int) -> Block:
    return [text_cells(column) for column in np.array(rows, object).reshape(len(rows), width).T]


def with_values(cells: Cells, values: np.ndarray, kind: str = "text") -> Cells:
    """The same rows, with each distinct value replaced. New values may coincide, and None or NaN is a gap."""
    new, distinct = pd.factorize(values)
    return Cells(kind, distinct, recode(cells.factorized[0], new), cells.ordered)  # type: ignore[arg-type]


def tidied(cells: Cells) -> Cells:
    if cells.kind != "text":
        return cells
    texts = list(map(str, cells.values.tolist()))
    joined = "".join(texts)
    if not (joined.isascii() and joined.isprintable() and " " not in joined):
        texts = list(map(tidy, texts))
    return cells if texts == cells.values.tolist() else with_values(cells, np.array(texts, object))


def rows_with(cells: Cells, texts: set[str]) -> np.ndarray:
    """Whether each row is a gap or one of those texts."""
    if cells.codes is None:
        return pd.isna(cells.values)
    matches = np.flatnonzero(pd.Index(cells.values, object).isin(texts))
    return np.isin(cells.codes, matches) | (cells.codes < 0) if len(matches) else cells.codes < 0
