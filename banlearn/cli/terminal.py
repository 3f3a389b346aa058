"""What reaches the terminal: results on stdout, and everything else on stderr."""

import json
import sys
from typing import TYPE_CHECKING, Any

from banlearn.errors import printable

if TYPE_CHECKING:
    import pandas as pd

SMALL = 0.01  # a column that stays under this gets significant digits in place of three decimals


def say(text: str) -> None:
    print(printable(text))


def say_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def say_frame(frame: "pd.DataFrame", as_json: bool, heading: str) -> None:
    if as_json:
        say_json(frame.astype(object).where(frame.notna(), None).to_dict("records"))
        return
    cells = zip(*(_texts(column) for _, column in frame.items()), strict=True)
    say(f"{heading}\n\n{columns([list(frame.columns), *map(list, cells)])}")


def tell(text: str) -> None:
    """Print a line that is no part of the result."""
    print(printable(text), file=sys.stderr)


def columns(rows: list[list[str]], left: int = 1) -> str:
    """Rows in aligned columns: the first `left` to the left, the others to the right. Nothing is cut or wrapped."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            f"{cell:{'<' if k < left else '>'}{width}}" for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )


def _texts(column: "pd.Series") -> list[str]:
    form = ""
    if column.dtype == float:
        is_whole = (column.dropna() % 1 == 0).all()
        form = ",.0f" if is_whole else ".2e" if column.abs().max() < SMALL else ".3f"
    return ["" if is_gap else format(value, form) for value, is_gap in zip(column, column.isna(), strict=True)]
