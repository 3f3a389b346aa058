"""Write rows as an .xlsx sheet. No text becomes a formula, and a value that a spreadsheet would change is text."""

import io
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any, BinaryIO

from banlearn.errors import BanlearnError, require
from banlearn.reading.stored import text_of

SHEET_ROWS = 1_048_575  # below the header
SHEET_COLUMNS = 16_384
CELL_CHARACTERS = 32_767
SHOWN_DIGITS = 15  # a spreadsheet turns any further digits into zeros
FIRST_SURE_YEAR = 1901  # spreadsheets have no dates before 1900, and disagree on its leap day

# The format writes a character that XML lacks as _xHHHH_, and likewise the underscore of a text that looks like that.
# A text of nothing but white space needs it too, or readers would drop it.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})|^[ \t\n](?=\s*$)")
_OTHER_FORMATS = "Write this table as .csv or .parquet"


def write_sheet(stream: BinaryIO, names: list[str], rows: Iterable[Sequence[Any]]) -> None:
    if len(names) > SHEET_COLUMNS:
        raise BanlearnError(f"A sheet holds {SHEET_COLUMNS:,} columns. {_OTHER_FORMATS}.")
    openpyxl = require("openpyxl", "files")
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet("predictions")

    def cell(name: str, value: Any) -> Any:
        if value is None or isinstance(value, bool) or _is_exact_time(value):
            return value
        is_number = _is_exact_number(value)
        text = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text_of(value))
        if len(text) > CELL_CHARACTERS:
            raise BanlearnError(
                f"A cell holds {CELL_CHARACTERS:,} characters, and {name!r} has more. {_OTHER_FORMATS}."
            )
        # Left to itself, openpyxl would round a float to 16 digits, and take a text that starts with = for a formula.
        result = openpyxl.cell.WriteOnlyCell(page, text)
        result.data_type = "n" if is_number else "s"
        if is_number and isinstance(value, Decimal) and "." in text:
            result.number_format = "0." + "0" * len(text.partition(".")[2])
        return result

    try:
        for k, row in enumerate(chain([names], rows)):
            if k > SHEET_ROWS:
                raise BanlearnError(f"A sheet holds {SHEET_ROWS:,} rows. {_OTHER_FORMATS}.")
            page.append(list(map(cell, names, row)))
        page.close()
    except BaseException:
        # An open sheet would write to its temporary file again at exit, and print a traceback if the disk is full.
        with suppress(Exception):
            page.close()
        raise
    content = io.BytesIO()  # nor does openpyxl close an archive that it fails to write
    book.save(content)
    stream.write(content.getbuffer())


def _is_exact_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, Decimal):
        return len(text_of(value).replace(".", "").lstrip("-0")) <= SHOWN_DIGITS
    return isinstance(value, int) and abs(value) < 10**SHOWN_DIGITS


def _is_exact_time(value: Any) -> bool:
    """Whether it is a date, time or duration that a spreadsheet can hold: one without a zone, in whole seconds."""
    if isinstance(value, timedelta):
        return value >= timedelta(0) and not value % timedelta(seconds=1)
    if isinstance(value, datetime | time) and (value.tzinfo or value.microsecond or getattr(value, "nanosecond", 0)):
        return False
    return isinstance(value, time) or (isinstance(value, date) and value.year >= FIRST_SURE_YEAR)
