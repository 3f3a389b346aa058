"""Open a table file of any format."""

import codecs
import gzip
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from banlearn.errors import BanlearnError, MissingExtraError
from banlearn.reading.arff import open_arff
from banlearn.reading.delimited import open_delimited
from banlearn.reading.options import ReadOptions
from banlearn.reading.parquet import open_parquet
from banlearn.reading.sheet import Sheet
from banlearn.reading.workbook import open_workbook


@contextmanager
def open_sheet(path: Path, options: ReadOptions) -> Iterator[Sheet]:
    """The suffix picks the format, and any unknown one is delimited text. "-" is standard input."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".numbers", ".zip", ".json"):
        raise BanlearnError(f"banlearn doesn't read {suffix} tables. Save the table as .csv or .xlsx.")
    with ExitStack() as stack:
        if str(path) != "-" and path.is_dir():
            stack.enter_context(_explained("a folder of Parquet files", options))
            yield open_parquet(path)
            return
        raw: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        size = path.stat().st_size if path.is_file() else 0
        stack.enter_context(_explained(suffix or "text", options))
        stream: Any = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
        if suffix in (".parquet", ".pq"):
            yield open_parquet(path)
        elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            yield open_workbook(stream, suffix, options)
        else:
            stream = io.BufferedReader(stream)
            text = io.TextIOWrapper(
                stream, "utf-8" if stream.peek().startswith(codecs.BOM_UTF8) else options.text_encoding
            )
            stack.callback(lambda: text.detach().detach())  # standard input stays open
            yield (
                open_arff(text)
                if suffix == ".arff"
                else open_delimited(text, suffix, options, lambda: raw.tell() / size if size else 0)
            )


@contextmanager
def _explained(file_format: str, options: ReadOptions) -> Iterator[None]:
    try:
        yield
    except (BanlearnError, MissingExtraError, MemoryError, Warning):
        raise
    except UnicodeError as error:
        tried = codecs.lookup(options.text_encoding).name.removesuffix("-sig")
        others = ", ".join(
            f'`encoding="{name}"`' for name in ("utf-8", "cp1252", "utf-16", "shift_jis") if name != tried
        )
        raise BanlearnError(
            f"The file is not {tried} text. Save it as UTF-8, or name its encoding: {others}…"
        ) from error
    except Exception as error:  # the libraries raise errors of every type for a damaged file
        raise BanlearnError(f"The file can't be read as {file_format}: {str(error).rstrip('.')}.") from error
