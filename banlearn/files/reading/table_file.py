"""A table file, parsed once and then replayed in chunks, so that memory doesn't grow with its rows."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from tempfile import SpooledTemporaryFile
from typing import IO, Self

import numpy as np

from banlearn.data.cells import Cells
from banlearn.data.table import Table
from banlearn.errors import BanlearnError, warn
from banlearn.files.atomic import AnyPath
from banlearn.files.reading.blocks import Sheet, tidied, unpacked
from banlearn.files.reading.formats import open_sheet
from banlearn.files.reading.kinds import Clues, Conversion
from banlearn.files.reading.options import DECIMALS, ReadOptions, find_columns
from banlearn.files.reading.stray_rows import blank_rows, header_rows, totals_row
from banlearn.model.fitted import Spelling
from banlearn.progress import report

SPOOL_BYTES = 2**25  # parsed blocks beyond this go to a temporary file


class TableFile(ABC):
    """`columns` maps the names that the caller uses to the file's."""

    columns: dict[str, str]
    keep: list[str]  # columns that are also wanted as they were written

    @classmethod
    @contextmanager
    def open(cls, path: AnyPath, options: ReadOptions) -> Iterator[Self]:
        with SpooledTemporaryFile(SPOOL_BYTES) as spool:
            try:
                with open_sheet(path, options) as sheet:
                    file = cls(sheet, options, spool)
            except BanlearnError as error:
                raise BanlearnError(f"{'Standard input' if path == '-' else path}: {error}") from error
            yield file

    def __init__(self, sheet: Sheet, options: ReadOptions, spool: IO[bytes]) -> None:
        self.options, self._sheet, self._spool = options, sheet, spool
        self._stored = options.model.spelling if options.model else Spelling()
        self._choose_columns()
        styles = [options.decimal] if options.decimal else [*DECIMALS]
        styles += [options.dates] if options.dates else ["dmy", "mdy", *({"ymd"} & {*self._stored.styles.values()})]
        self._clues = {name: Clues(own, styles, self._stored.units.get(name, "")) for name, own in self.columns.items()}
        self.n_rows = self._n_blocks = 0
        for current, following in pairwise(chain(sheet.blocks, [None])):
            assert current is not None
            self._add(dict(zip(sheet.names, current[0], strict=True)), last=following is None)
            report("Reading", current[1])
        self._proven = {style for clues in self._clues.values() for style in clues.proves()}
        self._conversions = {name: self._settle(name) for name in self.columns}
        self._finish()

    @abstractmethod
    def _choose_columns(self) -> None: ...

    @abstractmethod
    def _unwanted(self, block: dict[str, Cells], blank: np.ndarray, stray: np.ndarray) -> np.ndarray:
        """The rows to skip, given those that are blank and those that aren't data."""

    @abstractmethod
    def _is_value(self, column: str, text: str) -> bool:
        """Whether that text is known to be an ordinary value of the file's column."""

    @abstractmethod
    def _settle(self, name: str) -> Conversion: ...

    @abstractmethod
    def _finish(self) -> None: ...

    def _named(self, option: str) -> list[str]:
        return find_columns(getattr(self.options, option), self._sheet.names, f"which `{option}=` names")

    def _add(self, block: dict[str, Cells], last: bool) -> None:
        block = {name: tidied(unpacked(cells) if name in self.keep else cells) for name, cells in block.items()}
        blank, stray = blank_rows(block), header_rows(block)
        if stray.any():
            warn("Skipped rows that repeat the header.")
        if last and (totals := totals_row(block, blank)) and not self._is_value(self._sheet.names[0], totals[1]):
            warn("Skipped the last row, which holds totals.")
            stray[totals[0]] = True
        skipped, gaps = self._unwanted(block, blank, stray), self.options.gap_texts
        rows = np.flatnonzero(~skipped) if skipped.any() else slice(None)
        columns = {name: self._clues[name].add(block[own].take(rows), gaps) for name, own in self.columns.items()}
        size, kept = int(np.count_nonzero(~skipped)), {name: block[name].take(rows) for name in self.keep}
        pickle.dump((Table(columns, size), kept), self._spool, pickle.HIGHEST_PROTOCOL)
        self.n_rows, self._n_blocks = self.n_rows + size, self._n_blocks + 1

    def _conversion(self, name: str, kind: str) -> Conversion:
        """Where the column can be read two ways, go by the other columns, the training file, or the format."""
        clues = self._clues[name]
        usual = self._sheet.decimal if "," not in clues.twofold.get("number", "") else None  # 1,234 is never obvious
        return clues.conversion(kind, [self._proven, {self._stored.styles.get(name, "")}, {usual or ""}])

    def tables(self, stage: str) -> Iterator[tuple[Table, dict[str, Cells]]]:
        """Each block's values, and its `keep` columns as they were written."""
        gaps = self.options.gap_texts
        self._spool.seek(0)
        for number in range(self._n_blocks):
            table, kept = pickle.load(self._spool)
            columns = {name: self._conversions[name].apply(table.columns[name], gaps) for name in self.columns}
            yield Table(columns, table.n_rows), kept
            report(stage, (number + 1) / self._n_blocks)
