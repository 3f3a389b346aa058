"""Write a table of results, a block of rows at a time, with every cell as it came.

A value that a format has no exact type for is written as its text.
"""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from types import SimpleNamespace
from typing import Any, BinaryIO, TypeAlias

import pandas as pd
import pyarrow as pa

from banlearn.data.arrow import common_schema
from banlearn.errors import BanlearnError, listing, require, warn
from banlearn.export.workbook import write_sheet
from banlearn.reading.spool import new_spool
from banlearn.reading.stored import as_arrow, as_json, as_stored, python_values, text_of

Columns: TypeAlias = Mapping[str, Any] | pd.DataFrame  # a block of rows, as arrays of numpy, pandas or Arrow by name
Writer = Callable[[BinaryIO, list[str], Iterable[Columns]], None]

_CSV_TYPES = {str, int, float, bool, type(None)}  # those that the csv module writes exactly

# These compute nothing: a sign alone (+/-), a signed word (-ve), and signed digits with any unit (-5 kg, +44 20 7946).
_HARMLESS = re.compile(
    r"[-+/ =@]*"
    r"|[-+](?:[^\W\d]| )+"
    r"|[-+] ?[$€£]?[\d.,][\d., ]*(?:[eE][-+]?\d+)? ?(?:%|°?[^\W\d]*)"
)


def as_text(value: object) -> object:
    """Put an apostrophe before a text that a spreadsheet would take for a formula."""
    if isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@") and not _HARMLESS.fullmatch(value.strip()):
        return "'" + value
    return value


def _values(names: list[str], block: Columns) -> list[list[Any]]:
    return [python_values(as_stored(_without_midnight(block[name]))) for name in names]


def _without_midnight(column: Any) -> Any:
    """pandas has no type for a date alone, so a column that is all at midnight stands for dates."""
    if isinstance(column, pa.Array) or not pd.api.types.is_datetime64_dtype(column):
        return column
    moments = pd.DatetimeIndex(column)
    return moments.date if moments.dropna().is_normalized else column


def _rows(names: list[str], blocks: Iterable[Columns]) -> Iterator[Sequence[Any]]:
    for block in blocks:
        yield from zip(*_values(names, block), strict=True)


def write_delimited(stream: BinaryIO, names: list[str], blocks: Iterable[Columns], separator: str) -> None:
    guarded: dict[str, None] = {}  # the columns in which a text got an apostrophe

    def cells(name: str, values: list[Any]) -> list[Any]:
        types = set(map(type, values))
        if not types <= _CSV_TYPES:
            values = [None if value is None else text_of(value) for value in values]
        safe = list(map(as_text, values)) if types & {str, bytes} else values
        if safe != values:
            guarded[name] = None
        return safe

    header = [[name] for name in names]
    for columns in chain([header], (_values(names, block) for block in blocks)):
        stream.write(_lines(zip(*map(cells, names, columns), strict=True), separator))
    if guarded:
        warn(
            f"Put an apostrophe before texts in {listing(guarded)} that a spreadsheet would run as formulas. "
            "To have them as they are, write .xlsx, .parquet or .json."
        )


def _lines(rows: Iterable[Sequence[Any]], separator: str) -> bytes:
    """Python's writer quotes a cell for a carriage return only where lines end in one, so that is cut off after."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append), delimiter=separator, lineterminator="\r\n").writerows(rows)
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines).encode()


def _json_objects(names: list[str], blocks: Iterable[Columns]) -> Iterator[bytes]:
    for row in _rows(names, blocks):
        yield json.dumps(dict(zip(names, map(as_json, row), strict=True))).encode()


def write_json(stream: BinaryIO, names: list[str], blocks: Iterable[Columns]) -> None:
    stream.write(b"[")
    stream.writelines((b",\n" if k else b"\n") + row for k, row in enumerate(_json_objects(names, blocks)))
    stream.write(b"\n]\n")


def write_json_lines(stream: BinaryIO, names: list[str], blocks: Iterable[Columns]) -> None:
    stream.writelines(row + b"\n" for row in _json_objects(names, blocks))


def write_parquet(stream: BinaryIO, names: list[str], blocks: Iterable[Columns]) -> None:
    """The blocks are spooled, since the file starts with its types, and a column may be empty until the last block."""
    schemas = [pa.schema([(name, pa.null()) for name in names])]
    with new_spool() as tables:
        for block in blocks:
            table = pa.table({name: as_arrow(as_stored(block[name])) for name in names})
            tables.append(table)
            schemas.append(table.schema)
        schema = common_schema(schemas)
        with require("pyarrow.parquet", "files").ParquetWriter(stream, schema) as writer:
            for table in tables:
                writer.write_table(_cast(table, schema))


def _cast(table: pa.Table, schema: pa.Schema) -> pa.Table:
    try:
        return table.cast(schema)
    except pa.ArrowInvalid as error:
        raise BanlearnError(
            f"No type in Parquet holds all of a column's values: {error}. Write .csv or .json."
        ) from error


def write_workbook(stream: BinaryIO, names: list[str], blocks: Iterable[Columns]) -> None:
    write_sheet(stream, names, _rows(names, blocks))


_WRITERS: dict[str, Writer] = {
    ".tsv": partial(write_delimited, separator="\t"),
    ".json": write_json,
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
    ".parquet": write_parquet,
    ".pq": write_parquet,
    ".xlsx": write_workbook,
}
_NOT_WRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".arff", ".sav", ".zsav", ".dta", ".xpt", ".feather", ".gz", ".zip")


def writer_for(suffix: str) -> Writer:
    """Any suffix that isn't known for another format gets CSV."""
    if suffix in _NOT_WRITTEN:
        raise BanlearnError(f"Tables are written as .csv {' '.join(_WRITERS)}, not as {suffix}.")
    if suffix == ".xlsx":
        require("openpyxl", "files")
    return _WRITERS.get(suffix, partial(write_delimited, separator=","))
