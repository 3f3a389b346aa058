"""A table to predict: its columns' kinds are the model's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from banlearn.data.attributes import Bins
from banlearn.data.cells import Cells
from banlearn.reading.filling import with_fills
from banlearn.reading.kinds import Conversion
from banlearn.reading.options import find_columns
from banlearn.reading.stored import Column, as_stored
from banlearn.reading.table_file import TableFile


class PredictionFile(TableFile):
    def choose_columns(self) -> set[str]:
        assert self.options.model is not None
        schema = self.options.model.schema
        self.attributes = dict(zip(schema.names, schema.attributes, strict=True))
        found = find_columns(schema.names, self.names, "which the model needs")
        self.columns = dict(zip(schema.names, found, strict=True))
        others = zip(self.options.numeric, self.numeric, strict=True)  # such as a holdout's weights
        self.columns |= {name: own for name, own in others if own not in found}
        if self.options.target is not None:  # a holdout's labels are wanted as they were written
            self.keep = find_columns([self.options.target], self.names, "which holds the true classes")
        return {self.columns[name] for name, attribute in self.attributes.items() if attribute.kind == "text"}

    def unwanted(self, block: dict[str, Cells], blank: np.ndarray, last: bool) -> np.ndarray:
        """An empty row keeps its place, so that later ones stay in line. A run at the end is a spreadsheet's doing."""
        run = np.logical_and.accumulate(blank[::-1])[::-1]
        run &= last and run.sum() > 1
        self.skipped["empty rows at the end"] += int(run.sum())
        return run

    def settle(self, name: str) -> Conversion:
        if name not in self.attributes:
            return self.conversion(name, ["number"])
        attribute, clues = self.attributes[name], self.clues[name]
        if attribute.kind == "text":
            return Conversion(name)  # the model matches texts to its levels, and reports those that it doesn't know
        if isinstance(attribute, Bins) or (clues.seems(attribute.kind) and not clues.strays(attribute.kind).any()):
            return self.conversion(name, ["date"] if attribute.kind == "date" else [attribute.kind, "number", "time"])
        return Conversion(name)

    def filled(self, copies: dict[str, Column], fills: Mapping[str, tuple[np.ndarray, Any]]) -> dict[str, Column]:
        """A block's copies with gaps filled. `fills` has, by attribute, the rows' positions and their values."""
        filled = dict(copies)
        for name, (rows, values) in fills.items():
            own = self.columns[name]
            filled[own] = with_fills(copies[own], rows, as_stored(values), self.conversions[name])
        return filled
