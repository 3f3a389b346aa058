"""Figures, the size of text, and image files."""

import warnings
from functools import cache
from io import BytesIO
from textwrap import fill
from typing import TYPE_CHECKING, Any

from banlearn.errors import require, warn

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FONT: dict[str, Any] = {"family": ["DejaVu Sans", "sans-serif"], "parse_math": False, "usetex": False}
INK, FAINT = "#22303c", "#8493a1"


def new_figure(managed: bool = False) -> "Figure":
    """A blank figure. pyplot knows of a `managed` one, so that `plt.show()` shows it."""
    if managed:
        return require("matplotlib.pyplot", "plot").figure(layout="none")
    return require("matplotlib.figure", "plot").Figure(layout="none")


def label(text: str) -> str:
    """The text with very long lines wrapped, and characters that can't be drawn spelt out."""
    shown = "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
    return "\n".join(fill(line, 60) for line in shown.split("\n"))


@cache
def _measure() -> Any:
    return require("matplotlib.textpath", "plot").TextToPath().get_text_width_height_descent


def text_size(text: str, points: float, weight: str = "normal") -> tuple[float, float]:
    font = require("matplotlib.font_manager", "plot").FontProperties(FONT["family"], size=points, weight=weight)
    lines = text.split("\n")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # `render` says so, once
        return 1.04 * max(_measure()(line or " ", font, False)[0] for line in lines), 1.25 * points * len(lines)


def render(figure: "Figure", file_format: str) -> bytes:
    buffer = BytesIO()
    dpi = min(150, 10_000 / max(figure.get_size_inches()))
    settings = {"svg.fonttype": "none", "svg.hashsalt": "banlearn"}
    with require("matplotlib", "plot").rc_context(settings), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(buffer, format=file_format, dpi=dpi, metadata={"Date": None} if file_format == "svg" else None)
    if file_format == "png" and any("Glyph" in str(each.message) for each in caught):
        warn("The font lacks some of the names' characters. An .svg picture uses the viewer's fonts instead.")
    return buffer.getvalue()
