"""How to read a table file, and how the names in the options find their columns."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from banlearn.data.attributes import Attribute, Categories
from banlearn.data.cells import Kind
from banlearn.data.matching import GAP_TEXTS
from banlearn.data.names import gap_markers, name_key
from banlearn.errors import BanlearnError, check_choice, listing
from banlearn.model.model import Model
from banlearn.model.records import Spelling
from banlearn.reading.parsing import STYLES


@dataclass(frozen=True)
class ReadOptions:
    """`read_table` documents these.

    With a `model`, only its attributes and the `numeric` columns are parsed. The `keep` columns, or all of them with
    `keep_all`, are copied as they are.
    """

    target: str | None = None
    na: Sequence[str] = ()
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    case: str | None = None
    sheet: str | None = None
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    keep_all: bool = False
    model: Model | None = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        for option, choices in (("decimal", STYLES["number"]), ("dates", STYLES["date"]), ("case", ("merge", "keep"))):
            if getattr(self, option) is not None:
                check_choice(option, getattr(self, option), choices)
        try:
            "".encode(codecs.lookup(self.text_encoding).name)
        except LookupError as error:
            raise BanlearnError(
                f"`encoding=` is {self.text_encoding!r}, which is not a known text encoding."
            ) from error

    @property
    def remembered(self) -> Spelling:
        return self.model.spelling if self.model else Spelling()

    @property
    def text_encoding(self) -> str:
        return self.encoding or self.remembered.encoding

    @property
    def known_names(self) -> list[str]:
        """The names by which the header row is known."""
        if self.model is not None:
            return [*self.model.schema.columns, self.model.schema.target.name]
        return [] if self.target is None else [self.target]

    @property
    def known_values(self) -> set[object]:
        return (
            {level for attribute in self.model.schema.attributes for level in attribute.levels} if self.model else set()
        )

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        """The model's, by `name_key`."""
        return {name_key(each.name): each for each in self.model.schema.attributes} if self.model else {}

    @cached_property
    def number_columns(self) -> set[str]:
        """The `name_key` of each column that has to hold numbers."""
        names = list(self.numeric)
        if self.model:
            names += [attribute.name for attribute in self.model.schema.attributes if attribute.kind == "number"]
            if self.model.classes.dtype.kind in "iuf":
                names.append(self.target or self.model.schema.target.name)
        return set(map(name_key, names))

    @property
    def styles(self) -> dict[Kind, list[str]]:
        """Those to try, by kind. A two-digit year comes first only where the user has said so."""
        orders = ["dmy", "mdy", *{"ymd"}.intersection(self.remembered.styles.values())]
        chosen: dict[Kind, list[str]] = {
            "number": [self.decimal] if self.decimal else [".", ","],
            "date": [self.dates] if self.dates else orders,
        }
        return {kind: chosen.get(kind, list(every)) for kind, every in STYLES.items()}

    def gap_texts(self, column: str) -> set[str]:
        """A text that the model learnt as a category is no gap, unless `na` names it now."""
        usual = {*GAP_TEXTS, *gap_markers(self.remembered.na, column)}
        attribute = self.attributes.get(name_key(column))
        if isinstance(attribute, Categories) and attribute.kind == "text":
            usual.difference_update(attribute.values)
        return usual.union(gap_markers(self.na, column))


def find_columns(wanted: Iterable[str], names: list[str], complaint: str) -> list[str]:
    """The column for each wanted name: the one spelt the same or, failing that, the only one that is alike."""
    exact, wanted = set(names), list(wanted)
    alike: dict[str, list[str]] = {}
    for name in exact.difference(wanted):
        alike.setdefault(name_key(name), []).append(name)
    matches = [[name] if name in exact else alike.pop(name_key(name), []) for name in wanted]
    if absent := [name for name, found in zip(wanted, matches, strict=True) if len(found) != 1]:
        cure = " If it has no header, pass `header=False`." * (len(absent) == len(wanted))
        if any("," in name for name in absent):
            cure = " To name several columns, repeat the option."
        raise BanlearnError(
            f"The table has no column {listing(absent)}, {complaint}. It has {listing(names, 30)}.{cure}"
        )
    return [found[0] for found in matches]
