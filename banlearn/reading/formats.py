"""Open a table file of any format."""

import codecs
import errno
import gzip
import io
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import webencodings

from banlearn.errors import BanlearnError, MissingExtraError
from banlearn.reading.arff import open_arff
from banlearn.reading.delimited import open_delimited
from banlearn.reading.json_rows import open_json
from banlearn.reading.options import ReadOptions
from banlearn.reading.parquet import open_parquet
from banlearn.reading.sheet import Sheet
from banlearn.reading.spool import new_spool
from banlearn.reading.statistical import READERS, open_statistical
from banlearn.reading.workbook import open_workbook

# Tables that would otherwise be taken for text, and blamed on their encoding or header.
_NOT_READ = {".numbers", ".zip", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".feather", ".arrow", ".orc", ".avro"}
_NOT_READ |= {".rds", ".rda", ".rdata", ".sas7bdat", ".por", ".mat", ".pkl", ".pickle", ".npy", ".npz", ".h5", ".hdf5"}
_NOT_READ |= {".db", ".sqlite", ".sqlite3", ".duckdb", ".mdb", ".accdb", ".dbf", ".pdf", ".docx", ".html", ".xml"}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def open_sheet(path: Path, options: ReadOptions) -> Iterator[Sheet]:
    """The suffix picks the format, and any unknown one is text. "-" is standard input."""
    with ExitStack() as stack:
        if str(path) != "-" and path.is_dir():
            stack.enter_context(_explained("a folder of Parquet files", options))
            yield open_parquet(path)
            return
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in _NOT_READ:
            raise BanlearnError(f"banlearn doesn't read {suffix} tables. Save the table as .csv, .parquet or .xlsx.")
        raw: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        size = path.stat().st_size if path.is_file() else 0
        stack.enter_context(_explained(suffix or "text", options))
        stream: Any = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
        if suffix in (".parquet", ".pq"):
            yield open_parquet(path)
        elif suffix in READERS:
            yield open_statistical(path, suffix, options)
        elif suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            yield open_workbook(stream, suffix, options)
        else:
            text, start = stack.enter_context(_decoded(stream, options.text_encoding))
            if suffix == ".arff":
                yield open_arff(text)
            elif suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(start):
                yield open_json(text, stack.enter_context(new_spool()))
            else:
                yield open_delimited(text, suffix, options, lambda: raw.tell() / size if size else 0)


@contextmanager
def _decoded(stream: Any, encoding: str) -> Iterator[tuple[io.TextIOWrapper, str]]:
    """The text, and a look at its start. A byte order mark outranks the encoding."""
    buffer = io.BufferedReader(stream)
    start, found = webencodings.decode(buffer.peek(), webencodings.Encoding(encoding, codecs.lookup(encoding)))
    text = io.TextIOWrapper(buffer, found.codec_info.name, newline="")
    try:
        yield text, start
    finally:
        text.detach().detach()  # standard input stays open


@contextmanager
def _explained(file_format: str, options: ReadOptions) -> Iterator[None]:
    try:
        yield
    except (BanlearnError, MissingExtraError, MemoryError, Warning):
        raise
    except UnicodeError as error:
        tried = codecs.lookup(options.text_encoding).name.removesuffix("-sig")
        others = ", ".join(
            f'`encoding="{name}"`' for name in ("utf-8", "cp1252", "utf-16-le", "shift_jis") if name != tried
        )
        raise BanlearnError(
            f"The file is not {tried} text. Save it as UTF-8, or name its encoding: {others}… If it isn't text at "
            "all, give it the suffix of its format, such as .xlsx, .parquet or .sav."
        ) from error
    except Exception as error:  # the libraries raise errors of every type for a damaged file
        if isinstance(error, OSError) and error.errno in _DISK_IS_FULL:  # while spooling, so the file is not at fault
            raise
        raise BanlearnError(f"The file can't be read as {file_format}: {str(error).rstrip('.')}.") from error
