"""Draw a structure: the class above a panel that holds the attributes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from banlearn.errors import BanlearnError, require
from banlearn.limits import MAX_DRAWN_ATTRIBUTES
from banlearn.report.pictures.canvas import FAINT, FONT, INK, POINTS_PER_INCH, label, text_size
from banlearn.report.pictures.diagram import CLASS_FILL, CLASS_NOTE, PANEL_FILL, TIER_FILL, Arc, Diagram
from banlearn.report.pictures.layout import Layout, Route
from banlearn.report.pictures.ranks import LANDSCAPE, Ranks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CLASS_POINTS, NAME_POINTS, NOTE_POINTS, LABEL_POINTS = 11, 9, 8, 7  # These are the sizes of text.
PADDING = np.array([14.0, 9.0])  # A box is so much wider and higher than its text.
MARGIN = 12.0  # It is left inside the panel, and around the picture.
TIER_TITLE = 16.0  # A tier's title needs this height.
CLASS_ARROW = 30.0
HEAD_LENGTH = 7.0


def draw(graph: nx.DiGraph, figure: "Figure") -> "Figure":
    """Give the figure the size that the graph needs, and fill it."""
    picture = Picture(graph, LANDSCAPE)
    figure.set_size_inches(*picture.size / POINTS_PER_INCH)
    picture.draw(Pen(figure.add_axes((0, 0, 1, 1)), scale=1))
    return figure


def draw_on(graph: nx.DiGraph, axes: "Axes") -> "Figure":
    """Arrange the graph for the shape of those axes, and scale it, text included, to their size."""
    if not isinstance(axes, require("matplotlib.axes", "plot").Axes):
        raise BanlearnError(f"`ax=` must be one matplotlib Axes; got a {type(axes).__name__}.")
    figure: Any = axes.figure.figure  # This is the whole figure, even if the axes are in a subfigure.
    room = axes.bbox.size * POINTS_PER_INCH / figure.dpi
    picture = Picture(graph, aspect=room[0] / room[1])
    picture.draw(Pen(axes, scale=min(room / picture.size)))
    return figure


class Picture:
    """Where everything goes. The attributes' layout has its corner at the origin, and the rest is set around it."""

    def __init__(self, graph: nx.DiGraph, aspect: float) -> None:
        self.diagram = diagram = Diagram.of(graph)
        if len(diagram.graph) > MAX_DRAWN_ATTRIBUTES:
            raise BanlearnError(
                f"The model has {len(diagram.graph):,} attributes and a picture holds {MAX_DRAWN_ATTRIBUTES:,}. "
                "Export it to .graphml or .gexf for a graph viewer, or fit it with `max_attributes=`."
            )
        self.boxes = {name: text_size(label(name), NAME_POINTS) + PADDING for name in diagram.graph}
        self.ranks = Ranks.of(diagram, aspect)
        self.layout = Layout.of(diagram, self.ranks, self.boxes)
        self.class_box = text_size(label(diagram.target), CLASS_POINTS, "bold") + 1.5 * PADDING
        self.hidden_boxes = {text: text_size(text, NAME_POINTS) + PADDING for text in diagram.hidden.values()}
        self.key = "\n".join(diagram.key)

        key_width, key_height = text_size(self.key, NOTE_POINTS)
        heading_width = self.class_box[0] + 2 * sum(box[0] + CLASS_ARROW for box in self.hidden_boxes.values())
        note_width = text_size(CLASS_NOTE, NOTE_POINTS)[0] + MARGIN
        width = max(self.layout.size[0], key_width, heading_width, 2 * note_width) + 2 * MARGIN
        self.middle = self.layout.size[0] / 2
        self.left, self.right = self.middle - width / 2, self.middle + width / 2
        self.top = -MARGIN - (TIER_TITLE if any(diagram.tiers) else 0)
        self.bottom = self.layout.size[1] + MARGIN
        self.corner = np.array([self.left, self.top - CLASS_ARROW - self.class_box[1]]) - MARGIN
        self.size = np.array([self.right, self.bottom + MARGIN / 2 + key_height]) + MARGIN - self.corner

    def draw(self, pen: "Pen") -> None:
        pen.frame(self.corner, self.size)
        self._panel(pen)
        self._class(pen)
        for arc, route in self.layout.routes.items():
            self._arc(pen, arc, route)
        for name, centre in self.layout.centres.items():
            pen.box(centre, self.boxes[name], self.diagram.fills[name])
            pen.text(centre, label(name), NAME_POINTS)
        pen.text((self.left, self.bottom + MARGIN / 2), self.key, NOTE_POINTS, ha="left", va="top", color=FAINT)

    def _panel(self, pen: "Pen") -> None:
        """Tiers are bands across the panel, in turn darker and lighter."""
        corners = np.array([(self.left, self.top), (self.right, self.bottom)])
        axis = 1 if self.ranks.downward else 0  # The ranks follow each other along this axis.
        spans = [self._span(names, axis) for names in self.diagram.tiers.values()]
        borders = [corners[0, axis], *((end + start) / 2 for (_, end), (start, _) in pairwise(spans)), corners[1, axis]]
        for k, title in enumerate(self.diagram.tiers):
            band = corners.copy()
            band[:, axis] = borders[k : k + 2]
            pen.box(band.mean(0), band[1] - band[0], TIER_FILL if k % 2 else PANEL_FILL, zorder=0, linewidth=0)
            pen.text(band[0] + (6, 4), title, NOTE_POINTS, ha="left", va="top", color=FAINT, weight="bold")
        pen.box(corners.mean(0), corners[1] - corners[0], "none", zorder=0)

    def _span(self, names: list[str], axis: int) -> tuple[float, float]:
        centres = np.array([self.layout.centres[name][axis] for name in names])
        halves = np.array([self.boxes[name][axis] / 2 for name in names])
        return min(centres - halves), max(centres + halves)

    def _class(self, pen: "Pen") -> None:
        """The class has an arrow to the panel, and another by way of any hidden node, which sits to its left."""
        centre = np.array([self.middle, self.top - CLASS_ARROW - self.class_box[1] / 2])
        pen.box(centre, self.class_box, CLASS_FILL)
        pen.text(centre, label(self.diagram.target), CLASS_POINTS, weight="bold")
        pen.straight_arrow(centre, (self.middle, self.top))
        pen.text((self.middle + 9, self.top - CLASS_ARROW / 2), CLASS_NOTE, NOTE_POINTS, ha="left", color=FAINT)
        for text, box in self.hidden_boxes.items():
            right_edge = centre - (self.class_box[0] / 2 + CLASS_ARROW, 0)
            own_centre = right_edge - (box[0] / 2, 0)
            pen.box(own_centre, box, "white", linestyle="--")
            pen.text(own_centre, text, NAME_POINTS, style="italic")
            pen.straight_arrow(centre, right_edge)
            pen.straight_arrow(own_centre, (own_centre[0], self.top))

    def _arc(self, pen: "Pen", arc: Arc, route: Route) -> None:
        pen.arrow(route.curve, route.tip, arc.thickness, FAINT if arc.dashed else INK, arc.dashed)
        if route.label is not None:
            pen.text(route.label, arc.label, LABEL_POINTS)


