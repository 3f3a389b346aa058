"""Settle whether a column of text holds numbers, dates or categories, from all of its blocks."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from banlearn.data.cells import Cells, Kind
from banlearn.data.codes import count_codes
from banlearn.data.identifiers import is_identifier
from banlearn.data.labels import caseless
from banlearn.data.survey import FEW_NUMBERS, Tally
from banlearn.errors import BanlearnError, listing
from banlearn.files.reading.blocks import among, is_packed, tidied, unpacked, with_values, without
from banlearn.files.reading.parsing import DATE_STYLES, packed_numbers, parse, unit_of, unsure_century

NOT_A_NUMBER = {form for text in ("NA", "N/A", "#N/A", "NaN", "Null") for form in (text, text.lower(), text.upper())}
NOT_A_NUMBER |= {"NaT", "<NA>"}

_CODE = re.compile(r"^(?:0\d+|\d{16,})$", re.MULTILINE)  # 007 or a card number: more than a float would keep


def kind_of(style: str) -> Kind:
    return "date" if style in DATE_STYLES else "number"


@dataclass(frozen=True, eq=False)
class Numerals(Cells):
    """A block already read as numbers, with its packed text in case the column turns out not to hold numbers."""

    packed: Cells | None = None


@dataclass(frozen=True)
class Conversion:
    """How a column's texts become values: in a style of number or date, or as text with some spellings merged."""

    style: str | None = None
    unit: str = ""
    merged: dict[str, str] = field(default_factory=dict)

    def apply(self, cells: Cells, gaps: set[str]) -> Cells:
        if isinstance(cells, Numerals) and cells.packed and self.style is None:
            cells = without(unpacked(cells.packed), gaps)
        if cells.kind != "text" or not (self.style or self.merged):
            return cells
        if self.style is None:
            return with_values(cells, np.array([self.merged.get(text, text) for text in cells.values], object))
        values, real = np.full(len(cells.values), np.nan), ~among(cells.values, NOT_A_NUMBER)
        values[real] = parse(cells.values[real], self.style, self.unit)
        return without(with_values(cells, values, kind_of(self.style)), gaps)


@dataclass
class Misses:
    cells: int = 0
    examples: list[str] = field(default_factory=list)


