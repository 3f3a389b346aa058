"""A sheet of a spreadsheet workbook."""

import re
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from banlearn.data.cells import plain
from banlearn.errors import BanlearnError, listing, require, warn
from banlearn.reading.header import HEADER_ROWS, find_header, read_header
from banlearn.reading.options import ReadOptions
from banlearn.reading.sheet import Block, Sheet, mixed_cells

# calamine gives an empty cell for a formula that no spreadsheet has worked out yet, as scripts write them.
_BARE_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def open_workbook(stream: BinaryIO, suffix: str, options: ReadOptions) -> Sheet:
    calamine = require("python_calamine", "files")
    book = calamine.CalamineWorkbook.from_filelike(stream)
    visible = [each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible]
    if options.sheet not in (None, *book.sheet_names):
        raise BanlearnError(f"`sheet=` is {options.sheet!r}, but the sheets are {listing(book.sheet_names)}.")
    knows_merges = suffix != ".ods"  # calamine can't find an .ods file's merged cells
    wanted_sheets = [options.sheet] if options.sheet else visible
    page = _best_page([book.get_sheet_by_name(name, load_merged_cells=knows_merges) for name in wanted_sheets], options)
    grid = np.array(page.to_python(skip_empty_area=False, preserve_errors=True), object)
    _check_formulas(stream, grid)
    names, start = read_header(_texts(grid[:HEADER_ROWS]), options)
    for (top, left), (bottom, _) in (knows_merges and page.merged_cell_ranges) or ():
        if start <= top < len(grid) and left < len(names):
            grid[top : bottom + 1, left] = grid[top, left]
    grid = grid[start:]
    errors = np.frompyfunc(lambda cell: isinstance(cell, calamine.CellError), 1, 1)(grid).astype(bool)
    if errors.any():
        where = listing(names[j] for j in np.flatnonzero(errors.any(0)))
        warn(f"Read spreadsheet errors such as {grid[errors][0].value} as gaps, in {where}.")
        grid[errors] = "?"
    # A column without a name that is mostly empty holds notes beside the table.
    columns = [j for j, name in enumerate(names) if name or np.count_nonzero(grid[:, j] != "") > len(grid) / 2]

    def blocks(wanted: dict[int, bool]) -> Iterator[tuple[Block, float]]:
        yield [mixed_cells(grid[:, columns[j]], names[columns[j]]) for j in wanted], 1.0

    return Sheet([names[j] for j in columns], blocks, text_is_typed=True)


def _texts(rows: Any) -> list[list[str]]:
    return [[str(plain(cell)) for cell in row] for row in rows]


def _best_page(pages: list[Any], options: ReadOptions) -> Any:
    """The one with the most known names and then the most cells, since a cover sheet may list the names too."""
    heads = {page: _texts(page.to_python(nrows=HEADER_ROWS)) for page in pages if page.height}
    if not heads:
        raise BanlearnError("The sheet is empty.")
    hits = {page: find_header(head, options.known_names)[1] for page, head in heads.items()}
    best = [page for page in heads if hits[page] == max(hits.values())]
    page, *others = sorted(best, key=lambda page: -page.height * page.width)
    if others:
        warn(f"Read the sheet {page.name!r}, not {listing(other.name for other in others)}. `sheet=` picks one.")
    return page


def _check_formulas(stream: BinaryIO, grid: np.ndarray) -> None:
    if not zipfile.is_zipfile(stream):
        return
    place_of = require("openpyxl.utils", "files").coordinate_to_tuple
    with zipfile.ZipFile(stream) as archive:
        pages = [archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/sheet")]
    for cell in (match.decode() for page in pages for match in _BARE_FORMULA.findall(page)):
        row, column = place_of(cell)
        if (grid[row - 1 : row, column - 1 : column] == "").any():
            raise BanlearnError(f"Cell {cell} has a formula but no value. Open and save the file in a spreadsheet.")
