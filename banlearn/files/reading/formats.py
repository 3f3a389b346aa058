"""Open a table file of any format."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells, as_cells
from banlearn.errors import BanlearnError, MissingExtraError, listing, require, warn
from banlearn.files.atomic import AnyPath
from banlearn.files.reading.blocks import (
    HEADER_ROWS,
    Block,
    Sheet,
    block_rows,
    column_names,
    find_header,
    from_rows,
    text_cells,
)
from banlearn.files.reading.delimited import open_delimited
from banlearn.files.reading.options import ReadOptions


@contextmanager
def open_sheet(path: AnyPath, options: ReadOptions) -> Iterator[Sheet]:
    """The suffix picks the format, and any unknown one is CSV. "-" is standard input."""
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in (".xls", ".ods", ".numbers", ".zip", ".json"):
        raise BanlearnError(f"banlearn doesn't read {suffix} tables. Save the table as .csv or .xlsx.")
    with ExitStack() as stack:
        raw: Any = sys.stdin.buffer if os.fspath(path) == "-" else stack.enter_context(Path(path).open("rb"))
        size = Path(path).stat().st_size if raw is not getattr(sys.stdin, "buffer", None) else 0
        stream: Any = stack.enter_context(gzip.open(raw)) if name.endswith(".gz") else raw
        try:
            if suffix in (".parquet", ".pq"):
                yield _parquet(stream)
            elif suffix in (".xlsx", ".xlsm"):
                yield _workbook(stream, options)
            else:
                text = io.TextIOWrapper(stream, options.encoding)
                stack.callback(text.detach)
                if suffix == ".arff":
                    yield _arff(text)
                else:
                    yield open_delimited(text, options, lambda: raw.tell() / size if size else 0)
        except UnicodeError as error:
            raise BanlearnError(
                f"The file is not {options.encoding.removesuffix('-sig')} text. Name its encoding, as in "
                '`encoding="cp1252"` or `encoding="utf-16"`.'
            ) from error
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise BanlearnError(f"The file is cut off, or is not gzip: {error}.") from error


@contextmanager
def _parsing(file_format: str) -> Iterator[None]:
    """These libraries raise errors of every type for a damaged file."""
    try:
        yield
    except (BanlearnError, MissingExtraError, MemoryError, UnicodeError):
        raise
    except Exception as error:
        raise BanlearnError(f"The file can't be read as {file_format}: {str(error).rstrip('.')}.") from error


def _parquet(stream: BinaryIO) -> Sheet:
    with _parsing("Parquet"):
        file = require("pyarrow.parquet", "files").ParquetFile(stream, pre_buffer=False)
        stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        kinds = [str(file.schema_arrow.field(name).type) for name in stored]
    names = column_names(stored)

    def blocks() -> Iterator[tuple[Block, float]]:
        done = 0
        with _parsing("Parquet"):
            for batch in file.iter_batches(block_rows(len(names)), columns=stored):
                frame = batch.to_pandas(integer_object_nulls=True, ignore_metadata=True)
                done += len(frame)
                cells = [as_cells(column, name) for name, (_, column) in zip(names, frame.items(), strict=True)]
                yield cells, done / file.metadata.num_rows

    return Sheet(names, blocks(), {name for name, kind in zip(names, kinds, strict=True) if kind.startswith("dict")})


def _workbook(stream: BinaryIO, options: ReadOptions) -> Sheet:
    def texts(page: Any) -> Iterator[list[str]]:
        page.reset_dimensions()  # the stated size is often wrong
        for row in page.iter_rows(values_only=True):
            cells = ["" if value is None else str(value) for value in row]
            while cells and not cells[-1].strip():
                cells.pop()
            yield cells

    with _parsing("a workbook"):
        book = require("openpyxl", "files").load_workbook(stream, read_only=True, data_only=True)
        pages = [page for page in book.worksheets if options.sheet in (None, page.title)]
        if not pages:
            raise BanlearnError(f"`sheet=` is {options.sheet!r}, but the sheets are {listing(book.sheetnames)}.")
        heads = {page: list(islice(texts(page), HEADER_ROWS)) for page in pages}
        ranks = {
            page: (page.sheet_state == "visible", find_header(head, options.header_names)[1])
            for page, head in heads.items()
            if any(head)
        }
        if not ranks:
            raise BanlearnError("The sheet is empty.")
        # Among equals take the fullest, since a cover sheet may list the columns' names too.
        best = [page for page in ranks if ranks[page] == max(ranks.values())]
        page, *others = sorted(best, key=lambda page: -sum(map(len, heads[page])))
        if others:
            warn(f"Read the sheet {page.title!r}, not {listing(other.title for other in others)}. `sheet=` picks one.")
        k = find_header(heads[page], options.header_names)[0]
        width = max(map(len, heads[page][k:]))

    def blocks() -> Iterator[tuple[Block, float]]:
        with _parsing("a workbook"):
            rows = enumerate(islice(texts(page), k + 1, None), k + 2)
            while batch := list(islice(rows, block_rows(width))):
                for number, row in batch:
                    if len(row) > width:
                        raise BanlearnError(f"Row {number} has {len(row)} cells, but the header has {width}.")
                yield from_rows([_padded(row, width) for _, row in batch], width), 0

    return Sheet(column_names(_padded(heads[page][k], width)), blocks())


def _padded(row: list[str], width: int) -> list[str]:
    return list(chain(row, [""] * (width - len(row))))


def _arff(text: TextIO) -> Sheet:
    # liac-arff has no date type; as text, such a column is read like any other column of dates.
    dated = r"(?im)^(\s*@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+)\s+)date\b.*$"
    commented = r"(?im)^(\s*@attribute\s.*\})[ \t]*%[^}\n]*$"  # nor does it allow a comment after the levels
    with _parsing("ARFF"):
        content = require("arff", "files").loads(re.sub(commented, r"\1", re.sub(dated, r"\1string", text.read())))
    names, types = (
        column_names([name for name, _ in content["attributes"]]),
        [each for _, each in content["attributes"]],
    )
    columns = np.array(content["data"], object).reshape(-1, len(names)).T
    block = [
        text_cells(column) if isinstance(kind, list) or kind == "STRING" else Cells("number", pd.to_numeric(column))
        for column, kind in zip(columns, types, strict=True)
    ]
    nominal = {name for name, kind in zip(names, types, strict=True) if isinstance(kind, list)}
    return Sheet(names, iter([(block, 1.0)]), nominal)
