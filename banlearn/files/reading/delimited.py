"""CSV and TSV."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells, count_codes
from banlearn.errors import BanlearnError
from banlearn.files.reading.blocks import HEADER_ROWS, Block, Sheet, column_names, find_header, from_rows, text_cells

SEPARATORS = ",;\t|"
BLOCK_CHARACTERS = 2**22
LONGEST_CELL = 2**24


def open_delimited(file: TextIO, known: list[str], progress: Callable[[], float]) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    head = list(islice(file, HEADER_ROWS))
    if not any(line.strip() for line in head):
        raise BanlearnError("The file is empty.")
    if "\0" in head[0].strip("\0\n"):
        raise BanlearnError('The file is not text in this encoding. If it is UTF-16, pass `encoding="utf-16"`.')
    separator, header, line = _layout(head, known)
    blocks = _blocks(file, "".join(head[line:]), separator, len(header), line)
    return Sheet(
        column_names(header), ((block, progress()) for block in blocks), decimal=None if separator == ";" else "."
    )


def _reader(lines: Iterator[str], separator: str) -> "csv._reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _layout(head: list[str], known: list[str]) -> tuple[str, list[str], int]:
    """The separator, the header, and the number of lines up to the header's end."""
    options = []
    for separator in SEPARATORS:
        reader = _reader(iter(head), separator)
        try:
            rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        except csv.Error as error:
            raise BanlearnError(f"Line {reader.line_num} can't be read: {error}.") from error
        k, hits = find_header(rows, known)
        width = len(rows[k])
        agreeing = Counter(map(len, rows[k:]))[width]
        options.append(((hits, width > 1, agreeing, width), (separator, rows[k], ends[k])))
    return max(options, key=lambda option: option[0])[1]


def _blocks(file: TextIO, text: str, separator: str, width: int, line: int) -> Iterator[Block]:
    repetitive = [False] * width if width < 200 else [True] * width
    size = max(BLOCK_CHARACTERS, 8_000 * width)
    while text := text + file.read(size // (1 if any(repetitive) else 8)) + file.readline():
        block = _parse_quickly(text, separator, repetitive)
        if block is None:
            block, n_lines = _parse_carefully(text, file, separator, width, line)
        else:
            n_lines = text.count("\n")
        yield block
        repetitive = [len(cells.values) < 0.05 * len(cells.factorized[0]) for cells in block]
        text, line = "", line + n_lines


def _parse_quickly(text: str, separator: str, repetitive: list[bool]) -> Block | None:
    """With pandas, if every row has the header's width. It would pad a short row, so the separators are counted."""
    if "\0" in text:
        return None
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            dtype={k: "category" if few else object for k, few in enumerate(repetitive)},
            na_filter=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    if frame.shape[1] != len(repetitive):
        return None
    block = [
        Cells("text", column.cat.categories.to_numpy(object), column.array.codes)
        if few
        else text_cells(column.to_numpy())
        for (_, column), few in zip(frame.items(), repetitive, strict=True)
    ]
    quoted = sum(_occurrences(separator, cells) for cells in block) if '"' in text else 0
    return block if text.count(separator) - quoted == len(frame) * (len(block) - 1) else None


def _occurrences(separator: str, cells: Cells) -> int:
    codes, values = cells.factorized
    if separator not in "".join(values):
        return 0
    return int(count_codes(codes, len(values)) @ np.array([value.count(separator) for value in values]))


def _parse_carefully(text: str, file: TextIO, separator: str, width: int, line: int) -> tuple[Block, int]:
    """Row by row, to name a ragged line, or to follow a quoted cell past the block's end."""
    lines = io.StringIO(text).readlines()
    ended = False

    def end() -> Iterator[str]:
        nonlocal ended
        ended = True
        yield from ()

    reader, rows = _reader(chain(lines, file, end()), separator), []
    while reader.line_num < len(lines):
        number = line + reader.line_num + 1
        try:
            row = next(reader)
        except csv.Error as error:
            raise BanlearnError(f"Line {number} can't be read ({error}). Check its quotes.") from error
        if ended:
            raise BanlearnError(f"Line {number} opens a quote that never closes.")
        if len(row) == width:
            rows.append([cell.replace("\0", "") for cell in row])
        elif any(cell.strip() for cell in row):
            start = separator.join(row)[:60]
            raise BanlearnError(
                f"Line {number} has {len(row)} cell(s), but the header has {width}. It starts {start!r}."
            )
    return from_rows(rows, width), reader.line_num
