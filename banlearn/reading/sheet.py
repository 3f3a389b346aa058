"""What every format gives: names, and blocks of columns."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import pandas as pd

from banlearn.data.arrow import cells_of_arrow
from banlearn.data.cells import Cells, Kind, as_cells
from banlearn.errors import BanlearnError
from banlearn.reading.stored import Column, objects


@dataclass(frozen=True)
class Request:
    """The positions of the columns to parse and of those to copy, by name.

    The columns in `texts` are sure to be text; any other may come as `Numerals`.
    """

    parsed: dict[str, int]
    texts: set[str]
    copied: dict[str, int]


@dataclass(frozen=True)
class Block:
    """Some rows of the requested columns, and the share of the file that has been read with them.

    A format that people lay out by hand also gives its `grid` of all columns, in which stray rows can be seen.
    """

    cells: dict[str, Cells]
    copies: dict[str, Column]
    progress: float = 1.0
    grid: Sequence[Column] = ()


@dataclass(frozen=True)
class Sheet:
    """An open table. A column's values are texts, or have the file's own types. Workbooks and JSON may mix the two."""

    headings: list[str]
    blocks: Callable[[Request], Iterator[Block]]
    declared: dict[int, tuple[Kind, ...]] = field(default_factory=dict)  # all that a column's text may be read as
    decimal: str = "."  # what the format suggests for 1.234, if anything
    text_is_typed: bool = False  # whether the format could have held a number in place of a text


@dataclass(frozen=True, eq=False)
class Numerals(Cells):
    """A block of plain numbers, read without keeping its texts, and a few of those that show how all were written."""

    examples: Sequence[str] = ()

    def take(self, rows: np.ndarray | slice) -> "Numerals":
        return replace(self, values=self.values[rows])


def tidy(text: str) -> str:
    """Without spaces around it or NUL padding, and with each accent and no-break space written one way."""
    return unicodedata.normalize("NFC", text.replace("\0", "").replace("\xa0", " ").replace("\u202f", " ").strip())


def column_names(headings: list[str]) -> list[str]:
    """A name of its own for each column. An empty or repeated heading is named as pandas would name it."""
    names = [tidy(heading) or f"Unnamed: {j}" for j, heading in enumerate(headings)]
    taken, seen = set(names), set()
    for j, name in enumerate(names):
        if name in seen:
            names[j] = next(other for k in count(1) if (other := f"{name}.{k}") not in taken)
            taken.add(names[j])
        seen.add(name)
    return names


def tidied(cells: Cells) -> Cells:
    if cells.values.dtype != object:
        return cells
    values = [tidy(str(each)) if cells.kind == "text" or isinstance(each, str) else each for each in cells.values]
    return cells if values == cells.values.tolist() else cells.with_values(values, cells.kind)


def cells_of(column: Column, name: str) -> Cells:
    return _mixed_cells(column, name) if isinstance(column, np.ndarray) else tidied(cells_of_arrow(column, name))


def _mixed_cells(column: np.ndarray, name: str) -> Cells:
    """From Python's values. Texts stay as they are among the others, and several types of others become text."""
    types = set(map(type, column))
    if types & {list, dict}:
        raise BanlearnError(f"Column {name!r} holds lists or objects, not single values. Flatten it, or leave it out.")
    if bool in types:  # or True would be the same value as 1
        column = objects([str(each) if isinstance(each, bool) else each for each in column])
    codes, values = pd.factorize(column)
    is_typed = np.array([not isinstance(value, str) for value in values], bool)
    typed = as_cells(values[is_typed], name)
    values[is_typed] = typed.values[typed.codes]
    return tidied(Cells(typed.kind if is_typed.any() else "text", values, codes))


def block_of(column: Callable[[int], Column], request: Request, progress: float = 1.0) -> Block:
    """From a function that gives the stored column at each position."""
    cells = {name: cells_of(column(j), name) for name, j in request.parsed.items()}
    return Block(cells, {name: column(j) for name, j in request.copied.items()}, progress)
