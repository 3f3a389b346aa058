"""A list that moves to a temporary file when it grows, so that memory doesn't grow with a table's rows."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any

MEMORY_BYTES = 2**25


class Spool:
    """Append all the items first. Then they can be read any number of times, one pass after another."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._length = 0

    def append(self, item: object) -> None:
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        for _ in range(self._length):
            yield pickle.load(self._file)


@contextmanager
def new_spool() -> Iterator[Spool]:
    with SpooledTemporaryFile(MEMORY_BYTES) as file:
        yield Spool(file)
