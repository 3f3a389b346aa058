"""Find a table's header among its first rows, and the notes that may stand under it."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from banlearn import limits
from banlearn.data.attributes import Categories
from banlearn.data.codes import GAP
from banlearn.data.matching import NOT_A_NUMBER
from banlearn.data.names import name_key
from banlearn.errors import BanlearnError, listing, warn
from banlearn.reading.options import ReadOptions
from banlearn.reading.parsing import STYLES, parse, shared_unit
from banlearn.reading.sheet import tidy

HEADER_ROWS = 100  # how far down the header may be
MOST_NOTES = 3  # rows of units, types and roles
FEWEST_BELOW = 5  # rows that show what a column holds

_FIGURE = re.compile(r"[-+$€£(]*[\d.,]*\d.*")
_TYPES = r"d|c|s|t|i|m|w|discrete|continuous|class|meta|ignore|weight|input|target|output|feature|id|label|nominal"
_TYPE = re.compile(rf"{_TYPES}|ordinal|numeric|number|real|float\d*|int(eger|\d*)|str(ing)?|text|categor\w+|bool\w*|")

Rows = Sequence[Sequence[str]]


def find_header(rows: Rows, known: list[str]) -> tuple[int, int]:
    """The header's position, and how many of the known names it holds.

    It is the first row with the most known names or, if no row has any, the first that fills most of the table's width
    or reaches its last column.
    """
    wanted = set(map(name_key, known))
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widest = max(filled, default=0)

    def rank(k: int) -> tuple[int, bool]:
        hits = len(wanted.intersection(map(name_key, rows[k]))) if wanted else 0
        spans = filled[k] > widest / 2 or (len(rows[k]) == widest and bool(filled[k] and rows[k][-1].strip()))
        return 0 if hits and _is_data(rows, filled, k, wanted) else hits, spans

    best = max(range(len(rows)), key=rank)
    return best, rank(best)[0]


def _is_data(rows: Rows, filled: list[int], k: int, wanted: set[str]) -> bool:
    """Whether row k only has a label spelt like a name: a row as full is above, and more are or the label recurs."""
    if k == 0 or filled[k - 1] < filled[k]:
        return False
    places = [(j, cell) for j, cell in enumerate(rows[k]) if name_key(cell) in wanted]
    recurs = any(cell in row[j : j + 1] for j, cell in places for row in rows[k + 1 :] if row != rows[k])
    return recurs or (k > 1 and filled[k - 2] >= filled[k] > len(places) + 1 and len(places) == 1)


def read_header(rows: Rows, options: ReadOptions) -> tuple[list[str], int]:
    """The columns' names, and the position of the first row of data."""
    k, hits = find_header(rows, [] if options.header is False else options.known_names)
    limits.check_attributes(len(rows[k]) - 1)
    if options.header is False or not (options.header or hits or options.remembered.header):
        return _names_by_position(len(rows[k]), options), k
    names = [tidy(name) for name in rows[k]]
    if options.header:
        return names, k + 1
    if not hits and _fits_below(names, rows[k + 1 :]):
        raise BanlearnError(
            f"The first row, {listing(names)}, looks like data and not like a header. Pass `header=False` to name the "
            "columns x0, x1 and so on, or `header=True` if those are their names."
        )
    start = k + 1
    while start <= k + MOST_NOTES and (
        _has_units_for_model(names, rows[start:], options) or _is_note(names, rows[start:], options)
    ):
        warn(f"Skipped {listing(rows[start])} under the header, as a row of units or types.")
        start += 1
    return names, start


def _names_by_position(width: int, options: ReadOptions) -> list[str]:
    """The model's columns, with or without those that it left out, if there are as many."""
    if options.model:
        schema = options.model.schema
        unselected = set(schema.unselected)
        for names in (schema.columns, [name for name in schema.columns if name not in unselected], schema.names):
            if len(names) == width:
                return list(names)
    return [f"x{j}" for j in range(width)]


def _holds_numbers(column: Sequence[str]) -> bool:
    values = [cell for cell in column if cell and cell != "?" and cell not in NOT_A_NUMBER]
    return bool(values) and all(map(_FIGURE.fullmatch, values))


def _columns(rows: Rows) -> list[Sequence[str]]:
    return list(zip_longest(*([cell.strip() for cell in row] for row in rows), fillvalue=""))


def _fits_below(names: list[str], rows: Rows) -> bool:
    """Whether most names could be values of their columns. Names that count up, as years do, are names."""
    whole = [int(name) for name in names if name.isdecimal()]
    counts_up = len(whole) > 1 and whole == list(range(whole[0], whole[0] + len(whole)))
    pairs = zip(names, _columns(rows), strict=False)
    fits = sum(name in column or _holds_numbers([name, *column]) for name, column in pairs if name)
    return not counts_up and fits > len(names) / 2 and len(names) > 1


def _is_note(names: list[str], rows: Rows, options: ReadOptions) -> bool:
    """Whether the first row has only cells that never recur, and those are types or stand above all the numbers."""
    if len(rows) <= FEWEST_BELOW:
        return False
    columns = [
        each for name, each in zip(names, _columns(rows), strict=False) if each[0] not in options.gap_texts(name)
    ]
    above_numbers = [cell for cell, *below in columns if _holds_numbers(below) and cell not in NOT_A_NUMBER]
    if not columns or (any(cell in below for cell, *below in columns[::-1]) and not _are_types(columns)):
        return False
    if any(map(_FIGURE.fullmatch, above_numbers)):
        return False
    if len(above_numbers) == 1 and not _are_types(columns):
        raise _may_hold_units(rows[0])
    return bool(above_numbers) or _are_types(columns)


def _has_units_for_model(names: list[str], rows: Rows, options: ReadOptions) -> bool:
    """Whether the first row has no value that the model can read, and words wherever it needs numbers.

    The model knows each column's kind, so this works in a short file too, and for units such as 10^9/L.
    """
    if options.model is None or not rows[1:]:
        return False
    n_units = 0
    for name, (cell, *below) in zip(names, _columns(rows), strict=False):
        attribute, gaps = options.attributes.get(name_key(name)), options.gap_texts(name) | NOT_A_NUMBER
        if attribute is None or cell in gaps:
            continue
        if isinstance(attribute, Categories) and attribute.find(cell, loosely=True) != GAP:
            return False
        if attribute.kind == "number" and attribute.name not in options.remembered.numeric:
            unit = options.remembered.units.get(attribute.name) or shared_unit(np.array(below))
            readings = [parse([cell], style, unit) for style in (*STYLES["number"], *STYLES["time"])]
            if cell in below or not np.isnan(readings).all():
                return False
            n_units += _holds_numbers(below)
    if n_units == 1:
        raise _may_hold_units(rows[0])
    return n_units > 1


def _may_hold_units(row: Sequence[str]) -> BanlearnError:
    return BanlearnError(
        f"The row under the header, {listing(row)}, may hold units. If so, delete it; if it is data, pass "
        "`header=True`."
    )


def _are_types(columns: list[Sequence[str]]) -> bool:
    return all(_TYPE.fullmatch(cell.lower()) and cell not in below[MOST_NOTES:] for cell, *below in columns)
