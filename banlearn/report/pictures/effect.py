"""Draw one attribute's effect, its training rows and their rates side by side, and its interactions below."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from banlearn.report.effects import EffectTables
from banlearn.report.pictures.canvas import BLUE, FAINT, FONT, ORANGE, POINTS_PER_INCH, label, text_size

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A figure has room for the commonest levels, the classes with the largest effects, and the strongest interactions.
MOST_LEVELS, MOST_CLASSES, MOST_ARCS = 40, 8, 3
LEVEL_INCHES = 0.24
PANEL_INCHES = 1.2  # A panel's title and axis take this height.


def draw(tables: EffectTables, name: str, figure: "Figure") -> "Figure":
    table = tables.effect(name)
    kept = _shown_levels(tables, name)
    names = _level_names(tables, name, kept)
    strongest = sorted(tables.linked(name), key=lambda other: -table[f"interaction({other})"].mean())
    others = strongest[:MOST_ARCS] if tables.is_binary else []
    width = 8 + max(text_size(each, 9)[0] for each in names) / POINTS_PER_INCH
    height = len(kept) * LEVEL_INCHES + PANEL_INCHES
    figure.set_size_inches(width, height + len(others) * (height + PANEL_INCHES / 2) + 0.4)
    figure.set_layout_engine("constrained")
    hidden = f" (the {len(kept)} commonest of {len(table):,} levels)" if len(kept) < len(table) else ""
    figure.suptitle(label(name + hidden), size=12, weight="bold", **FONT)
    grid = figure.add_gridspec(1 + len(others), 3, width_ratios=[2, 1, 1])
    panels = [figure.add_subplot(grid[0, k]) for k in range(3)]
    _main_panels(panels, tables, table.iloc[kept])
    for axes in panels:
        _level_axis(axes, names if axes is panels[0] else [""] * len(names))
    for row, other in enumerate(others, 1):
        axes = figure.add_subplot(grid[row, :])
        _interaction(axes, tables, name, other)
        _level_axis(axes, names)
    return figure


def _shown_levels(tables: EffectTables, name: str) -> np.ndarray:
    shares = tables.effects.shares[tables.model.schema.index(name)]
    return np.sort(np.argsort(-shares, kind="stable")[:MOST_LEVELS])


def _level_names(tables: EffectTables, name: str, levels: np.ndarray) -> list[str]:
    schema = tables.model.schema
    names = schema.attributes[schema.index(name)].rounded_levels
    return [label(names[k]) for k in levels]


def _main_panels(panels: list[Any], tables: EffectTables, table: pd.DataFrame) -> None:
    effects, rates, rows = panels
    places = np.arange(len(table))
    if tables.is_binary:
        positive = tables.model.classes[tables.positive]
        rate = f"rate of {positive}"
        effects.barh(places, table.effect, color=np.where(table.effect >= 0, BLUE, ORANGE))
        rates.plot(table[f"rate({positive})"], places, "o", color=BLUE)
    else:
        rate = "rates"
        classes = sorted(tables.model.classes, key=lambda each: -table[f"effect({each})"].abs().max())[:MOST_CLASSES]
        dots = [effects.plot(table[f"effect({each})"], places, "o")[0] for each in classes]
        for each in classes:
            rates.plot(table[f"rate({each})"], places, "o")
        legend = effects.figure.legend(dots, [label(str(each)) for each in classes], loc="outside right", frameon=False)
        for text in legend.get_texts():
            text.set(size=8, **FONT)
    effects.axvline(0, color=FAINT, linewidth=0.8)
    rates.set_xlim(0, 1.1 * rates.get_xlim()[1])
    rates.xaxis.set_major_formatter("{x:.0%}")
    rows.barh(places, table.rows, color=FAINT)
    for axes, title in zip(panels, (tables.meaning, f"observed {rate}", "training rows"), strict=True):
        axes.set_title(label(title), size=9, **FONT)
        axes.locator_params(axis="x", nbins=4)
        axes.spines[["top", "right"]].set_visible(False)


def _interaction(axes: Any, tables: EffectTables, name: str, other: str) -> None:
    own, across = _shown_levels(tables, name), _shown_levels(tables, other)
    n_levels = tables.linked(name)[other].shape[1]
    values = tables.interaction(name, [other]).effect.to_numpy().reshape(n_levels, -1)[np.ix_(own, across)]
    # The colours span the main effect too, so that a small interaction looks small.
    reach = max(abs(values).max(), tables.effect(name).effect.abs().max())
    image = axes.imshow(values, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
    axes.set_xticks(range(len(across)), _level_names(tables, other, across), rotation=35, ha="right", size=8, **FONT)
    axes.set_title(label(f"added to that by the interaction with {other}"), size=9, **FONT)
    axes.figure.colorbar(image, ax=axes, pad=0.02).ax.tick_params(labelsize=8)


def _level_axis(axes: Any, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names, **FONT)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(labelsize=9, left=False)
