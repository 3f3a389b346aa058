"""A table file, parsed once and then replayed in chunks, so that memory doesn't grow with its rows."""

import os
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np

from banlearn.data.cells import Cells, Kind
from banlearn.data.codes import count_codes
from banlearn.data.survey import MOST_VALUES
from banlearn.data.table import Table
from banlearn.errors import BanlearnError, listing, warn
from banlearn.progress import report
from banlearn.reading.formats import open_sheet
from banlearn.reading.kinds import Clues, Conversion
from banlearn.reading.options import ReadOptions, find_columns
from banlearn.reading.sheet import Block, Numerals, Request, Sheet, cells_of, column_names, tidy
from banlearn.reading.spool import Spool, new_spool
from banlearn.reading.stored import Column
from banlearn.reading.stray_rows import blank_rows, header_rows, totals_row

MOST_EXAMPLES = 200  # of numbers that are read already; more would say nothing new of their style


class TableFile(ABC):
    """`columns` maps the caller's names to the file's. Those in `keep` are copied as they are stored."""

    columns: dict[str, str]

    @classmethod
    @contextmanager
    def open(cls, path: str | os.PathLike[str], options: ReadOptions) -> Iterator[Self]:
        with new_spool() as spool:
            try:
                with open_sheet(Path(path), options) as sheet:
                    file = cls(sheet, options, spool)
            except BanlearnError as error:
                raise BanlearnError(f"{'Standard input' if path == '-' else path}: {error}") from error
            yield file

    def __init__(self, sheet: Sheet, options: ReadOptions, spool: Spool) -> None:
        self.sheet, self.options, self._spool = sheet, options, spool
        self.names = column_names(sheet.headings)
        self.headings = dict(zip(self.names, map(tidy, sheet.headings), strict=True))
        self.repeats = {name: heading for name, heading in self.headings.items() if heading not in ("", name)}
        self.declared = {self.names[j]: kinds for j, kinds in sheet.declared.items()}
        self.numeric = find_columns(options.numeric, self.names, "which should be read as numbers")
        self.keep = self.names if options.keep_all else self.named("keep")
        self.spellings: dict[str, Counter[str]] = defaultdict(Counter)  # by the file's name for the column
        self.typed: dict[str, Counter[Kind]] = defaultdict(Counter)
        self.skipped: Counter[str] = Counter()
        self.n_rows = 0
        self._read(texts=self.choose_columns())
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

    def _read(self, texts: set[str]) -> None:
        positions = {name: j for j, name in enumerate(self.names)}
        parsed = sorted(self.columns.values(), key=positions.__getitem__) or self.names[:1]  # the rows must be counted
        used = {*parsed, *self.keep}
        # In a file to predict, the model may need just one of two namesakes, and gets the first.
        renamed = [
            name for name, first in self.repeats.items() if name in used or (self.options.model and first in used)
        ]
        if renamed:
            repeated = dict.fromkeys(self.repeats[name] for name in renamed)
            warn(f"More than one column is named {listing(repeated)}. The later ones are now {listing(renamed)}.")
        request = Request(
            {name: positions[name] for name in parsed}, texts, {name: positions[name] for name in self.keep}
        )
        blocks = self.sheet.blocks(request)
        following = next(blocks, None)
        while following:
            block, following = following, next(blocks, None)
            self._add(block, last=following is None)
            report("Reading", block.progress)

    def _add(self, block: Block, last: bool) -> None:
        wanted = ~self._rows_to_skip(block, last)
        cells, copies = block.cells, block.copies
        if not wanted.all():
            cells = {name: column.take(wanted) for name, column in cells.items()}
            copies = {name: column.take(np.flatnonzero(wanted)) for name, column in copies.items()}
        columns = {name: cells[own].without(self.options.gap_texts(own)) for name, own in self.columns.items()}
        for name, own in self.columns.items():
            self._take_note(own, columns[name])
        self._spool.append((Table(columns, int(wanted.sum())), copies))
        self.n_rows += int(wanted.sum())

    def _rows_to_skip(self, block: Block, last: bool) -> np.ndarray:
        blank = blank_rows(block)
        headers = header_rows(block, self.headings)
        totals = np.zeros(len(blank), bool)
        if last and block.grid:
            for name in {self.names[0], next(iter(block.cells))}:
                values_above = {*self.spellings[name], *self.options.known_values}
                totals |= totals_row(block.grid[self.names.index(name)], blank, values_above)
        self.skipped.update({"row(s) that repeat the header": headers.sum(), "row of totals": totals.sum()})
        return headers | totals | self.unwanted(block.cells, blank, last)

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

    def tables_and_copies(self, stage: str) -> Iterator[tuple[Table, dict[str, Column]]]:
        """Each block's values, and its `keep` columns exactly as the file stores them."""
        for number, (table, copies) in enumerate(self._spool, 1):
            columns = {
                name: self.conversions[name].apply(table.columns[name]).without(self.options.gap_texts(own))
                for name, own in self.columns.items()
            }
            yield Table(columns, table.n_rows), copies
            report(stage, number / len(self._spool))

    def tables(self, stage: str) -> Iterator[tuple[Table, dict[str, Cells]]]:
        """Each block's values, and the cells of its `keep` columns, whose texts stay texts."""
        for table, copies in self.tables_and_copies(stage):
            yield table, {name: cells_of(column, name) for name, column in copies.items()}
