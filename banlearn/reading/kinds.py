"""Settle whether a column's texts are numbers, dates or categories, and convert them."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells, Kind, value_label
from banlearn.data.frames import HOURS_IN_A_DAY
from banlearn.data.identifiers import is_identifier
from banlearn.data.matching import NOT_A_NUMBER, word_key
from banlearn.data.survey import FEW_NUMBERS, Tally
from banlearn.errors import BanlearnError, listing, warn
from banlearn.reading.parsing import CODE, parse, shared_unit

# A column with more unreadable cells than this share is text, unless they are a few words among many values.
STRAY_SHARE = 0.1
PLACEHOLDERS = 3
MANY_VALUES = 30
REMEMBERED = 1_000  # texts whose values are kept, since a column of few repeats them in every block
UNSURE_YEARS = pd.Timestamp("2036").timestamp(), pd.Timestamp("2069").timestamp()  # a due date, or a birth?


@dataclass
class Conversion:
    """How a column's texts become values: in a style of that kind, or as text with some spellings merged."""

    name: str
    kind: Kind = "text"
    style: str = ""
    unit: str = ""
    strays_are_gaps: bool = False
    known: dict[str, object] = field(default_factory=dict)  # what the texts seen so far become

    def apply(self, cells: Cells) -> Cells:
        if self.kind == "text" and (self.known or cells.kind != "text"):
            labels = [each if isinstance(each, str) else value_label(each, cells.kind) for each in cells.factorized[1]]
            return cells.with_values([self.known.get(label, label) for label in labels], "text")
        if self.kind == "text" or cells.codes is None:
            return cells
        texts = [each for each in cells.values if isinstance(each, str) and each not in self.known]
        parsed = dict(zip(texts, parse(texts, self.style, self.unit), strict=True))
        strays = {text for text, value in parsed.items() if np.isnan(value)} - NOT_A_NUMBER
        self.check(list(strays) if strays and cells.among(strays).any() else [])
        values = [self.known.get(each, parsed.get(each, each)) for each in cells.values]
        return cells.with_values(np.array(values), self.kind)

    def check(self, strays: list[str]) -> None:
        if strays and self.strays_are_gaps:
            warn(f"Read {listing(sorted(strays))} as gaps in {self.name!r}.")
        elif strays:
            serials = " Format a spreadsheet's serial numbers as dates there." * (self.kind == "date")
            raise BanlearnError(
                f"Column {self.name!r} should hold {self.kind}s, but it holds {listing(sorted(strays), 12)}.{serials} "
                f'`na="{self.name}={min(strays)}"` makes one such value a gap, and `numeric="{self.name}"` all of '
                f'them. When fitting, `categorical="{self.name}"` reads the column as text.'
            )


class Clues:
    """How each style reads a column's spellings. `typed` counts, by kind, the cells that came with a type."""

    def __init__(
        self, name: str, spellings: Counter[str], typed: Counter[Kind], styles: dict[Kind, list[str]], unit: str
    ):
        self.name, self.spellings, self.styles = name, spellings, styles
        self.typed = next(iter(+typed), None)
        self.texts = np.array([text for text in spellings if text not in NOT_A_NUMBER], object)
        self.sizes = np.array([spellings[text] for text in self.texts], int)
        self.n_cells = self.sizes.sum() + typed.total()
        self.unit = unit or shared_unit(self.texts)
        self.varied = len(spellings) > FEW_NUMBERS or self.typed is not None
        self.readings = {style: parse(self.texts, style, self.unit) for each in styles.values() for style in each}

    def best_styles(self, kind: Kind) -> list[str]:
        """Those that read the most cells."""
        unread = {style: self.sizes @ np.isnan(self.readings[style]) for style in self.styles[kind]}
        return [style for style in unread if unread[style] == min(unread.values())]

    def strays(self, kind: Kind) -> np.ndarray:
        """Which texts even the best style can't read."""
        return np.isnan(self.readings[self.best_styles(kind)[0]])

    def twofold(self, kind: Kind) -> str:
        """A text that the best styles read differently, if there is one."""
        readings = np.array([self.readings[style] for style in self.best_styles(kind)])
        return min(self.texts[readings.max(axis=0) > readings.min(axis=0)], default="")

    @property
    def passes_midnight(self) -> bool:
        """Whether it holds a time such as 36:10, which makes it a column of durations."""
        return bool((self.readings["time"] >= HOURS_IN_A_DAY).any())

    def seems(self, kind: Kind) -> bool:
        """Whether the column is of that kind, but for a few faulty cells. 007, and a few like 2A or 1:10, are codes."""
        is_worded = kind in ("time", "duration") or (kind == "number" and self.unit.isalpha())
        has_codes = kind == "number" and re.search(CODE, "\n".join(self.texts), re.MULTILINE)
        if not self.n_cells or has_codes or (is_worded and not self.varied):
            return False
        if kind == "time" and self.passes_midnight:
            return False
        strays = self.strays(kind)
        are_placeholders = strays.sum() <= PLACEHOLDERS and len(self.spellings) > MANY_VALUES
        return are_placeholders or self.sizes @ strays <= STRAY_SHARE * self.n_cells * self.varied

    def conversion(self, kind: Kind, preferences: list[set[str]], strays_are_gaps: bool) -> Conversion:
        """To that kind, or an error that says why not. The first preference that picks one style breaks a tie."""
        styles = self.best_styles(kind)
        if example := self.twofold(kind):
            styles = next((list(both) for each in preferences if len(both := each.intersection(styles)) == 1), [])
        if not styles:
            choice = '`dates="dmy"` or `dates="mdy"`' if kind == "date" else '`decimal="."` or `decimal=","`'
            raise BanlearnError(
                f"Column {self.name!r} holds {kind}s such as {example!r}, which read two ways. Choose {choice}."
            )
        values = self.readings[styles[0]]
        for text in self.texts[(values >= UNSURE_YEARS[0]) & (values < UNSURE_YEARS[1])] if kind == "date" else ():
            if not re.search(r"\b20\d\d", text):
                raise BanlearnError(
                    f"Column {self.name!r} holds {text!r}, whose century is unclear. Write four digits."
                )
        known = dict(zip(self.texts[:REMEMBERED], values, strict=False))
        conversion = Conversion(self.name, kind, styles[0], self.unit * (kind == "number"), strays_are_gaps, known)
        conversion.check(self.texts[np.isnan(values)].tolist())
        return conversion

    def as_text(self, case: str | None) -> Conversion:
        alike = defaultdict(list)
        for text in sorted(self.spellings, key=lambda text: (-self.spellings[text], text)):
            alike[word_key(text)].append(text)
        clashes = [texts for texts in alike.values() if len(texts) > 1]
        if clashes and case is None and not is_identifier(Tally("text", dict(self.spellings.items()), gaps=False)):
            raise BanlearnError(
                f"Column {self.name!r} has values that differ only in letter case, width or a final period: "
                f'{listing(clashes[0])}. Use `case="merge"` if they mean the same, or `case="keep"` if they don\'t.'
            )
        return Conversion(self.name, known={text: texts[0] for texts in clashes for text in texts if case == "merge"})
