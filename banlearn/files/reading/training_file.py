"""A table to learn from: its columns' kinds are settled by what they hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from banlearn import limits
from banlearn.data.cells import Cells
from banlearn.data.table import Chunk, Table, as_target
from banlearn.errors import BanlearnError, listing, warn
from banlearn.files.reading.blocks import row_values, rows_with, tidied, unpacked, whole_if_possible
from banlearn.files.reading.kinds import NOT_A_NUMBER, Conversion, kind_of
from banlearn.files.reading.options import find_columns
from banlearn.files.reading.table_file import TableFile
from banlearn.model.fitted import Spelling


class TrainingFile(TableFile):
    """`target`, `categorical` and `numeric` are the options, as the file spells those columns."""

    _n_blank = _n_unlabelled = 0

    def _choose_columns(self) -> None:
        self.categorical, self.numeric, self.keep = self._named("categorical"), self._named("numeric"), []
        dropped = set(self._named("drop"))
        self.columns = {name: name for name in self._sheet.names if name not in dropped}
        self.target: str | None = None
        if self.options.target is not None:
            [self.target] = find_columns([self.options.target], list(self.columns), "which `target=` names")

    def _unwanted(self, block: dict[str, Cells], blank: np.ndarray, stray: np.ndarray) -> np.ndarray:
        skipped = blank | stray
        self._n_blank += int(blank.sum())
        if self.target is None:
            return skipped
        labels = tidied(unpacked(block[self.target]))
        if len(labels.factorized[1]) > 2 * limits.MAX_CLASSES:  # too many, however they are spelt: don't read on
            limits.check_classes(len(labels.factorized[1]), self.target)
        unlabelled = rows_with(labels, self.options.gap_texts) & ~skipped
        self._n_unlabelled += int(unlabelled.sum())
        return skipped | unlabelled

    def _is_value(self, column: str, text: str) -> bool:
        return column in self._clues and text in self._clues[column].spellings

    def _settle(self, name: str) -> Conversion:
        clues = self._clues[name]
        if name in self.numeric:
            return self._conversion(name, "date" if clues.cells and clues.readable("date") else "number")
        if name in self._sheet.nominal:
            return Conversion()
        if name in self.categorical:
            kinds = []
        elif name == self.target:  # labels such as +1 and 2.5 stay text, so that they come back as written
            texts = clues.spellings.keys() - NOT_A_NUMBER
            whole = all(text.removeprefix("-").removesuffix(".0").isdecimal() for text in texts)
            kinds = ["number"] if clues.readable("number") and (whole or clues.varied) else []
        else:
            kinds = ["number", "date"]
        kind = next(filter(clues.seems, kinds), None)
        return self._conversion(name, kind) if kind else clues.as_text(self.options.case)

    def _finish(self) -> None:
        empty = [name for name, clues in self._clues.items() if clues.empty and name != self.target]
        for name in empty:
            if name.startswith("Unnamed: "):
                del self.columns[name]
        if self.n_rows and (empty := [name for name in empty if name in self.columns]):
            warn(f"There are no values in {listing(empty)}.")
        markers = {name: sorted(NOT_A_NUMBER.intersection(clues.spellings)) for name, clues in self._clues.items()}
        if self.target is not None and self._conversions[self.target].style:
            self._n_unlabelled += int(sum(self._clues[self.target].spellings[text] for text in markers[self.target]))
        if self._n_unlabelled:
            warn(f"Skipped {self._n_unlabelled:,} row(s) with no label in {self.target!r}.")
        if self._n_blank:
            warn(f"Skipped {self._n_blank:,} empty row(s).")
        if worded := [name for name, texts in markers.items() if texts and not self._conversions[name].style]:
            texts = sorted({text for name in worded for text in markers[name]})
            warn(f"Kept {listing(texts)} as a category in {listing(worded)}. If it marks a gap, name it in `na=`.")

    @property
    def spelling(self) -> Spelling:
        """What a model should remember, to read its next file alike: the styles that made a difference, and units."""
        styles, units = {}, {}
        for name in self.columns:
            conversion, clues = self._conversions[name], self._clues[name]
            if conversion.style and (clues.twofold or len(clues.readable(kind_of(conversion.style))) == 1):
                styles[name] = conversion.style
            if conversion.unit:
                units[name] = conversion.unit
        return Spelling(list(self.options.na), styles, units)

    def tables(self, stage: str) -> Iterator[tuple[Table, dict[str, Cells]]]:
        for table, kept in super().tables(stage):
            # Among labels that are numbers, NA turns out to be a gap only once their kind is settled.
            if self.target is not None and (unlabelled := rows_with(table.columns[self.target], set())).any():
                table = table.take(np.flatnonzero(~unlabelled))
            yield table, kept

    def chunks(self, stage: str) -> Iterator[Chunk]:
        assert self.target is not None
        if len(self.columns) < 2:
            raise BanlearnError(f"The table has no column besides the target {self.target!r}.")
        if not self.n_rows:
            raise BanlearnError("The table has no rows with a label.")
        for table, _ in self.tables(stage):
            cells = table.columns.pop(self.target)
            codes, values = cells.factorized
            classes = pd.Index(whole_if_possible(row_values(Cells(cells.kind, values))))
            labels = pd.Series(pd.Categorical.from_codes(codes, classes, validate=False), name=self.target)
            yield Chunk(table, *as_target(labels))
