"""A Parquet file, or a folder of its parts."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from banlearn.data.arrow import common_schema
from banlearn.data.cells import Kind
from banlearn.data.table import check_unique
from banlearn.errors import BanlearnError
from banlearn.reading.sheet import Block, Request, Sheet, block_of
from banlearn.reading.stored import Column

BLOCK_CELLS = 2_000_000
FEWEST_ROWS = 4_000
_INDEXES = ("__index_level_", "__null_dask_index__")
_TABLE_LOGS = {"_delta_log": "Delta Lake", "metadata/*.metadata.json": "Iceberg", ".hoodie": "Hudi"}


def open_parquet(path: Path) -> Sheet:
    import pyarrow.dataset as ds  # slow to import, and CSV doesn't need it

    path = path.resolve()
    form = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us", pre_buffer=False)  # nanoseconds end in 2262
    parts = sorted(ds.dataset(path, pa.schema([]), form).files, key=_natural_order)
    if path.is_dir():
        _check_for_log(parts)
    schemas = [part.physical_schema for part in ds.dataset(parts, pa.schema([]), form).get_fragments()]
    for schema in schemas:
        check_unique(schema.names)
    stored = [field for field in common_schema(schemas) if not field.name.startswith(_INDEXES)]
    if not stored:
        raise BanlearnError("There is no Parquet table here.")
    names = [field.name for field in stored]
    # A folder such as zip=007 gives its value as text, whose kind is then settled as in a CSV file.
    keys = [pa.field(key, pa.string()) for key in _partition_keys(path, parts) if key not in names]
    partitioning = ds.partitioning(pa.schema(keys), flavor="hive")
    dataset = ds.dataset(parts, pa.schema(stored + keys), form, partitioning=partitioning, partition_base_dir=str(path))
    names = dataset.schema.names

    def columns_of(batch: pa.RecordBatch) -> Callable[[int], Column]:
        return lambda j: batch[names[j]]

    def blocks(request: Request) -> Iterator[Block]:
        used = [names[j] for j in (request.parsed | request.copied).values()]
        batch_size = max(FEWEST_ROWS, BLOCK_CELLS // len(used))
        n_rows, done = dataset.count_rows(), 0
        for batch in dataset.to_batches(columns=used, batch_size=batch_size, use_threads=False):
            done += batch.num_rows
            yield block_of(columns_of(batch), request, done / max(n_rows, 1))

    declared: dict[int, tuple[Kind, ...]] = {
        j: () if pa.types.is_dictionary(field.type) else ("date",) for j, field in enumerate(stored)
    }
    return Sheet(names, blocks, declared)


def _natural_order(part: str) -> list[str | int]:
    """A key by which part.2 comes before part.10."""
    return [int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", part)]


def _partition_keys(folder: Path, parts: list[str]) -> list[str]:
    subfolders = [name for part in parts for name in Path(part).relative_to(folder).parent.parts]
    return list(dict.fromkeys(unquote(name.partition("=")[0]) for name in subfolders if "=" in name))


def _check_for_log(parts: list[str]) -> None:
    """Such a table keeps the files of its old versions, and only its log says which are current."""
    for folder in {folder for part in parts for folder in Path(part).parents}:
        for pattern, system in _TABLE_LOGS.items():
            if any(folder.glob(pattern)):
                raise BanlearnError(
                    f"This is a table of {system}, whose files may hold rows that were since changed or deleted. "
                    "Export its current rows to Parquet, or pass them to `fit` in Python."
                )
