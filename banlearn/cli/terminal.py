"""What reaches the terminal: results on stdout; notices, progress and errors on stderr."""

import json
import os
import re
import shlex
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from banlearn.errors import BanlearnError, DataWarning, MissingExtraError, printable


def say(text: str) -> None:
    print(printable(text))


def say_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def tell(text: str) -> None:
    """A line on stderr, with options spelt as the command takes them."""

    def flag(match: re.Match[str]) -> str:
        return f"--{match[1].replace('_', '-')} {shlex.quote(match[2]) if match[2] else ''}".strip()

    text = re.sub(r"`([a-z_]+)=(True|False)`", lambda match: f"--{'no-' * (match[2] == 'False')}{match[1]}", text)
    print(printable(re.sub(r'`([a-z_]+)=(?:"([^"]*)")?`', flag, text)), file=sys.stderr)


def columns(rows: list[list[str]], left: int = 1) -> str:
    """Rows in aligned columns: the first `left` to the left, the others to the right. Nothing is cut or wrapped."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            f"{cell:{'<' if k < left else '>'}{width}}" for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Show progress and each notice once, and end on a user's mistake with its message, not a traceback."""

    @wraps(command)
    def run(**options: Any) -> None:
        from banlearn.progress import showing

        shown: set[str] = set()

        def notice(message: Warning | str, *_: Any, **__: Any) -> None:
            if str(message) not in shown:
                shown.add(str(message))
                tell(f"Note: {message}")

        try:
            with warnings.catch_warnings(), showing(verbose=True):
                warnings.simplefilter("always", DataWarning)
                warnings.showwarning = notice
                command(**options)
                sys.stdout.flush()
        except BrokenPipeError:  # as with `| head`; Python would complain again when it flushes at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (BanlearnError, MissingExtraError) as error:
            _fail(str(error))
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        except MemoryError:
            _fail("Out of memory. Drop columns, or lower `max_levels=`.")

    return run


def _fail(message: str) -> None:
    tell(f"Error: {message}")
    raise typer.Exit(1)
