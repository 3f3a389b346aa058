"""A table to predict: its columns' kinds are the model's."""

from collections.abc import Iterator

import numpy as np

from banlearn.data.attributes import Bins, Categories
from banlearn.data.cells import Cells
from banlearn.data.table import Table
from banlearn.errors import warn
from banlearn.files.reading.kinds import Conversion
from banlearn.files.reading.options import find_columns
from banlearn.files.reading.table_file import TableFile


class PredictionFile(TableFile):
    """A row with no values gets a prediction too, or the later ones would be out of line with their rows.

    Only a run of such rows at the very end is dropped: that is what a spreadsheet leaves behind.
    """

    _trailing_blanks = 0

    def _choose_columns(self) -> None:
        assert self.options.model is not None
        schema = self.options.model.schema
        self._attributes = dict(zip(schema.names, schema.attributes, strict=True))
        found = find_columns(schema.names, self._sheet.names, "which the model needs")
        self.columns, self.keep = dict(zip(schema.names, found, strict=True)), self._named("keep")

    def _unwanted(self, block: dict[str, Cells], blank: np.ndarray, stray: np.ndarray) -> np.ndarray:
        filled = np.flatnonzero(~blank[~stray])
        run = np.count_nonzero(~stray) - (filled[-1] + 1 if len(filled) else 0)
        self._trailing_blanks = int(run) + (0 if len(filled) else self._trailing_blanks)
        return stray

    def _is_value(self, column: str, text: str) -> bool:
        attributes = (self._attributes[name] for name, own in self.columns.items() if own == column)
        return any(isinstance(each, Categories) and text in each.values for each in attributes)

    def _settle(self, name: str) -> Conversion:
        attribute, clues = self._attributes[name], self._clues[name]
        if isinstance(attribute, Bins) or (attribute.kind != "text" and clues.seems(attribute.kind, strictly=True)):
            return self._conversion(name, attribute.kind)
        return Conversion()  # the model matches texts to its levels, and reports those that it doesn't know

    def _finish(self) -> None:
        if self._trailing_blanks > 1:
            warn(f"Skipped {self._trailing_blanks:,} empty rows at the end.")
            self.n_rows -= self._trailing_blanks

    def tables(self, stage: str) -> Iterator[tuple[Table, dict[str, Cells]]]:
        left = self.n_rows
        for table, kept in super().tables(stage):
            if table.n_rows > left:
                table, kept = table.take(np.arange(left)), {name: kept[name].take(slice(left)) for name in kept}
            left -= table.n_rows
            yield table, kept
