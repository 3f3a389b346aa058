"""CSV and TSV."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from banlearn.errors import BanlearnError
from banlearn.files.reading.blocks import HEADER_ROWS, Block, Sheet, column_names, find_header, from_rows
from banlearn.files.reading.options import ReadOptions
from banlearn.files.reading.splitting import split
from banlearn.threads import CHUNK_THREADS, thread_count, thread_map

SEPARATORS = ",;\t|"
FIRST_CHARACTERS, BLOCK_CHARACTERS, COLUMN_CHARACTERS = 2**18, 2**23, 4_000
HEAD_CHARACTERS, LONGEST_CELL = 2**20, 2**24


def open_delimited(file: TextIO, options: ReadOptions, progress: Callable[[], float]) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    head = list(islice(file, 4))
    longest = max(map(len, head), default=1)  # a file far too wide is refused sooner if few of its lines are parsed
    head += islice(file, min(HEADER_ROWS - 4, HEAD_CHARACTERS // longest))
    if not any(line.strip() for line in head):
        raise BanlearnError("The file is empty.")
    if "\0" in head[0].strip("\0\n"):
        raise BanlearnError('The file is not text in this encoding. If it is UTF-16, pass `encoding="utf-16"`.')
    separator, header, line = _layout(head, options.header_names)
    threads = min(thread_count(options.n_jobs), CHUNK_THREADS)
    blocks = _blocks(file, "".join(head[line:]), separator, len(header), line, threads)
    return Sheet(
        column_names(header), ((block, progress()) for block in blocks), decimal=None if separator == ";" else "."
    )


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> "csv._reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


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


def _blocks(file: TextIO, start: str, separator: str, width: int, line: int, threads: int = 1) -> Iterator[Block]:
    def pieces() -> Iterator[str]:
        text, size = start, FIRST_CHARACTERS  # a small first block shows the columns' kinds, which speeds up the rest
        while text := text + file.read(size) + file.readline():
            yield text
            text, size = "", max(BLOCK_CHARACTERS, COLUMN_CHARACTERS * width)

    unfinished = ""  # a row whose quoted cell runs on into the next piece
    for text, block in thread_map(lambda text: (text, split(text, separator, width)), pieces(), threads, ahead=1):
        if block and not unfinished:
            line += text.count("\n") if '"' in text else block[0].n_rows
        else:
            block, line, unfinished = _parse_carefully(unfinished + text, separator, width, line)
        yield block
    if unfinished:
        raise BanlearnError(f"Line {line + 1} opens a quote that never closes.")


def _parse_carefully(text: str, separator: str, width: int, line: int) -> tuple[Block, int, str]:
    """Row by row, to name a ragged line or skip a blank one. Also gives the last whole line's number, and the rest."""
    lines = io.StringIO(text).readlines()
    reader, rows, done = _reader(chain(lines, ["\n"]), separator), [], 0
    while done < len(lines):
        try:
            row = next(reader) or [""]
            if done + 1 < reader.line_num <= len(lines):  # two stray quotes would swallow all the rows between them
                next(_reader(lines[done : reader.line_num], separator, strict=True))
        except csv.Error as error:
            raise BanlearnError(f"Line {line + done + 1} can't be read ({error}). Check its quotes.") from error
        if reader.line_num > len(lines):
            break
        if len(row) == width:
            rows.append([cell.replace("\0", "") for cell in row] if "\0" in lines[done] else row)
        elif any(cell.strip() for cell in row):
            raise BanlearnError(
                f"Line {line + done + 1} has {len(row)} cell(s), but the header has {width}. "
                f"It starts {lines[done].rstrip()[:60]!r}."
            )
        done = reader.line_num
    return from_rows(rows, width), line + done, "".join(lines[done:])
