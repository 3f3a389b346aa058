"""Where training rows come from: one chunk in memory, or chunks read in turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, TypeVar

from banlearn.data.table import Chunk
from banlearn.threads import thread_map

T = TypeVar("T")


class Source(Protocol):
    @property
    def in_memory(self) -> bool:
        """Whether the rows are all at hand, so that cut points need no sample."""

    @property
    def local(self) -> bool:
        """Whether the rows pass through this process, so that it may keep their codes."""

    def combine(self, stage: str, visit: Callable[[Chunk, int], T], merge: Callable[[T, T], T], threads: int = 1) -> T:
        """Visit each chunk, with its number, and merge the results in order. `merge` must not change its arguments.

        A local source visits up to `threads` chunks at once.
        """


@dataclass(frozen=True)
class Chunks:
    """Chunks read one after another. `read` is told the stage of the work, for its progress bar."""

    read: Callable[[str], Iterable[Chunk]]
    in_memory: bool = False
    local = True

    @classmethod
    def of(cls, chunk: Chunk) -> "Chunks":
        return cls(lambda _stage: [chunk], in_memory=True)

    def combine(self, stage: str, visit: Callable[[Chunk, int], T], merge: Callable[[T, T], T], threads: int = 1) -> T:
        return reduce(merge, thread_map(lambda at: visit(at[1], at[0]), enumerate(self.read(stage)), threads, ahead=1))
