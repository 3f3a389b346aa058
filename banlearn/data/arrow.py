"""Columns from Arrow, which is how Parquet files and polars frames arrive."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from banlearn.data.cells import Cells, as_cells
from banlearn.data.codes import GAP, code_type
from banlearn.errors import BanlearnError


def cells_of_arrow(column: pa.Array, name: str) -> Cells:
    stored = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_nested(stored):
        raise BanlearnError(f"Column {name!r} holds {stored}, not single values. Flatten it, or leave it out.")
    if "binary" in str(stored):
        column = _decoded(column, name)
    if column.type == pa.time64("ns"):  # Python's times have no nanoseconds
        column = column.cast(pa.time64("us"), safe=False)
    if "string" in str(column.type) and not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    if not pa.types.is_dictionary(column.type):
        return as_cells(column.to_pandas(integer_object_nulls=True), name)
    codes = column.indices.cast(pa.int32()).fill_null(GAP).to_numpy().astype(code_type(len(column.dictionary)))
    return Cells("text", np.array(column.dictionary.to_pylist(), object), codes, column.type.ordered)


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every column of the parts of a table, in a type that holds all its values."""
    types: dict[str, set[pa.DataType]] = {}
    for schema in schemas:
        for field in schema:
            types.setdefault(field.name, set()).add(field.type)
    return pa.schema([(name, _common_type(each)) for name, each in types.items()])


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    """The widest of the types or, if they are of different kinds, text."""
    decoded = {each.value_type if pa.types.is_dictionary(each) else each for each in types}
    for candidates in (types, decoded):
        with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
            schemas = [pa.schema([("column", each)]) for each in candidates]
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return pa.large_string()


def _decoded(column: pa.Array, name: str) -> pa.Array:
    try:
        return column.cast(pa.large_string())
    except pa.ArrowInvalid as error:
        raise BanlearnError(f"Column {name!r} holds bytes that are not UTF-8 text. Leave it out.") from error
