"""A table file, parsed once and then replayed in chunks, so that memory doesn't grow with its rows."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import pandas as pd

from banlearn.data.cells import Cells
from banlearn.data.table import Chunk, Table, as_target
from banlearn.data.variables import Bins
from banlearn.errors import BanlearnError, listing, warn
from banlearn.files.atomic import AnyPath
from banlearn.files.reading.blocks import Sheet, blank_rows, rows_with, tidied, totals_row, unpacked
from banlearn.files.reading.formats import open_sheet
from banlearn.files.reading.kinds import NOT_A_NUMBER, Clues, Conversion
from banlearn.files.reading.options import DECIMALS, ReadOptions, find_columns
from banlearn.model.fitted import Spelling
from banlearn.progress import report

SPOOL_BYTES = 2**25  # parsed blocks beyond this go to a temporary file


@contextmanager
def open_table(path: AnyPath, options: ReadOptions) -> Iterator["TableFile"]:
    with SpooledTemporaryFile(SPOOL_BYTES) as spool:
        try:
            with open_sheet(path, options) as sheet:
                table = TableFile(sheet, options, spool)
        except BanlearnError as error:
            raise BanlearnError(f"{'Standard input' if path == '-' else path}: {error}") from error
        yield table


class TableFile:
    """`columns` maps the names that the caller uses to the file's. Options are resolved to the file's names."""

    def __init__(self, sheet: Sheet, options: ReadOptions, spool: IO[bytes]) -> None:
        self.options, self._spool, self._model = options, spool, options.model
        self._choose_columns(sheet)
        self.n_rows = self._n_blocks = self._unlabelled = self._blank = 0
        styles = [options.decimal] if options.decimal else [*DECIMALS]
        styles += [options.dates] if options.dates else ["dmy", "mdy"]
        stored = self._model.spelling if self._model else Spelling()
        styles += ["ymd"] * ("ymd" in stored.styles.values() and not options.dates)
        self._clues = {name: Clues(own, styles, stored.units.get(name)) for name, own in self.columns.items()}
        for block, share in sheet.blocks:
            self._add(dict(zip(sheet.names, block, strict=True)))
            report("Reading", share)
        if self._model:  # but a run of them at the end is what a spreadsheet leaves behind
            self._blank = int(self._blank) if self._blank > 1 else 0
            self.n_rows -= self._blank
        proven = {style for clues in self._clues.values() for style in clues.proves()}
        self._conversions = {name: self._settle(name, sheet, proven, stored) for name in self.columns}
        for name, clues in self._clues.items():
            if name.startswith("Unnamed: ") and clues.empty and not self._model:
                del self.columns[name]
        self._notify()

    def _choose_columns(self, sheet: Sheet) -> None:
        def named(option: str) -> list[str]:
            return find_columns(getattr(self.options, option), sheet.names, f"which `{option}=` names")

        self.categorical, self.numeric, self.keep = named("categorical"), named("numeric"), named("keep")
        self.target: str | None = None
        if self._model:
            wanted = self._model.schema.names
            self._attributes = dict(zip(wanted, self._model.schema.attributes, strict=True))
            self.columns = dict(zip(wanted, find_columns(wanted, sheet.names, "which the model needs"), strict=True))
            return
        dropped = set(named("drop"))
        self.columns = {name: name for name in sheet.names if name not in dropped}
        if self.options.target is not None:
            [self.target] = find_columns([self.options.target], list(self.columns), "which `target=` names")

    def _add(self, block: dict[str, Cells]) -> None:
        gaps, whole = self.options.gap_texts, {self.target, *self.keep}
        block = {name: tidied(unpacked(cells) if name in whole else cells) for name, cells in block.items()}
        skipped = blank_rows([*block.values()])
        last = totals_row([*block.values()], skipped)
        if self._model:  # a row with no values gets a prediction too, or the later ones would be out of line
            filled = np.flatnonzero(~skipped)
            self._blank = len(skipped) - 1 - filled[-1] if len(filled) else self._blank + len(skipped)
            skipped[:] = False
        self._blank += int(skipped.sum())
        if last is not None:
            warn("Skipped the last row, which holds totals.")
            skipped[last] = True
        if self.target is not None:
            unlabelled = rows_with(block[self.target], gaps) & ~skipped
            self._unlabelled += int(unlabelled.sum())
            skipped |= unlabelled
        rows = np.flatnonzero(~skipped) if skipped.any() else slice(None)
        columns = {name: self._clues[name].add(block[own].take(rows), gaps) for name, own in self.columns.items()}
        size = int(np.count_nonzero(~skipped))
        kept = {name: block[name].take(rows) for name in self.keep}
        pickle.dump((Table(columns, size), kept), self._spool, pickle.HIGHEST_PROTOCOL)
        self.n_rows, self._n_blocks = self.n_rows + size, self._n_blocks + 1

    def _settle(self, name: str, sheet: Sheet, proven: set[str], stored: Spelling) -> Conversion:
        clues = self._clues[name]
        usual = sheet.decimal if "," not in clues.twofold.get(False, "") else None  # 1,234 is never obvious
        preferences = [proven, {stored.styles.get(name, "")}, {usual or ""}]
        if self._model:
            attribute = self._attributes[name]
            dates = attribute.kind == "date"
            if attribute.kind == "text" or not (isinstance(attribute, Bins) or clues.readable(dates)):
                return Conversion()  # the model reports the values that it doesn't know
            return clues.conversion(dates, preferences)
        if name in self.numeric:
            return clues.conversion(bool(clues.cells and clues.readable(dates=True)), preferences)
        if name in sheet.nominal:
            return Conversion()
        if name == self.target:
            texts = [str(text) for text in clues.tally.counts or () if text not in NOT_A_NUMBER]
            whole = all(text.removeprefix("-").removesuffix(".0").isdecimal() for text in texts)
            if (
                clues.readable(False)
                and clues.seems(False)
                and (whole or clues.varied)
                and name not in self.categorical
            ):
                return clues.conversion(False, preferences)
            return clues.as_text(self.options.case)  # so that labels such as +1 and 2.5 come back as written
        for dates in (False, True):
            if clues.seems(dates) and name not in self.categorical:
                return clues.conversion(dates, preferences)
        return clues.as_text(self.options.case)

    def _notify(self) -> None:
        markers = {
            name: [text for text in clues.tally.counts or () if text in NOT_A_NUMBER]
            for name, clues in self._clues.items()
        }
        if self.target is not None and self._conversions[self.target].style:
            counts = self._clues[self.target].tally.counts or {}
            self._unlabelled += int(sum(counts[text] for text in markers[self.target]))
        if self._unlabelled:
            warn(f"Skipped {self._unlabelled:,} row(s) with no label in {self.target!r}.")
        if self._blank:
            warn(f"Skipped {self._blank:,} empty row(s).")
        worded = {name: texts for name, texts in markers.items() if texts and not self._conversions[name].style}
        if worded and not self._model:
            texts = sorted({str(text) for each in worded.values() for text in each})
            warn(f"Kept {listing(texts)} as a category in {listing(worded)}. If it marks a gap, name it in `na=`.")

    @property
    def spelling(self) -> Spelling:
        """What a model should remember, to read its next file alike: the styles that made a difference, and units."""
        styles, units = {}, {}
        for name in self.columns:
            conversion, clues = self._conversions[name], self._clues[name]
            if conversion.style and (clues.twofold or len(clues.readable(conversion.style not in DECIMALS)) == 1):
                styles[name] = conversion.style
            if conversion.unit:
                units[name] = conversion.unit
        return Spelling(list(self.options.na), styles, units)

    def tables(self, stage: str) -> Iterator[tuple[Table, dict[str, Cells]]]:
        """Each block's values, and its `keep` columns as they were written."""
        gaps, left = self.options.gap_texts, self.n_rows
        self._spool.seek(0)
        for number in range(self._n_blocks):
            table, kept = pickle.load(self._spool)
            columns = {name: self._conversions[name].apply(table.columns[name], gaps) for name in self.columns}
            table = replace(table, columns=columns)
            if self.target is not None and (unlabelled := rows_with(columns[self.target], set())).any():
                table = table.take(np.flatnonzero(~unlabelled))
            if table.n_rows > left:
                table, kept = table.take(np.arange(left)), {name: kept[name].take(slice(left)) for name in kept}
            left -= table.n_rows
            yield table, kept
            report(stage, (number + 1) / self._n_blocks)

    def chunks(self, stage: str) -> Iterator[Chunk]:
        assert self.target is not None
        if len(self.columns) < 2:
            raise BanlearnError(f"The table has no column besides the target {self.target!r}.")
        if not self.n_rows:
            raise BanlearnError("The table has no rows with a label.")
        for table, _ in self.tables(stage):
            codes, values = table.columns.pop(self.target).factorized
            labels = pd.Categorical.from_codes(codes, pd.Index(whole_if_possible(values)), validate=False)
            yield Chunk(table, *as_target(pd.Series(labels, name=self.target)))


def whole_if_possible(values: np.ndarray) -> np.ndarray:
    whole = values.dtype.kind == "f" and (abs(values) < 2**53).all() and (values % 1 == 0).all()
    return values.astype(np.int64) if whole else values
