"""What every format gives: names, and blocks of columns."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells, Kind, as_cells

Block = list[Cells]


@dataclass(frozen=True)
class Sheet:
    """An open table. `blocks` yields the columns at the given positions, and the share of the file read so far.

    Its argument also says of each column whether it is sure to be text; any other may come as `Numerals`. A column's
    values are texts, or have the file's own types. A workbook may mix the two.
    """

    names: list[str]
    blocks: Callable[[dict[int, bool]], Iterator[tuple[Block, float]]]
    declared: dict[str, tuple[Kind, ...]] = field(default_factory=dict)  # all that a column's text may be read as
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


def tidied(cells: Cells) -> Cells:
    if cells.values.dtype != object:
        return cells
    values = [tidy(str(each)) if cells.kind == "text" or isinstance(each, str) else each for each in cells.values]
    return cells if values == cells.values.tolist() else cells.with_values(values, cells.kind)


def mixed_cells(column: np.ndarray | pd.Series, name: str) -> Cells:
    """From Python's values. Texts stay as they are among the others, and several types of others become text."""
    codes, values = pd.factorize(np.array([str(each) if isinstance(each, bool) else each for each in column], object))
    is_typed = np.array([not isinstance(value, str) for value in values], bool)
    typed = as_cells(values[is_typed], name)
    values[is_typed] = typed.values[typed.codes]
    return tidied(Cells(typed.kind if is_typed.any() else "text", values, codes))
