"""How to read a table file, and what a model remembers of how its training file was written."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from banlearn.errors import BanlearnError, check_choice, listing
from banlearn.files.reading.blocks import name_key
from banlearn.model.fitted import Model

DECIMALS, DATE_ORDERS = (".", ","), ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class ReadOptions:
    """`read_table` documents these. With a `model`, only its attributes and the `keep` columns are read."""

    target: str | None = None
    na: Sequence[str] = ()
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    dates: str | None = None
    case: str | None = None
    sheet: str | None = None
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    model: Model | None = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        for option, choices in (("decimal", DECIMALS), ("dates", DATE_ORDERS), ("case", ("merge", "keep"))):
            if getattr(self, option) is not None:
                check_choice(option, getattr(self, option), choices)
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError as error:
            raise BanlearnError(f"`encoding=` is {self.encoding!r}, which is not a known text encoding.") from error

    @property
    def header_names(self) -> list[str]:
        """The names by which the header row is known."""
        if self.model is not None:
            return [*self.model.schema.columns, self.model.schema.target.name]
        return [] if self.target is None else [self.target]

    @property
    def gap_texts(self) -> set[str]:
        return {"", "?", *(text.strip() for text in self.na), *(self.model.spelling.na if self.model else ())}


def find_columns(wanted: Iterable[str], names: list[str], complaint: str) -> list[str]:
    """The column for each wanted name: the one spelt the same or, failing that, the only one that is alike."""
    exact, wanted = set(names), list(wanted)
    alike: dict[str, list[str]] = {}
    for name in exact.difference(wanted):
        alike.setdefault(name_key(name), []).append(name)
    matches = [[name] if name in exact else alike.pop(name_key(name), []) for name in wanted]
    if absent := [name for name, found in zip(wanted, matches, strict=True) if len(found) != 1]:
        raise BanlearnError(f"The table has no column {listing(absent)}, {complaint}. It has {listing(names, 30)}.")
    return [found[0] for found in matches]
