"""The files of SPSS, Stata and SAS. pyreadstat reads them, and makes their declared missing values gaps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from banlearn.data.cells import EXACT_INTEGERS, plain
from banlearn.data.names import name_key
from banlearn.errors import require
from banlearn.reading.options import ReadOptions
from banlearn.reading.sheet import Block, Request, Sheet, block_of
from banlearn.reading.stored import Column, as_arrow, as_stored

READERS = {".sav": "read_sav", ".zsav": "read_sav", ".dta": "read_dta", ".xpt": "read_xport"}


def open_statistical(path: Path, suffix: str, options: ReadOptions) -> Sheet:
    read = getattr(require("pyreadstat", "files"), READERS[suffix])
    _, header = read(str(path), metadataonly=True, encoding=options.encoding)
    names = header.column_names

    def blocks(request: Request) -> Iterator[Block]:
        used = {j: name for name, j in (request.parsed | request.copied).items()}
        frame, metadata = read(str(path), usecols=[names[j] for j in used], encoding=options.encoding)

        def column(j: int) -> Column:
            name = names[j]
            values = _typed(frame[name], metadata.readstat_variable_types[name])
            labels = metadata.variable_value_labels.get(name, {})
            if not labels or name_key(name) in options.number_columns:
                return values
            if used[j] not in request.texts and not _is_mostly_labelled(values, labels):
                return values
            return _labelled(values, labels, ordered=metadata.variable_measure.get(name) == "ordinal")

        yield block_of(column, request)

    return Sheet(names, blocks, dict.fromkeys(range(len(names)), ("date",)))


def _typed(column: pd.Series, stored_type: str) -> pa.Array:
    """pyreadstat widens every float to 64 bits, and SPSS stores even whole numbers as floats."""
    values = as_arrow(as_stored(column))
    if not pa.types.is_floating(values.type):
        return values
    numbers = values.drop_null().to_numpy()
    if (abs(numbers) < EXACT_INTEGERS).all() and (numbers == np.floor(numbers)).all():
        return values.cast(pa.int64())
    return values.cast(pa.float32()) if stored_type == "float" else values


def _codes(values: pa.Array) -> list[Any]:
    return sorted(values.drop_null().unique().to_pylist())


def _is_mostly_labelled(values: pa.Array, labels: dict[Any, str]) -> bool:
    """A quantity may have a few labels too, such as "90 or older" for an age of 90."""
    codes = _codes(values)
    return sum(code in labels for code in codes) > len(codes) / 2


def _labelled(values: pa.Array, labels: dict[Any, str], ordered: bool) -> pa.Array:
    """Categories in the order of their codes. A code without a label stands for itself."""
    texts = {code: labels.get(code) or str(plain(code)) for code in _codes(values)}
    categories = list(dict.fromkeys(texts.values()))
    return pa.array(pd.Categorical(list(map(texts.get, values.to_pylist())), categories, ordered))
