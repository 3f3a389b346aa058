"""A table to learn from: its columns' kinds are settled by what they hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from banlearn import limits
from banlearn.data.cells import Cells, Kind
from banlearn.data.chunk import Chunk
from banlearn.data.frames import labelled_chunk
from banlearn.data.matching import NOT_A_NUMBER
from banlearn.errors import BanlearnError, listing, warn
from banlearn.model.records import Spelling
from banlearn.reading.kinds import Conversion
from banlearn.reading.options import ReadOptions, find_columns
from banlearn.reading.parsing import STYLES
from banlearn.reading.sheet import Sheet
from banlearn.reading.spool import Spool
from banlearn.reading.table_file import TableFile


class TrainingFile(TableFile):
    """`target`, `categorical` and `numeric` are the options, as the file spells those columns."""

    def __init__(self, sheet: Sheet, options: ReadOptions, spool: Spool) -> None:
        super().__init__(sheet, options, spool)
        empty = [name for name, clues in self.clues.items() if not (clues.n_cells or clues.spellings)]
        self.columns = {name: name for name in self.columns if not (name in empty and name.startswith("Unnamed: "))}
        if self.n_rows and (empty := [name for name in empty if name in self.columns]):
            warn(f"There are no values in {listing(empty)}.")
        markers = {name: NOT_A_NUMBER & self.clues[name].spellings.keys() for name in self.columns}
        if worded := [name for name, texts in markers.items() if texts and self.conversions[name].kind == "text"]:
            texts = sorted({text for name in worded for text in markers[name]})
            warn(f"Kept {listing(texts)} as a category in {listing(worded)}. If it marks a gap, name it in `na=`.")

    def choose_columns(self) -> set[str]:
        self.categorical = self.named("categorical")
        dropped = set(self.named("drop"))
        self.columns = {name: name for name in self.names if not {name, self.repeats.get(name)} & dropped}
        wanted = self.options.known_names
        self.target = next(iter(find_columns(wanted, list(self.columns), "which `target=` names")), "")
        if twins := [name for name in self.columns if self.repeats.get(name) == self.target]:
            raise BanlearnError(
                f'More than one column is named {self.target!r}, the target. `drop="{twins[0]}"` leaves out the second.'
            )
        return {self.target, *self.categorical}

    def unwanted(self, block: dict[str, Cells], blank: np.ndarray, last: bool) -> np.ndarray:
        self.skipped["empty row(s)"] += int(blank.sum())
        if not self.target:
            return blank
        labels = block[self.target]
        if len(labels.factorized[1]) > 2 * limits.MAX_CLASSES:  # too many, however they are spelt: don't read on
            limits.check_classes(len(labels.factorized[1]), self.target)
        for text in {text.strip() for text in self.options.na} - NOT_A_NUMBER - {"", "?"}:
            if (labels.without({text}).gaps > labels.gaps).any():
                raise BanlearnError(
                    f'{text!r} is a class, so `na=` has to name its column: `na="COLUMN={text}"`. '
                    f'`na="{self.target}={text}"` skips the rows of that class.'
                )
        unlabelled = labels.without(self.options.gap_texts(self.target)).gaps & ~blank
        if not np.isnan(pd.to_numeric(list({*labels.factorized[1]} - NOT_A_NUMBER - {"", "?"}), errors="coerce")).any():
            unlabelled |= labels.among(NOT_A_NUMBER)
        self.skipped[f"row(s) with no label in {self.target!r}"] += int(unlabelled.sum())
        return blank | unlabelled

    def settle(self, name: str) -> Conversion:
        clues = self.clues[name]
        if name in self.numeric:
            return self.conversion(name, [kind for kind in STYLES if not (kind == "time" and clues.passes_midnight)])
        kind = next(filter(clues.seems, self._possible_kinds(name)), None)
        if kind:
            return self.conversion(name, [kind])
        return Conversion(name) if self.declared.get(name) == () else clues.as_text(self.options.case)

    def _possible_kinds(self, name: str) -> list[Kind]:
        clues = self.clues[name]
        if name in self.categorical:
            return [clues.typed] if clues.typed and not clues.spellings else []
        if clues.typed:
            return [clues.typed]
        if (
            self.sheet.text_is_typed
            and pd.Series(clues.readings[clues.best_styles("number")[0]]).dropna().duplicated().any()
        ):  # such as 1.1 and 1.10
            return []
        if name == self.target:  # labels such as +1 and 2.5 stay text, so that they come back as written
            whole = all(text.removeprefix("-").removesuffix(".0").isdecimal() for text in clues.spellings)
            as_numbers = (whole or clues.varied) and not clues.strays("number").any()
            return ["number"] if as_numbers and name not in self.declared else []
        return list(self.declared.get(name, STYLES))

    @property
    def spelling(self) -> Spelling:
        """What a model should remember, to read its next file alike. Only the styles that made a difference count."""
        styles = {
            name: each.style
            for name, each in self.conversions.items()
            if each.style and (self.clues[name].twofold(each.kind) or len(self.clues[name].best_styles(each.kind)) == 1)
        }
        units = {name: each.unit for name, each in self.conversions.items() if each.unit}
        options = self.options
        return Spelling(
            list(options.na), styles, units, self.numeric, options.text_encoding, options.header is not False
        )

    def chunks(self, stage: str) -> Iterator[Chunk]:
        if self.columns.keys() == {self.target}:
            raise BanlearnError(f"The table has no column besides the target {self.target!r}.")
        if not self.n_rows:
            raise BanlearnError("The table has no rows with a label.")
        for table, _ in self.tables(stage):
            yield labelled_chunk(table, self.target)
