"""Find the formulas of an .xlsx sheet that no spreadsheet has computed yet, as scripts write them.

calamine gives only a formula's stored value, which is then an empty cell or a placeholder.
"""

import posixpath
import re
import zipfile
from collections import defaultdict
from typing import BinaryIO, NamedTuple
from xml.etree import ElementTree

from banlearn.errors import require

_FORMULA = re.compile(
    rb'<c r="(?P<cell>[A-Z]+\d+)"(?P<attributes>[^>]*)>'
    rb"<f[^>]*?(?:/>|>[^<]*</f>)"
    rb"(?:<v ?/>|<v>(?P<value>[^<]*)</v>)?</c>"
)
_BOOK = "xl/workbook.xml"
_PLACEHOLDERS = (b"0", b"", None)


class Place(NamedTuple):
    """A cell's name, such as B3, and its position counted from 0."""

    name: str
    row: int
    column: int


def uncomputed_formulas(stream: BinaryIO, sheet: str) -> list[Place]:
    if not zipfile.is_zipfile(stream):
        return []
    with zipfile.ZipFile(stream) as archive:
        if _BOOK not in archive.namelist():
            return []
        book = ElementTree.fromstring(archive.read(_BOOK))
        content = archive.read(_sheet_path(archive, book, sheet))
    # A script asks for a calculation on loading, and a spreadsheet that has done one doesn't.
    is_from_script = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    by_column = defaultdict(list)
    for formula in _FORMULA.finditer(content):
        by_column[formula["cell"].rstrip(b"0123456789")].append(formula)
    uncomputed: list[re.Match[bytes]] = []
    for formulas in by_column.values():
        # XlsxWriter stores 0 for every formula, unless the script has given it the results.
        has_only_placeholders = is_from_script and all(formula["value"] in _PLACEHOLDERS for formula in formulas)
        uncomputed += formulas if has_only_placeholders else filter(_has_no_value, formulas)
    position_of = require("openpyxl.utils", "files").coordinate_to_tuple
    names = [formula["cell"].decode() for formula in uncomputed]
    return [Place(name, row - 1, column - 1) for name in names for row, column in [position_of(name)]]


def _has_no_value(formula: re.Match[bytes]) -> bool:
    """An empty text is a value, as from =IF(A2 > 0, A2, "")."""
    return not formula["value"] and b't="str"' not in formula["attributes"]


def _sheet_path(archive: zipfile.ZipFile, book: ElementTree.Element, name: str) -> str:
    sheet = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return posixpath.join("/xl", target).removeprefix("/")
