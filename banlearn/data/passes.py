"""The pass over a source that turns its rows into codes or counts."""

from functools import partial
from operator import add

from banlearn import limits
from banlearn.data.counts import Counts, RowCounts, StoredCounts
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.data.sources import Source
from banlearn.data.table import Chunk
from banlearn.threads import CHUNK_THREADS

SMALL_STORE = 2**20  # counts worth keeping after any fit, so that partial_fit can go on from them


def count(source: Source, schema: Schema, n_rows: int, threads: int) -> Counts:
    """Add up the chunks' counts or, where the codes take less room than the counts would, keep the codes."""
    n_classes = len(schema.target.classes)
    cells = n_classes * sum(schema.n_levels) ** 2
    codes_fit = source.in_memory or n_rows * len(schema.n_levels) <= 8 * min(cells, limits.MAX_STORED_CELLS)
    if cells > SMALL_STORE and source.local and codes_fit:
        return RowCounts(gather(source, schema, threads), threads)
    limits.check_stored_counts(schema.n_levels, n_classes)
    if cells <= SMALL_STORE and not source.in_memory:  # too few blocks of pairs to share out, so share out the chunks
        return source.combine("Counting", partial(count_chunk, schema, 1), add, min(threads, CHUNK_THREADS))
    return source.combine("Counting", partial(count_chunk, schema, threads), add)


def count_chunk(schema: Schema, threads: int, chunk: Chunk, _number: int = 0) -> StoredCounts:
    return StoredCounts.of(schema.encode_chunk(chunk, threads), threads)


def gather(source: Source, schema: Schema, threads: int) -> Rows:
    return Rows.concatenate(source.combine("Encoding", lambda chunk, _: [schema.encode_chunk(chunk, threads)], add))
