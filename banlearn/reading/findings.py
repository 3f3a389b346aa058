"""Read findings typed as text, as the cells of the model's files are read."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from banlearn.data.attributes import Attribute, Categories
from banlearn.data.cells import Cells, as_cells
from banlearn.data.frames import as_column
from banlearn.errors import BanlearnError, listing
from banlearn.model.model import Model
from banlearn.reading.kinds import Clues
from banlearn.reading.options import ReadOptions


def read_finding(model: Model, name: str, text: str) -> Any:
    """Its value, or None for a gap. A value that the model never saw is refused, as a likely slip of the keys."""
    options = ReadOptions(model=model)
    attribute = model.schema.attributes[model.schema.index(name)]
    if text in options.gap_texts(name):
        return None
    value = text if attribute.kind == "text" else _parsed(attribute, text, options)
    if isinstance(attribute, Categories) and attribute.kind in ("text", "number"):
        _, unseen = attribute.encode(as_cells(np.array([value], object), name))
        if unseen:
            raise BanlearnError(f"{name!r} has no value {text!r}. It has {listing(attribute.levels, 30)}.")
    return value


def _parsed(attribute: Attribute, text: str, options: ReadOptions) -> Any:
    name, kind = attribute.name, attribute.kind
    clues = Clues(name, Counter([text]), Counter(), options.styles, options.remembered.units.get(name, ""))
    style = options.remembered.styles.get(name, ".")
    is_unclear = bool(clues.twofold(kind)) and style not in clues.best_styles(kind)
    if not clues.n_cells or clues.strays(kind).any() or is_unclear:
        raise BanlearnError(f"{name!r} takes a {kind}{', such as 2024-12-31' * (kind == 'date')}; got {text!r}.")
    cells = Cells("text", np.array([text], object), np.zeros(1, np.int8))
    read = clues.conversion(kind, [{style}], strays_are_gaps=False).apply(cells).without(options.gap_texts(name))
    read = replace(read, kind="number") if kind == "time" else read  # as hours, which can be the end of an interval
    return None if read.gaps[0] else as_column([read])[0]
