"""A Parquet file, or a folder of its parts."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from banlearn.data.arrow import cells_of_arrow
from banlearn.data.cells import Kind
from banlearn.errors import BanlearnError
from banlearn.reading.sheet import Block, Sheet, tidied

BLOCK_CELLS = 2_000_000
FEWEST_ROWS = 4_000
_INDEXES = ("__index_level_", "__null_dask_index__")


def open_parquet(path: Path) -> Sheet:
    import pyarrow.dataset as ds  # slow to import, and CSV doesn't need it

    form = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us", pre_buffer=False)  # nanoseconds end in 2262
    dataset = ds.dataset(path, format=form, partitioning="hive")
    fields = [field for field in dataset.schema if not field.name.startswith(_INDEXES)]
    if not fields:
        raise BanlearnError("There is no Parquet table here.")

    def blocks(wanted: dict[int, bool]) -> Iterator[tuple[Block, float]]:
        names = [fields[j].name for j in wanted]
        n_rows, done = dataset.count_rows(), 0
        for batch in dataset.to_batches(
            columns=names, batch_size=max(FEWEST_ROWS, BLOCK_CELLS // len(names)), use_threads=False
        ):
            done += batch.num_rows
            yield [tidied(cells_of_arrow(batch[name], name)) for name in names], done / max(n_rows, 1)

    declared: dict[str, tuple[Kind, ...]] = {
        field.name: () if pa.types.is_dictionary(field.type) else ("date",) for field in fields
    }
    return Sheet([field.name for field in fields], blocks, declared)
