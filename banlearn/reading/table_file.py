"""A table file, parsed once and then replayed in chunks, so that memory doesn't grow with its rows."""

import os
import pickle
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Self

import numpy as np

from banlearn.data.cells import Cells, Kind
from banlearn.data.codes import count_codes
from banlearn.data.survey import MOST_VALUES
from banlearn.data.table import Table, check_unique
from banlearn.errors import BanlearnError, warn
from banlearn.progress import report
from banlearn.reading.formats import open_sheet
from banlearn.reading.kinds import Clues, Conversion
from banlearn.reading.options import ReadOptions, find_columns
from banlearn.reading.sheet import Numerals, Sheet, tidy
from banlearn.reading.stray_rows import blank_rows, header_rows, totals_row

SPOOL_BYTES = 2**25  # parsed blocks beyond this go to a temporary file
MOST_EXAMPLES = 200  # of numbers that are read already; more would say nothing new of their style


class TableFile(ABC):
    """`columns` maps the caller's names to the file's. Those in `keep` are also wanted as they were written."""

    columns: dict[str, str]

    @classmethod
    @contextmanager
    def open(cls, path: str | os.PathLike[str], options: ReadOptions) -> Iterator[Self]:
        with SpooledTemporaryFile(SPOOL_BYTES) as spool:
            try:
                with open_sheet(Path(path), options) as sheet:
                    file = cls(sheet, options, spool)
            except BanlearnError as error:
                raise BanlearnError(f"{'Standard input' if path == '-' else path}: {error}") from error
            yield file

    def __init__(self, sheet: Sheet, options: ReadOptions, spool: IO[bytes]) -> None:
        self.sheet, self.options, self._spool = sheet, options, spool
        self.names = [tidy(name) or f"Unnamed: {j}" for j, name in enumerate(sheet.names)]
        self.numeric, self.keep = self.named("numeric"), self.named("keep")
        self.spellings: dict[str, Counter[str]] = defaultdict(Counter)  # by the file's name for the column
        self.typed: dict[str, Counter[Kind]] = defaultdict(Counter)
        self.skipped: Counter[str] = Counter()
        self.n_rows = self._n_blocks = 0
        self._read(verbatim=self.choose_columns())
        self._settle_all()
        for what, count in (+self.skipped).items():
            warn(f"Skipped {count:,} {what}.")

    @abstractmethod
    def choose_columns(self) -> set[str]:
        """Set `columns`, and return the file's columns that are sure to be text."""

    @abstractmethod
    def unwanted(self, block: dict[str, Cells], blank: np.ndarray, last: bool) -> np.ndarray:
        """The rows of data to skip."""

    @abstractmethod
    def settle(self, name: str) -> Conversion:
        """How to read a column, given its clues."""

    def named(self, option: str) -> list[str]:
        return find_columns(getattr(self.options, option), self.names, f"which `{option}=` names")

    def _read(self, verbatim: set[str]) -> None:
        needed = {*self.columns.values(), *self.keep}
        wanted = {j: name in verbatim for j, name in enumerate(self.names) if name in needed} or {0: False}
        names = [self.names[j] for j in wanted]
        check_unique(names)
        blocks = self.sheet.blocks(wanted)
        following = next(blocks, None)
        while following:
            (block, share), following = following, next(blocks, None)
            self._add(dict(zip(names, block, strict=True)), last=following is None)
            report("Reading", share)

    def _add(self, block: dict[str, Cells], last: bool) -> None:
        blank = blank_rows(block)
        headers = header_rows(block, self.names)
        first = next(iter(block))
        totals = np.zeros(len(blank), bool)
        if last:
            totals = totals_row(block[first], blank, {*self.spellings[first], *self.options.known_values})
        self.skipped.update({"row(s) that repeat the header": headers.sum(), "row of totals": totals.sum()})
        kept = ~(headers | totals | self.unwanted(block, blank, last))
        block = block if kept.all() else {name: cells.take(kept) for name, cells in block.items()}
        columns = {name: block[own].without(self.options.gap_texts(own)) for name, own in self.columns.items()}
        for name, own in self.columns.items():
            self._take_note(own, columns[name])
        pickle.dump((Table(columns, int(kept.sum())), {name: block[name] for name in self.keep}), self._spool, -1)
        self.n_rows += int(kept.sum())
        self._n_blocks += 1

    def _take_note(self, name: str, cells: Cells) -> None:
        """The first spellings settle a column's kind. One that comes later and doesn't fit is refused."""
        texts = Counter(cells.examples if isinstance(cells, Numerals) else ())
        if cells.codes is not None:
            counts = zip(cells.values, count_codes(cells.codes, len(cells.values)).tolist(), strict=True)
            texts.update({value: count for value, count in counts if count and isinstance(value, str)})
        if not isinstance(cells, Numerals):
            self.typed[name][cells.kind] += int((~cells.gaps).sum()) - texts.total()
        if len(self.spellings[name]) < (MOST_EXAMPLES if isinstance(cells, Numerals) else MOST_VALUES):
            self.spellings[name].update(texts)

    def _settle_all(self) -> None:
        styles, units = self.options.styles, self.options.remembered.units
        self.clues = {
            name: Clues(own, self.spellings[own], self.typed[own], styles, units.get(name, ""))
            for name, own in self.columns.items()
        }
        sure = [
            each.best_styles(kind)
            for each in self.clues.values()
            for kind in styles
            if each.varied and each.seems(kind)
        ]
        self._proven = {best[0] for best in sure if len(best) == 1}
        self.conversions, faults = {}, []
        for name in self.columns:
            try:
                self.conversions[name] = self.settle(name)
            except BanlearnError as error:
                faults.append(str(error))
        if faults:
            raise BanlearnError("\n".join(faults))

    def conversion(self, name: str, kinds: list[Kind]) -> Conversion:
        """To the kind that reads the most. Of two styles, go by the other columns, the training file, or the format."""
        clues, remembered = self.clues[name], self.options.remembered
        kind = clues.typed or min(kinds, key=lambda kind: clues.strays(kind).sum())
        usual = "" if "," in clues.twofold("number") else self.sheet.decimal  # 1,234 is never obvious
        is_numeric = self.columns[name] in self.numeric or name in remembered.numeric
        strays_are_gaps = is_numeric and bool(clues.typed or not clues.strays(kind).all())
        return clues.conversion(kind, [self._proven, {remembered.styles.get(name, "")}, {usual}], strays_are_gaps)

    def tables(self, stage: str) -> Iterator[tuple[Table, dict[str, Cells]]]:
        """Each block's values, and its `keep` columns as they were written."""
        self._spool.seek(0)
        for number in range(self._n_blocks):
            table, kept = pickle.load(self._spool)
            columns = {
                name: self.conversions[name].apply(table.columns[name]).without(self.options.gap_texts(own))
                for name, own in self.columns.items()
            }
            yield Table(columns, table.n_rows), kept
            report(stage, (number + 1) / self._n_blocks)
