"""Figures, the size of text, and image files."""

import warnings
from functools import cache
from io import BytesIO
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from banlearn.errors import require, warn

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FONT: dict[str, Any] = {"family": ["DejaVu Sans", "sans-serif"], "parse_math": False, "usetex": False}
INK, FAINT = "#22303c", "#66778a"
BLUE, ORANGE = "#2f7ab9", "#d9822b"
POINTS_PER_INCH = 72
USUAL_DPI, MOST_PIXELS = 200, 10_000  # The limit is for the longer side.
# Text stays text, in the TrueType form that journals ask of a PDF, and the same figure always gives the same bytes.
FILE_SETTINGS = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "banlearn"}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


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
    font = require("matplotlib.font_manager", "plot").FontProperties(family=FONT["family"], size=points, weight=weight)
    lines = text.split("\n")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # `render` warns of missing characters, once.
        return 1.04 * max(_measure()(line or " ", font, False)[0] for line in lines), 1.25 * points * len(lines)


def labelled_rows(figure: "Figure", names: list[str], title: str, caption: str) -> Any:
    """Size the figure, and give it axes with a named row at each y from 0 down, so that every text fits."""
    name_width, name_height = np.max([text_size(name, 9) for name in names], axis=0)
    title_width, title_height = text_size(title, 11)
    plot = np.array([max(320, title_width), len(names) * (name_height + 7)])
    corner = np.array([name_width + 20, text_size(caption, 9)[1] + 30])
    whole = corner + plot + (20, title_height + 18)
    figure.set_size_inches(*whole / POINTS_PER_INCH)
    axes = figure.add_axes((*corner / whole, *plot / whole))
    axes.set_yticks(range(len(names)), names, size=9, **FONT)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_title(title, size=11, **FONT)
    axes.set_xlabel(caption, size=9, **FONT)
    axes.tick_params(labelsize=9, left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return axes


def render(figure: "Figure", file_format: str) -> bytes:
    buffer = BytesIO()
    dpi = min(USUAL_DPI, MOST_PIXELS / max(figure.get_size_inches()))
    with require("matplotlib", "plot").rc_context(FILE_SETTINGS), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(buffer, format=file_format, dpi=dpi, metadata=UNDATED.get(file_format))
    if file_format != "svg" and any("Glyph" in str(each.message) for each in caught):
        warn("The font lacks some of the names' characters. An .svg picture uses the viewer's fonts instead.")
    return buffer.getvalue()
