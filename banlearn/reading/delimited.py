"""CSV, TSV and their kin. Arrow splits the rows; the csv module only looks at the first ones, for the layout."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from banlearn.data.cells import Cells
from banlearn.data.matching import NOT_A_NUMBER
from banlearn.errors import BanlearnError
from banlearn.reading.header import HEADER_ROWS, find_header, read_header
from banlearn.reading.options import ReadOptions
from banlearn.reading.parsing import CODE
from banlearn.reading.sheet import Block, Numerals, Request, Sheet, cells_of
from banlearn.threads import CHUNK_THREADS, thread_count, thread_map

PIECE_CHARACTERS = 2**23
COLUMN_CHARACTERS = 4_000  # a wide table's pieces are longer, or they would be all overhead
HEAD_CHARACTERS = 2**20
LONGEST_CELL = 2**24
EXAMPLES = 40  # cells that show whether a column has many numbers, and their decimal mark
MOST_FAULTS = 10
MOST_LINES_IN_A_CELL = 10_000

_MAY_BE_THOUSANDS = re.compile(r"[-+]?(\d+|[1-9]\d?\d?[.,]\d{3})([eE].*)?")
_LINE_START = r"(?<![^\r\n])"
_LINE_END = r"(?![^\r\n])"
_WRAPPED = re.compile(r'"((?:[^"]|"")*)"[,;\t]*')  # a line that is one quoted cell
_UNWRAP = "Remove the quotes around each row, or split the column in a spreadsheet (Data, Text to Columns)"
SEPARATORS = ",;\t|"


def open_delimited(file: TextIO, suffix: str, options: ReadOptions, progress: Callable[[], float]) -> Sheet:
    """The file's line ends must come as they are, since one inside quotes is a part of its cell."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    head = [file.readline().removeprefix("\ufeff"), *islice(file, 3)]
    head += islice(file, min(HEADER_ROWS, HEAD_CHARACTERS // (1 + max(map(len, head)))))
    if not "".join(head).strip():
        raise BanlearnError("The file is empty.")
    if "\0" in head[0].strip("\0\r\n"):
        raise UnicodeError
    _check_wrapping(head, options)
    separator = _separator(head, suffix, options.known_names)
    rows, line_counts = _rows(head, separator)
    names, first_row = read_header(rows, options)
    names = _as_wide_as(names, [row for row in rows[first_row:] if any(row)], separator, head[-1])
    first_line = [0, *line_counts][first_row]

    def blocks(request: Request) -> Iterator[Block]:
        def block(piece: tuple[int, str]) -> Block:
            grid = _split(*piece, separator, len(names))
            cells = {
                name: _cells(grid[j], name in request.texts, options.gap_texts(name))
                for name, j in request.parsed.items()
            }
            return Block(cells, {name: grid[j] for name, j in request.copied.items()}, grid=grid)

        threads = min(thread_count(options.n_jobs), CHUNK_THREADS)
        pieces = _pieces(file, head, first_line, len(names))
        return (replace(each, progress=progress()) for each in thread_map(block, pieces, threads, 1))

    return Sheet(names, blocks, decimal="" if separator == ";" else ".")


def _check_wrapping(head: list[str], options: ReadOptions) -> None:
    """Refuse rows that a spreadsheet has read as one column, and then saved with quotes around each."""
    lines = [line.strip() for line in head if line.strip()]
    wrapped = [match[1].replace('""', '"') for match in map(_WRAPPED.fullmatch, lines) if match]
    if len(wrapped) < len(lines) or (options.model and len(options.model.schema.columns) == 1):
        return
    for separator in SEPARATORS:
        widths = {len(row) for row in csv.reader(wrapped, delimiter=separator)}
        if len(widths) == 1 and min(widths) > 1:
            raise BanlearnError(f"Each row is wrapped whole in quotes, so it is one cell: {lines[0][:60]}. {_UNWRAP}.")


def _rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the number of lines up to the end of each."""
    reader = csv.reader((_unpadded(line, separator) for line in lines), delimiter=separator)
    ends = [(row, reader.line_num) for row in reader]
    return [row for row, _ in ends], [end for _, end in ends]


def _unpadded(text: str, separator: str) -> str:
    """Without the spaces that line columns up, or that would keep a quote from opening its cell."""
    if separator == " ":
        return re.sub(rf'("[^"]*")|{_LINE_START} +| +{_LINE_END}| +(?= )', r"\1", text)
    return re.sub(rf'("[^"]*")|(?<=[{separator}]) +(?=")', r"\1", text) if '"' in text and ' "' in text else text


def _separator(head: list[str], suffix: str, known: list[str]) -> str:
    if "," not in head[0] and all(re.fullmatch(r"[-+]?[\d.]*(,\d+)?", line.strip()) for line in head[1:]):
        return ";"  # one column of decimal commas

    def rank(separator: str) -> tuple[int, bool, int, int]:
        rows, _ = _rows(head, separator)
        k, hits = find_header(rows, known)
        [(width, agreeing)] = Counter(map(len, filter(None, rows[k + 1 :] or rows[k:]) or [[]])).most_common(1) or [
            (0, 0)
        ]
        splits = len(rows[k]) > 1 and (separator != " " or suffix not in (".csv", ".tsv"))
        return hits, splits, agreeing * (separator != " ") * (abs(width - len(rows[k])) <= 1), len(rows[k]) * splits

    return max(SEPARATORS + " ", key=rank)


def _as_wide_as(names: list[str], rows: list[list[str]], separator: str, last_line: str) -> list[str]:
    """Allow for a separator that ends only the header or only the rows, and for the row names that R doesn't head."""
    widths = {len(row) for row in rows[:-1] or rows}  # the head may end inside its last row
    if widths == {len(names) - 1} and not names[-1]:
        return names[:-1]
    if widths == {len(names) + 1} and not any(row[-1].strip() for row in rows[:-1] or rows):
        return [*names, ""]
    if widths == {len(names) + 1} and (separator in " \t" or last_line.startswith('"')):
        return ["", *names]
    return names


def _pieces(file: TextIO, head: list[str], line: int, width: int) -> Iterator[tuple[int, str]]:
    """The text after so many lines, in pieces that end outside quotes, each with the number of lines above it."""
    start = "".join(head[line:])
    while text := start + file.read(max(PIECE_CHARACTERS, COLUMN_CHARACTERS * width)) + file.readline():
        if '"' in text and text.count('"') % 2:
            text += "".join(_up_to_a_quote(file))
        # Joining files leaves each one's byte order mark at the start of a line.
        yield line, re.sub(f"{_LINE_START}\ufeff", "", text) if "\ufeff" in text else text
        line += _count_lines(text)
        start = ""


def _count_lines(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _up_to_a_quote(file: TextIO) -> Iterator[str]:
    for line in islice(file, MOST_LINES_IN_A_CELL):
        yield line
        if line.count('"') % 2:
            break


def _split(line: int, text: str, separator: str, width: int) -> list[pa.Array]:
    text = _unpadded(text, separator)
    text += "" if text.endswith(("\r", "\n")) else "\n"
    faults = []

    def fault(position: int, problem: str) -> None:
        faults.append(f"Line {line + 1 + _count_lines(text[:position])} {problem}.")

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{separator}') and len(faults) < MOST_FAULTS:
            problem = f"has {row.actual_columns} cell(s), but the header has {width}: {row.text[:60]!r}"
            if separator in row.text and _WRAPPED.fullmatch(row.text):
                problem += f". It is wrapped whole in quotes. {_UNWRAP}"
            place = re.search(_LINE_START + re.escape(row.text.rstrip("\r\n")) + _LINE_END, text)
            fault(place.start() if place else 0, problem)
        return "skip"

    names, data = list(map(str, range(width))), text.encode()
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=width > 1, invalid_row_handler=on_ragged),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    columns = [column.combine_chunks() for column in table.columns]
    # Arrow lets a stray quote swallow the rows after it, so a cell of several lines must be properly quoted.
    for column in columns if '"' in text else ():
        position = 0
        for cell in _cells_with(column, "\r\n"):
            written = '"' + cell.replace('"', '""') + '"'
            position = text.find(written, position)
            if position < 0 or separator == "\t" in cell:
                fault(text.find(written.splitlines()[0]), "opens a quote that swallows later rows. Check its quotes")
                break
    if faults:
        raise BanlearnError("\n".join(faults))
    return columns


def _cells_with(column: pa.Array, characters: str) -> list[str]:
    """The cells that hold any of those characters. Few do, and a search of the column's bytes is far quicker."""
    content = column.buffers()[2].to_pybytes()
    if not any(character.encode() in content for character in characters):
        return []
    return column.filter(pc.match_substring_regex(column, f"[{characters}]")).to_pylist()


def _cells(column: pa.Array, is_text: bool, gaps: set[str]) -> Cells:
    examples = pc.unique(column[:EXAMPLES])
    if not is_text and len(examples) > EXAMPLES / 2:
        with suppress(pa.ArrowInvalid):
            if numerals := _numerals(column, examples.to_pylist(), gaps | NOT_A_NUMBER):
                return numerals
    if _cells_with(column, "\r\ufeff"):  # a value is the same whichever system saved it
        column = pc.replace_substring(pc.replace_substring_regex(column, r"\r\n?", "\n"), "\ufeff", "")
    return cells_of(column, "")


def _numerals(column: pa.Array, examples: list[str], gaps: set[str]) -> Numerals | None:
    """The quick way through many plain numbers, if the examples leave no doubt how they are written."""
    examples = [text for text in examples if text not in gaps]
    written = column.buffers()[2].to_pybytes()
    if b"." in written or b"," in written:
        if (b"." in written and b"," in written) or all(map(_MAY_BE_THOUSANDS.fullmatch, examples)):
            return None
    elif pc.any(pc.match_substring_regex(column, CODE)).as_py():
        return None
    column = pc.replace_substring(column, ",", ".") if b"," in written else column
    try:
        numbers = column.cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = pc.if_else(pc.is_in(column, pa.array(gaps)), None, column).cast(pa.float64())
    return Numerals("number", numbers.to_numpy(zero_copy_only=False), examples=examples)
