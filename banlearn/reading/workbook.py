"""A sheet of a spreadsheet workbook."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from banlearn.data.cells import EXACT_INTEGERS, plain
from banlearn.errors import BanlearnError, listing, require, warn
from banlearn.reading.formulas import uncomputed_formulas
from banlearn.reading.header import HEADER_ROWS, find_header, read_header
from banlearn.reading.options import ReadOptions
from banlearn.reading.sheet import Block, Request, Sheet, cells_of
from banlearn.reading.stored import objects
from banlearn.reading.stray_rows import is_total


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
    names, start = read_header(_texts(grid[:HEADER_ROWS]), options)
    for (top, left), (bottom, _) in (knows_merges and page.merged_cell_ranges) or ():
        if start <= top < len(grid) and left < len(names):
            grid[top : bottom + 1, left] = grid[top, left]
    # A column without a name that is mostly empty holds notes beside the table.
    body = grid[start:]
    columns = [j for j, name in enumerate(names) if name or np.count_nonzero(body[:, j] != "") > len(body) / 2]
    # A formula does no harm in a title, in a row of totals, or in a column that isn't used.
    other_rows = set(range(start - 1))
    if columns and is_total(grid[-1, columns[0]]):
        other_rows.add(len(grid) - 1)
    formulas = [cell for cell in uncomputed_formulas(stream, page.name) if cell.row not in other_rows]

    def blocks(request: Request) -> Iterator[Block]:
        used = {columns[j] for j in (*request.parsed.values(), *request.copied.values())}
        if cell := next((cell for cell in formulas if cell.column in used), None):
            raise BanlearnError(
                f"Cell {cell.name} has a formula that was never computed. Open the file in a spreadsheet, "
                "recalculate it, and save it."
            )
        table = body[:, columns].T
        parsed = _errors_as_gaps({name: table[j] for name, j in request.parsed.items()}, calamine.CellError)
        cells = {name: cells_of(column, name) for name, column in parsed.items()}
        copies = {name: _stored(table[j], calamine.CellError) for name, j in request.copied.items()}
        yield Block(cells, copies, grid=list(table))

    return Sheet([names[j] for j in columns], blocks, text_is_typed=True)


def _errors_as_gaps(columns: dict[str, np.ndarray], error_type: type) -> dict[str, np.ndarray]:
    errors = {
        name: np.array([isinstance(cell, error_type) for cell in column], bool) for name, column in columns.items()
    }
    if faulty := [name for name in columns if errors[name].any()]:
        example = columns[faulty[0]][errors[faulty[0]]][0]
        warn(f"Read spreadsheet errors such as {example.value} as gaps, in {listing(faulty)}.")
    return {name: np.where(errors[name], "?", column) for name, column in columns.items()}


def _stored(column: np.ndarray, error_type: type) -> np.ndarray:
    """The cells as a spreadsheet shows them: calamine gives 7 as 7.0, and an empty cell as an empty text."""

    def shown(cell: Any) -> Any:
        if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_INTEGERS:
            return int(cell)
        if isinstance(cell, error_type):
            return cell.value  # type: ignore[attr-defined]
        return None if cell == "" else cell

    return objects([shown(cell) for cell in column])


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
