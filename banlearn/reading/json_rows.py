"""JSON with an object for each row: one on each line, or all in a list.

The json module reads it, because Arrow's reader rounds long integers, drops the zone from texts that look like times,
and refuses a column with a word among its numbers.
"""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from banlearn.errors import BanlearnError
from banlearn.reading.sheet import Block, Request, Sheet, block_of
from banlearn.reading.spool import Spool
from banlearn.reading.stored import Column, as_stored

BLOCK_ROWS = 20_000
_LAYOUT = "A JSON table has an object for each row, either one on each line or all in a list"


def open_json(file: TextIO, spool: Spool) -> Sheet:
    """The rows are spooled, since a key may first appear in the last of them. A key that a row lacks is a gap."""
    keys: dict[str, None] = {}
    rows = _rows(file)
    while batch := list(islice(rows, BLOCK_ROWS)):
        frame = pd.DataFrame(batch, dtype=object)
        spool.append(frame)
        keys |= dict.fromkeys(frame.columns)
    names = list(keys)
    if not names:
        raise BanlearnError("The file is empty.")

    def columns_of(frame: pd.DataFrame) -> Callable[[int], Column]:
        return lambda j: as_stored(frame[names[j]]) if names[j] in frame else np.full(len(frame), None)

    def blocks(request: Request) -> Iterator[Block]:
        for number, frame in enumerate(spool, 1):
            yield block_of(columns_of(frame), request, number / len(spool))

    return Sheet(names, blocks, text_is_typed=True)


def _rows(file: TextIO) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(file, 1):
        text = line.removeprefix("\ufeff").lstrip()
        if not text:
            continue
        is_list = text.startswith("[")
        try:
            rows = json.loads(text + file.read()) if is_list else [json.loads(text.rstrip())]
        except json.JSONDecodeError as error:
            place = number + error.lineno - 1
            raise BanlearnError(f"Line {place} can't be read as JSON: {error.msg}. {_LAYOUT}.") from error
        if not all(isinstance(row, dict) for row in rows):
            raise BanlearnError(f"Line {number} holds rows that are not objects. {_LAYOUT}.")
        yield from rows
