"""Where training rows come from: one chunk in memory, or chunks read in turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, TypeVar

from banlearn.data.chunk import Chunk

T = TypeVar("T")


class Source(Protocol):
    @property
    def in_memory(self) -> bool:
        """Whether the rows are all at hand, so that cut points need no sample."""

    def combine(self, stage: str, visit: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        """Visit each chunk, and merge the results in order. `merge` must not change its arguments."""


@dataclass(frozen=True)
class Chunks:
    """Chunks that pass through this process in turn. `read` is told the stage of the work, for its progress bar."""

    read: Callable[[str], Iterable[Chunk]]
    in_memory: bool = False

    @classmethod
    def of(cls, chunk: Chunk) -> "Chunks":
        return cls(lambda _stage: [chunk], in_memory=True)

    def combine(self, stage: str, visit: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        return reduce(merge, map(visit, self.read(stage)))
