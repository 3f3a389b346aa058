"""The library's progress, notices and errors, as the terminal shows them."""

import os
import re
import shlex
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from banlearn.cli.terminal import tell
from banlearn.errors import BanlearnError, DataWarning, MissingExtraError

# The library names an option as `name=`, `name="text"` or `name=3`, and quotes users' text with repr.
OPTION = r'`(?P<name>[a-z_]+)=(?:"(?P<text>[^`]*)"|(?P<word>[\w.]*))`'
QUOTED = r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""

# The options whose flag isn't their name with dashes.
FLAGS = {"sample_weight": "--weight", "groups": "--group", "monotonic_cst": "--increasing or --decreasing"}


@contextmanager
def showing_messages(arguments: Sequence[str]) -> Iterator[None]:
    """Show progress and each notice once, and end on a user's mistake with its message, not a traceback."""
    from banlearn.progress import showing

    shown: set[str] = set()

    def notice(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            tell(f"Note: {with_flags(str(message), arguments)}")

    try:
        with warnings.catch_warnings(), showing(verbose=True):
            warnings.simplefilter("always", DataWarning)
            warnings.showwarning = notice
            yield
            sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (BanlearnError, MissingExtraError) as error:
        _fail(with_flags(str(error), arguments))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    except MemoryError:
        _fail("Out of memory. Drop columns, or lower --max-levels.")


def with_flags(message: str, arguments: Sequence[str] = ()) -> str:
    """The message with its options spelt as flags. What it quotes, and what the user typed, stay as they are."""
    typed = [re.escape(argument) for argument in arguments if re.search(OPTION, argument)]
    pieces = "|".join([*typed, QUOTED, OPTION])
    return re.sub(pieces, lambda piece: _flag(piece) if piece["name"] else piece[0], message)


def _flag(option: re.Match[str]) -> str:
    flag = FLAGS.get(option["name"], "--" + option["name"].replace("_", "-"))
    if option["word"] == "False":
        return flag.replace("--", "--no-")
    value = option["text"] or option["word"]
    return flag if not value or option["word"] == "True" else f"{flag} {shlex.quote(value)}"


def _fail(message: str) -> None:
    tell(f"Error: {message}")
    sys.exit(1)