class Clues:
    """What the blocks so far show about one column of text."""

    def __init__(self, name: str, styles: list[str], unit: str = "") -> None:
        self.name, self.unit = name, unit
        self.tally = Tally("text", {}, gaps=False)
        self.cells = 0  # those that aren't gaps in a column of numbers
        self.misses = {style: Misses() for style in styles}
        self.twofold: dict[str, str] = {}  # by kind, a text that two styles read differently
        self.has_codes = self.typed = False
        self.unsure_century: str | None = None
        self._last_texts: list[str] = []
        self._unread: dict[str, np.ndarray] = {}

    @property
    def spellings(self) -> dict[str, float]:
        """How often each text occurs, for the commoner ones."""
        return self.tally.counts or {}  # type: ignore[return-value]

    @property
    def empty(self) -> bool:
        return self.tally.empty and not self.typed

    def add(self, cells: Cells, gaps: set[str]) -> Cells:
        """Take note of a block, and return it with its gaps marked."""
        if is_packed(cells):
            if numerals := self._add_numerals(cells, gaps):
                return numerals
            cells = tidied(unpacked(cells))
        cells = without(cells, gaps)
        if cells.kind == "text":
            self._add_text(cells)
        else:
            self.typed = True
        return cells

    def _add_numerals(self, packed: Cells, gaps: set[str]) -> Numerals | None:
        """The fast way through a block of plain numbers, in a column that so far holds numbers."""
        marks = self.readable("number")
        if not (marks and self.varied) or self.has_codes or self.unit in ("%", ":"):
            return None
        values = packed_numbers(packed.values, marks[0] if len(marks) == 1 else "", gaps | NOT_A_NUMBER)
        if values is None:
            return None
        self.cells += (size := int(np.count_nonzero(~np.isnan(values))))
        for style in self.misses.keys() - marks:
            self.misses[style].cells += size
        return Numerals("number", values, packed=packed)

    def _add_text(self, cells: Cells) -> None:
        codes, texts = cells.factorized
        sizes = count_codes(codes, len(texts))
        if len(self.spellings) < 5_000 or not self.readable("number"):  # numbers need no more spellings
            self.tally = self.tally.merge(Tally.of(cells, None, declared=False), self.name)
        real = (sizes > 0) & ~among(texts, NOT_A_NUMBER)
        texts, sizes = texts[real], sizes[real]
        if not len(texts):
            return
        if (listed := texts.tolist()) != self._last_texts:  # a column of categories shows the same ones in each block
            self._last_texts, self._unread = listed, self._try_styles(texts)
        self.cells += int(sizes.sum())
        for style, unread in self._unread.items():
            self.misses[style].cells += int(sizes @ unread)

    def _try_styles(self, texts: np.ndarray) -> dict[str, np.ndarray]:
        """Take note of how each style reads those texts, and return which of them it can't."""
        self.unit = self.unit or _shared_unit(texts, late=self.cells > 0)
        self.has_codes = self.has_codes or bool(_CODE.search("\n".join(texts)))
        readings: dict[str, np.ndarray] = {}
        unread_by = {}
        for style, misses in self.misses.items():
            values = parse(texts, style, self.unit, give_up=True)
            unread = unread_by[style] = np.isnan(values)
            misses.examples = sorted({*misses.examples, *texts[unread][:50]})[:4]
            if unread.any():
                continue
            if (differs := readings.setdefault(kind_of(style), values) != values).any():
                self.twofold.setdefault(kind_of(style), min(texts[differs]))
            if kind_of(style) == "date":
                self.unsure_century = self.unsure_century or unsure_century(texts, values)
        return unread_by

    @property
    def varied(self) -> bool:
        return len(self.spellings) + self.tally.forgotten > FEW_NUMBERS

    def styles(self, kind: str) -> list[str]:
        return [style for style in self.misses if kind_of(style) == kind]

    def readable(self, kind: str) -> list[str]:
        """The styles that read every cell."""
        return [style for style in self.styles(kind) if not self.misses[style].cells]

    def proves(self) -> list[str]:
        """The styles that this column shows the file to use."""
        only = [self.readable(kind) for kind in ("number", "date")]
        return [styles[0] for styles in only if len(styles) == 1 and self.varied]

    def conversion(self, kind: str, preferences: list[set[str]]) -> Conversion:
        """To numbers or dates, or an error that says why not. The first preference for one style breaks a tie."""
        styles = self.readable(kind)
        if not styles:
            misses = min((self.misses[style] for style in self.styles(kind)), key=lambda each: each.cells)
            raise BanlearnError(
                f"Column {self.name!r} should hold {kind}s, but {misses.cells:,} of its cells can't be read as such: "
                f"{listing(misses.examples[:3])}. Correct them, or name such a value in `na=` to make it a gap. When "
                "fitting, `categorical=` reads a column as text."
            )
        if kind == "date" and self.unsure_century:
            raise BanlearnError(
                f"Column {self.name!r} holds dates such as {self.unsure_century!r}, whose century is unclear. "
                "Write the years with four digits."
            )
        if len(styles) > 1 and kind in self.twofold:
            styles = next((list(both) for each in preferences if len(both := each.intersection(styles)) == 1), [])
        if not styles:
            choice = '`dates="dmy"` or `dates="mdy"`' if kind == "date" else '`decimal="."` or `decimal=","`'
            raise BanlearnError(
                f"Column {self.name!r} holds {kind}s such as {self.twofold[kind]!r}, which can be read two ways. "
                f"Say which with {choice}."
            )
        return Conversion(styles[0], self.unit if kind == "number" else "")

    def seems(self, kind: str, strictly: bool = False) -> bool:
        """Whether the column holds numbers, or dates, but for a few faulty cells unless `strictly`."""
        worded = (self.unit.isalpha() or self.unit == ":") and not self.varied  # such as 1A and 2A, or 1:10 and 1:20
        if not self.cells or (kind == "number" and (self.has_codes or worded)):
            return False
        misses = min((self.misses[style] for style in self.styles(kind)), key=lambda each: each.cells)
        placeholders = len(misses.examples) <= 3 and len(self.spellings) > 30  # such as "unknown", however often
        faulty = placeholders or (self.varied and misses.cells <= 0.1 * self.cells)
        return misses.cells == 0 or (faulty and not strictly)

    def as_text(self, case: str | None) -> Conversion:
        counts = self.spellings
        if case == "keep" or is_identifier(self.tally):
            return Conversion()
        alike = defaultdict(list)
        for text in sorted(counts, key=lambda text: (-counts[text], text)):
            alike[caseless(text)].append(text)
        clashes = [texts for texts in alike.values() if len(texts) > 1]
        if clashes and case is None:
            raise BanlearnError(
                f"Column {self.name!r} has values that differ only in letter case, width or a final period: "
                f'{listing(clashes[0])}. Use `case="merge"` if they mean the same, or `case="keep"` if they don\'t.'
            )
        return Conversion(merged={text: texts[0] for texts in clashes for text in texts[1:]})


def _shared_unit(texts: np.ndarray, late: bool) -> str:
    """A sign such as $ counts wherever it appears. A word has to be on most values, or it may be a slip."""
    units = [unit_of(text) for text in texts[:: len(texts) // 50 + 1]]
    signs = [unit for unit in units if unit and unit in "$€£¥₹%"]
    unit = Counter(signs or units).most_common(1)[0][0]
    return "" if late and unit in ("%", ":") else unit  # these two would change how the earlier blocks read
