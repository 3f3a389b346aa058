"""What banlearn raises and warns.

A message writes an option in backquotes, as `name=`, `name="text"` or `name=3`, and the command line shows that as its
flag. A message quotes users' own text with repr, and that is shown as it is.
"""

import re
import warnings
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class BanlearnError(ValueError):
    """A table, file or option that banlearn can't use. The message names the cause."""


class DataWarning(UserWarning):
    """Something was left out, pooled or read in a way that you may not expect."""


class MissingExtraError(ImportError):
    """A feature needs an optional dependency. The message names the extra that installs it."""


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=2)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module.split(".")[0]}, from the "{extra}" extra. '
            f'In a clone of banlearn, run: pip install ".[{extra}]"'
        ) from error


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(item) for item in items]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def check_choice(option: str, value: object, choices: Iterable[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise BanlearnError(f"`{option}=` must be one of {listing(choices, 20)}; got {value!r}.")
