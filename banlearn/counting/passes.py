"""The pass over a source that turns its rows into codes or counts."""

from collections.abc import Iterator
from functools import partial, reduce
from operator import add

from banlearn import limits
from banlearn.counting.counts import Counts
from banlearn.counting.row_counts import RowCounts
from banlearn.counting.stored_counts import StoredCounts, check_store, stored_cells
from banlearn.data.chunk import Chunk
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.data.sources import Chunks, Source

SMALL_STORE = 2**19  # counts worth keeping after any fit, so that partial_fit can go on from them
BATCH_CELLS = 2**25  # codes that are counted at once; the kernels are much faster on long columns


def count(source: Source, schema: Schema, n_rows: int, threads: int) -> Counts:
    """Add up the chunks' counts or, where the codes take less room than the counts would, keep the codes."""
    n_classes = len(schema.target.classes)
    cells = stored_cells(schema.n_levels, n_classes)
    store_bytes = 8 * min(cells, limits.MAX_STORED_CELLS)
    codes_fit = source.in_memory or n_rows * len(schema.attributes) <= store_bytes
    if isinstance(source, Chunks) and cells > SMALL_STORE and codes_fit:
        return RowCounts(gather(source, schema, threads), threads)
    check_store(schema.n_levels, n_classes)
    if isinstance(source, Chunks):
        return reduce(add, (StoredCounts.of(rows, threads) for rows in _batches(source, schema, threads)))
    return source.combine("Counting", partial(_count_partition, schema), add)


def _count_partition(schema: Schema, chunk: Chunk) -> StoredCounts:
    return StoredCounts.of(schema.encode_chunk(chunk))


def _batches(source: Chunks, schema: Schema, threads: int) -> Iterator[Rows]:
    parts = []
    for chunk in source.read("Counting"):
        parts.append(schema.encode_chunk(chunk, threads if source.in_memory else 1))
        if sum(map(len, parts)) * len(schema.attributes) >= BATCH_CELLS:
            yield Rows.concatenate(parts)
            parts = []
    if parts:
        yield Rows.concatenate(parts)


def gather(source: Source, schema: Schema, threads: int) -> Rows:
    return Rows.concatenate(source.combine("Encoding", lambda chunk: [schema.encode_chunk(chunk, threads)], add))
