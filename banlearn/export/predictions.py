"""Write rows of results, in a form that a spreadsheet shows and doesn't run."""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from banlearn.errors import BanlearnError, printable, require

SHEET_ROWS = 1_048_575  # below the header

# A sign alone, a signed number or a signed word, such as +, -1 or -ve, computes nothing.
_HARMLESS = re.compile(r"[-+/ =@]*|[-+] ?[$€£]?[\d.,]+(?:[eE][-+]?\d+)? ?%?|[-+](?:[^\W\d]| )+")
_QUOTED_OR_LINE_END = re.compile(r'("[^"]*")|\r\n')


def as_text(value: object) -> object:
    """Put an apostrophe before a text that a spreadsheet would take for a formula."""
    if isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@") and not _HARMLESS.fullmatch(value.strip()):
        return "'" + value
    return value


def write_delimited(stream: BinaryIO, names: list[str], frames: Iterable[pd.DataFrame], separator: str) -> None:
    stream.write(_lines(pd.DataFrame([names]), separator))
    stream.writelines(_lines(frame, separator) for frame in frames)


def _lines(frame: pd.DataFrame, separator: str) -> bytes:
    for name, column in frame.items():
        if column.dtype.kind not in "biufMm":
            frame[name] = column.astype("category").map(as_text, na_action="ignore")
    # Python's writer quotes a cell for a carriage return only where lines end in one.
    text = frame.to_csv(index=False, header=False, sep=separator, lineterminator="\r\n")
    if '"' not in text:
        return text.replace("\r\n", "\n").encode()
    return _QUOTED_OR_LINE_END.sub(lambda match: match[1] or "\n", text).encode()


def _records(frames: Iterable[pd.DataFrame]) -> Iterable[dict[Any, Any]]:
    for frame in frames:
        yield from frame.astype(object).where(frame.notna(), None).to_dict("records")


def write_json(stream: BinaryIO, _names: list[str], frames: Iterable[pd.DataFrame]) -> None:
    stream.write(b"[")
    for k, record in enumerate(_records(frames)):
        stream.write(f"{',' if k else ''}\n{json.dumps(record, default=str)}".encode())
    stream.write(b"\n]\n")


def write_parquet(stream: BinaryIO, names: list[str], frames: Iterable[pd.DataFrame]) -> None:
    tables = [pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata() for frame in frames]
    table = pa.concat_tables(tables or [pa.table({name: [] for name in names})], promote_options="permissive")
    require("pyarrow.parquet", "files").write_table(table, stream)


def write_workbook(stream: BinaryIO, names: list[str], frames: Iterable[pd.DataFrame]) -> None:
    openpyxl = require("openpyxl", "files")
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet("predictions")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = openpyxl.cell.WriteOnlyCell(page, printable(value))
        text.data_type = "s"  # or a text that starts with = would become a formula
        return text

    page.append(list(map(cell, names)))
    for k, record in enumerate(_records(frames)):
        if k == SHEET_ROWS:
            raise BanlearnError(f"A sheet holds {SHEET_ROWS:,} rows. Write these predictions as .csv or .parquet.")
        page.append(list(map(cell, record.values())))
    book.save(stream)


Writer = Callable[[BinaryIO, list[str], Iterable[pd.DataFrame]], None]

_WRITERS: dict[str, Writer] = {
    ".tsv": partial(write_delimited, separator="\t"),
    ".json": write_json,
    ".parquet": write_parquet,
    ".xlsx": write_workbook,
}


def writer_for(suffix: str) -> Writer:
    """Any suffix that isn't known for another format gets CSV."""
    if suffix in (".xls", ".ods", ".arff", ".gz", ".zip"):
        raise BanlearnError(f"Predictions are written as .csv {' '.join(_WRITERS)}, not as {suffix}.")
    if suffix == ".xlsx":
        require("openpyxl", "files")
    return _WRITERS.get(suffix, partial(write_delimited, separator=","))