@dataclass(frozen=True)
class Pen:
    """Draws on axes whose unit is `scale` points, so text and lines are scaled by that too."""

    axes: Any
    scale: float

    def frame(self, corner: np.ndarray, size: np.ndarray) -> None:
        (left, top), (right, bottom) = corner, corner + size
        self.axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        self.axes.set_axis_off()

    def text(self, place: Any, text: str, points: float, **style: Any) -> None:
        style = {"ha": "center", "va": "center", "color": INK, **FONT, **style}
        if text:
            self.axes.text(*place, text, size=points * self.scale, **style)

    def box(self, centre: np.ndarray, size: np.ndarray, fill: str, linewidth: float = 0.6, **style: Any) -> None:
        style = {"facecolor": fill, "edgecolor": FAINT, "linewidth": linewidth * self.scale, "zorder": 2, **style}
        self._add("FancyBboxPatch", centre - size / 2, *size, "round,pad=0,rounding_size=4", **style)

    def arrow(self, curve: np.ndarray, tip: np.ndarray, thickness: float, colour: str, dashed: bool = False) -> None:
        path = require("matplotlib.path", "plot").Path
        line = path(curve, [path.MOVETO] + [path.CURVE4] * (len(curve) - 1))
        dashes = (0, (3, 1.5)) if dashed else "solid"
        self._add("PathPatch", line, fill=False, color=colour, linewidth=thickness * self.scale, linestyle=dashes)
        neck = curve[-1]
        along = _direction(neck, tip)
        wing = np.array([-along[1], along[0]]) * (2 + thickness / 1.5)
        self._add("Polygon", [tip, neck + wing, neck - wing], color=colour, linewidth=0)

    def straight_arrow(self, start: np.ndarray, end: Any) -> None:
        tip = np.array(end)
        neck = tip - HEAD_LENGTH * _direction(start, tip)
        self.arrow(np.linspace(start, neck, 4), tip, thickness=2.5, colour=FAINT)

    def _add(self, patch: str, *shape: Any, **style: Any) -> None:
        # Unlike add_patch, add_artist doesn't measure each curve for the axes' limits, which are set already.
        self.axes.add_artist(getattr(require("matplotlib.patches", "plot"), patch)(*shape, **style))


def _direction(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return (end - start) / np.linalg.norm(end - start)
