"""Draw a structure: the class above a panel that holds the forest."""

from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from banlearn.errors import BanlearnError, require
from banlearn.limits import MAX_DRAWN_ATTRIBUTES
from banlearn.report.pictures.canvas import FAINT, FONT, INK, POINTS_PER_INCH, label, text_size
from banlearn.report.pictures.layout import SPACE_ALONG, Tree, place_forest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PADDING = np.array([14.0, 9.0])  # around a box's text
MARGIN = 14.0
CLASS_ARROW = 30.0
LEAST_SCALE = 1e-9  # where every gain or information is 0
NOTE = "is a parent of every attribute"


def draw(graph: nx.DiGraph, figure: "Figure") -> "Figure":
    target = next(iter(graph))
    attributes = [name for name, role in graph.nodes(data="role") if role == "attribute"]
    hidden = [f"{name} ({data['levels']} states)" for name, data in graph.nodes(data=True) if data["role"] == "hidden"]
    if len(attributes) > MAX_DRAWN_ATTRIBUTES:
        raise BanlearnError(
            f"The model has {len(attributes):,} attributes and a picture holds {MAX_DRAWN_ATTRIBUTES:,}. "
            "Export it to .graphml or .gexf, for a graph viewer."
        )
    forest = graph.copy()
    forest.remove_nodes_from(set(graph) - set(attributes))
    boxes = {name: text_size(label(name), 9) + PADDING for name in attributes}
    trees, size = place_forest(forest, boxes)
    nats = {name: graph.edges[target, name]["mutual_information"] for name in attributes}
    most_nats = max([LEAST_SCALE, *nats.values()])
    most_gain = max([LEAST_SCALE, *(gain for *_, gain in forest.edges(data="gain"))])
    key = f"Darker: more information about the class (up to {most_nats:.2f} nats)."
    if most_gain > LEAST_SCALE:
        key += f"\nThicker: a larger gain (up to {most_gain:,.1f} nats)."
    axes = _panel(figure, size, label(target), hidden, key)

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


def _panel(figure: "Figure", size: np.ndarray, heading: str, hidden: list[str], key: str) -> Any:
    """Axes in points, with a panel for a forest of that size at the origin, the key below it, and above it the class
    and any hidden node.
    """
    class_box = text_size(heading, 11, "bold") + 1.5 * PADDING
    key_width, key_height = text_size(key, 8)
    hidden_width = sum(text_size(name, 9)[0] + PADDING[0] + CLASS_ARROW for name in hidden)
    width = max(size[0], class_box[0] + 2 * hidden_width, key_width, 2 * text_size(NOTE, 8)[0] + 20)
    middle = size[0] / 2
    top = -MARGIN - CLASS_ARROW - class_box[1]
    key_top = size[1] + MARGIN + 8
    bottom = key_top + key_height

    figure.set_size_inches((width + 4 * MARGIN) / POINTS_PER_INCH, (bottom - top + 2 * MARGIN) / POINTS_PER_INCH)
    axes: Any = figure.add_axes((0, 0, 1, 1))
    axes.set_xlim(middle - width / 2 - 2 * MARGIN, middle + width / 2 + 2 * MARGIN)
    axes.set_ylim(bottom + MARGIN, top - MARGIN)
    axes.set_axis_off()
    _box(axes, size / 2, np.array([width, size[1]]) + 2 * MARGIN, "#f6f8fa", zorder=0)
    class_centre = np.array([middle, top + class_box[1] / 2])
    _box(axes, class_centre, class_box, "#f7c873")
    axes.text(*class_centre, heading, size=11, weight="bold", ha="center", va="center", color=INK, **FONT)
    _arrow(axes, np.linspace((middle, -MARGIN - CLASS_ARROW), (middle, -MARGIN), 4), 1, 2.5, FAINT)
    for name in hidden:
        _hidden_node(axes, name, class_centre - (class_box[0] / 2, 0))
    axes.text(middle + 9, -MARGIN - 16, NOTE, size=8, va="center", color=FAINT, **FONT)
    axes.text(middle - width / 2, key_top, key, size=8, va="top", color=FAINT, **FONT)
    return axes


def _hidden_node(axes: Any, name: str, class_edge: np.ndarray) -> None:
    """To the left of the class, with an arc from it and an arc to the panel."""
    box = text_size(name, 9) + PADDING
    edge = class_edge - (CLASS_ARROW, 0)
    centre = edge - (box[0] / 2, 0)
    _box(axes, centre, box, "white")
    axes.text(*centre, name, size=9, style="italic", ha="center", va="center", color=INK, **FONT)
    axes.annotate("", edge, class_edge, arrowprops={"arrowstyle": "-|>", "color": FAINT, "linewidth": 1.5})
    _arrow(axes, np.linspace((centre[0], centre[1] + box[1] / 2), (centre[0], -MARGIN), 4), 1, 2.5, FAINT)


def _route(tree: Tree, boxes: dict[str, np.ndarray], parent: str, child: str) -> np.ndarray:
    """Run straight to the end of the parent's band, and bend only after it, where no box is."""
    along = np.eye(2)[tree.axis]
    start = tree.centres[parent] + along * boxes[parent] / 2
    end = tree.centres[child] - along * boxes[child] / 2
    bend = start * (1 - along) + along * (end - SPACE_ALONG)
    return np.array([start, bend, bend + along * SPACE_ALONG / 2, end])


def _box(axes: Any, centre: np.ndarray, size: np.ndarray, colour: Any, zorder: int = 2) -> None:
    patches = require("matplotlib.patches", "plot")
    style = {"facecolor": colour, "edgecolor": FAINT, "linewidth": 0.6, "zorder": zorder}
    axes.add_patch(patches.FancyBboxPatch(centre - size / 2, *size, "round,pad=0,rounding_size=4", **style))


def _arrow(axes: Any, route: np.ndarray, axis: int, thickness: float, colour: str) -> None:
    patches = require("matplotlib.patches", "plot")
    path = require("matplotlib.path", "plot").Path
    start, bend, control, tip = route
    along, across = np.eye(2)[[axis, 1 - axis]]
    neck = tip - along * (5 + thickness / 2)
    wing = across * (2.2 + thickness / 1.5)
    curve = [start, bend, control, neck * across + (bend + 6) * along, neck]
    line = path(curve, [path.MOVETO, path.LINETO, path.CURVE4, path.CURVE4, path.CURVE4])
    axes.add_patch(patches.PathPatch(line, fill=False, edgecolor=colour, linewidth=thickness, zorder=1))
    axes.add_patch(patches.Polygon([tip, neck + wing, neck - wing], color=colour, linewidth=0, zorder=1))
