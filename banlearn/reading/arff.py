"""Weka's ARFF. Its words, quotes and comments are a shell's, with commas as white space, so shlex splits it."""

import re
import shlex
from collections.abc import Iterator
from typing import TextIO

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells, as_cells
from banlearn.errors import BanlearnError
from banlearn.reading.sheet import Block, Request, Sheet, cells_of
from banlearn.reading.stored import objects

_NUMERIC = ("numeric", "real", "integer")
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_JAVA_DATE |= {"HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "X": "%z"}


def open_arff(file: TextIO) -> Sheet:
    types: list[list[str]] = []
    names, rows = [], []
    for number, line in enumerate(file, 1):
        try:
            words = _words(line.removeprefix("\ufeff"))
            if words and words[0].lower() == "@attribute":
                names.append(words[1])
                types.append([words[2].lower(), *words[3:]])
            elif words and words[0].lower() not in ("@relation", "@data"):
                rows.append(_row(words, types))
        except (ValueError, IndexError) as error:
            raise BanlearnError(f"Line {number} is not valid ARFF: {error}.") from error
    grid = np.array(rows, object).reshape(len(rows), len(names))
    grid[grid == "?"] = None

    def blocks(request: Request) -> Iterator[Block]:
        cells = {name: _cells(grid[:, j], name, *types[j][:2]) for name, j in request.parsed.items()}
        yield Block(cells, {name: _stored(grid[:, j], types[j][0]) for name, j in request.copied.items()})

    return Sheet(names, blocks, dict.fromkeys(range(len(names)), ()))


def _words(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars="{}")
    lexer.whitespace += ","
    lexer.whitespace_split = True
    lexer.commenters = "%"
    lexer.escapedquotes = "'\""
    return [brace for word in lexer for brace in (word if word == "{}" else [word])]


def _row(words: list[str], types: list[list[str]]) -> list[str]:
    if "{" in words[1:]:
        raise ValueError("it has a row weight, which isn't read. Remove it, and fit with sample_weight")
    if words[0] == "{":  # a sparse row leaves out zeros, and each nominal attribute's first value
        given = dict(zip(map(int, words[1:-1:2]), words[2:-1:2], strict=True))
        return [given.get(j, kind[1] if kind[0] == "{" else "0") for j, kind in enumerate(types)]
    if len(words) != len(types):
        raise ValueError(f"it has {len(words)} value(s) for {len(types)} attributes")
    return words


def _stored(texts: np.ndarray, kind: str) -> np.ndarray:
    if kind not in _NUMERIC:
        return texts
    return objects([text and (int(text) if text.lstrip("+-").isdecimal() else float(text)) for text in texts])


def _cells(texts: np.ndarray, name: str, kind: str, pattern: str = "ISO8601") -> Cells:
    values = pd.Series(texts, dtype=object)
    try:
        if kind == "date":
            pattern = re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda m: m[1] or _JAVA_DATE.get(m[0], m[0]), pattern)
            return as_cells(pd.to_datetime(values, format=pattern, utc=True), name)
        return as_cells(pd.to_numeric(values), name) if kind in _NUMERIC else cells_of(texts, name)
    except ValueError as error:
        raise BanlearnError(f"Column {name!r} is declared {kind}, but: {error}.") from error
