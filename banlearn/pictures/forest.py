"""Draw a structure: the class above a panel that holds the forest."""

from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from banlearn.errors import BanlearnError, require
from banlearn.limits import MAX_DRAWN_ATTRIBUTES
from banlearn.pictures.canvas import FAINT, FONT, INK, label, text_size
from banlearn.pictures.layout import GAP_ALONG, Tree, place_forest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PADDING = np.array([14.0, 9.0])
MARGIN = 14.0


def draw(graph: nx.DiGraph, figure: "Figure") -> "Figure":
    target, *attributes = graph
    if len(attributes) > MAX_DRAWN_ATTRIBUTES:
        raise BanlearnError(
            f"The model has {len(attributes):,} attributes and a picture holds {MAX_DRAWN_ATTRIBUTES:,}. "
            "Export it to .graphml or .gexf, for a graph viewer."
        )
    forest = graph.copy()
    forest.remove_node(target)
    boxes = {name: text_size(label(name), 9) + PADDING for name in attributes}
    trees, size = place_forest(forest, boxes)
    nats = {name: graph.edges[target, name]["mutual_information"] for name in attributes}
    most_nats = max([1e-9, *nats.values()])
    most_gain = max([1e-9, *(gain for *_, gain in forest.edges(data="gain"))])
    key = f"Darker: more information about the class (up to {most_nats:.2f} nats)."
    key += f"\nThicker: a larger gain (up to {most_gain:,.1f} nats)." * (most_gain > 1e-9)
    note = "is a parent of every attribute"
    class_box = text_size(label(target), 11, "bold") + 1.5 * PADDING
    width = max(size[0], class_box[0], text_size(key, 8)[0], 2 * text_size(note, 8)[0] + 20)
    middle = size[0] / 2

    top, bottom = -MARGIN - 30 - class_box[1], size[1] + MARGIN + 8 + text_size(key, 8)[1]
    figure.set_size_inches((width + 4 * MARGIN) / 72, (bottom - top + 2 * MARGIN) / 72)
    axes: Any = figure.add_axes((0, 0, 1, 1))
    axes.set(
        xlim=(middle - width / 2 - 2 * MARGIN, middle + width / 2 + 2 * MARGIN), ylim=(bottom + MARGIN, top - MARGIN)
    )
    axes.set_axis_off()
    _box(axes, size / 2, np.array([width, size[1]]) + 2 * MARGIN, "#f6f8fa", zorder=0)
    _box(axes, class_centre := np.array([middle, top + class_box[1] / 2]), class_box, "#f7c873")
    axes.text(*class_centre, label(target), size=11, weight="bold", ha="center", va="center", color=INK, **FONT)
    _arrow(axes, np.linspace((middle, -MARGIN - 30), (middle, -MARGIN), 4), 1, 2.5, FAINT)
    axes.text(middle + 9, -MARGIN - 16, note, size=8, va="center", color=FAINT, **FONT)
    axes.text(middle - width / 2, size[1] + MARGIN + 8, key, size=8, va="top", color=FAINT, **FONT)

    blues = require("matplotlib", "plot").colormaps["Blues"]
    for tree in trees:
        for name, centre in tree.centres.items():
            shade = 0.5 * (nats[name] / most_nats) ** 0.7  # light enough for dark text
            _box(axes, centre, boxes[name], blues(shade))
            axes.text(*centre, label(name), size=9, ha="center", va="center", color=INK, **FONT)
            for child, arc in forest[name].items():
                thickness = 0.7 + 2.8 * (max(arc["gain"], 0) / most_gain) ** 0.7
                _arrow(axes, _route(tree, boxes, name, child), tree.axis, thickness, INK)
    return figure


def _route(tree: Tree, boxes: dict[str, np.ndarray], parent: str, child: str) -> np.ndarray:
    """Run straight to the end of the parent's band, and bend only in the gap, where no box is."""
    along = np.eye(2)[tree.axis]
    start = tree.centres[parent] + along * boxes[parent] / 2
    end = tree.centres[child] - along * boxes[child] / 2
    bend = start * (1 - along) + along * (end - GAP_ALONG)
    return np.array([start, bend, bend + along * GAP_ALONG / 2, end])


def _box(axes: Any, centre: np.ndarray, size: np.ndarray, colour: Any, zorder: int = 2) -> None:
    patches = require("matplotlib.patches", "plot")
    style = {"facecolor": colour, "edgecolor": FAINT, "linewidth": 0.6, "zorder": zorder}
    axes.add_patch(patches.FancyBboxPatch(centre - size / 2, *size, "round,pad=0,rounding_size=4", **style))


def _arrow(axes: Any, route: np.ndarray, axis: int, thickness: float, colour: str) -> None:
    patches, path = require("matplotlib.patches", "plot"), require("matplotlib.path", "plot").Path
    start, bend, control, tip = route
    along, across = np.eye(2)[[axis, 1 - axis]]
    neck, wing = tip - along * (5 + thickness / 2), across * (2.2 + thickness / 1.5)
    curve = [start, bend, control, neck * across + (bend + 6) * along, neck]
    line = path(curve, [path.MOVETO, path.LINETO, path.CURVE4, path.CURVE4, path.CURVE4])
    axes.add_patch(patches.PathPatch(line, fill=False, edgecolor=colour, linewidth=thickness, zorder=1))
    axes.add_patch(patches.Polygon([tip, neck + wing, neck - wing], color=colour, linewidth=0, zorder=1))
