"""The network as a list of attributes, with each arc as a curve beside it, and any subtypes.

Unlike the picture, that needs no layout program, and it fits a phone however many attributes and parents there are.
"""

from collections import defaultdict
from dataclasses import dataclass

from banlearn.model.model import Model
from banlearn.model.records import Profile
from banlearn.report import summary
from banlearn.report.pictures.diagram import Arc, Diagram, shade
from banlearn.report.sections.columns import Column

NARROWEST_CURVE = 0.2  # This is a share of the room for curves, and leaves space for the arrow's head.


@dataclass(frozen=True)
class Curve:
    """An arc between two lines of the list. A longer one bulges further, so that curves nest."""

    arc: Arc
    first_line: int
    last_line: int
    bulge: float
    interaction: float | None


@dataclass(frozen=True)
class SubtypeLine:
    number: int
    share: float
    classes: str
    marks: str


@dataclass(frozen=True)
class NetworkSection:
    linked: list[Column]  # Each comes after its parents.
    unlinked: list[Column]
    curves: list[Curve]  # The largest gain comes first.
    parents: dict[str, list[str]]
    fills: dict[str, str]
    tiers: dict[str, list[str]]
    subtypes_heading: str | None
    subtypes: dict[str | None, list[SubtypeLine]]  # They are by class, or under None if the classes share them.

    @classmethod
    def of(cls, model: Model, columns: list[Column]) -> "NetworkSection":
        diagram = Diagram.of(model.structure.to_networkx())
        in_order = [columns[i] for i in model.network.dag.order]
        linked = [column for column in in_order if diagram.graph.degree(column.name)]
        unlinked = [column for column in in_order if column.is_used and not diagram.graph.degree(column.name)]
        most_important = max((column.importance for column in columns), default=0)
        return cls(
            linked=linked,
            unlinked=unlinked,
            curves=_curves(diagram.arcs, linked),
            parents={name: list(diagram.graph.predecessors(name)) for name in diagram.graph},
            fills={column.name: shade(column.importance, most_important) for column in columns},
            tiers=diagram.tiers if any(diagram.tiers) else {},
            subtypes_heading=summary.subtypes_heading(model) if diagram.hidden else None,
            subtypes=_subtypes(model),
        )


def _curves(arcs: list[Arc], linked: list[Column]) -> list[Curve]:
    line_of = {column.name: line for line, column in enumerate(linked)}
    longest = max((line_of[arc.child] - line_of[arc.parent] for arc in arcs), default=1)
    curves = []
    for arc in sorted(arcs, key=lambda arc: -arc.gain):
        first, last = line_of[arc.parent], line_of[arc.child]
        bulge = NARROWEST_CURVE + (1 - NARROWEST_CURVE) * ((last - first - 1) / longest) ** 0.5
        curves.append(Curve(arc, first, last, bulge, linked[last].interactions.get(arc.parent)))
    return curves


def _subtypes(model: Model) -> dict[str | None, list[SubtypeLine]]:
    """A subtype's share is of its class's rows where each class has its own, and otherwise of all rows."""
    by_class = bool(model.network.for_complete_rows.tilts)
    groups: dict[str | None, list[Profile]] = defaultdict(list)
    for profile in model.tuning.profiles if model.tuning else []:
        groups[max(profile.classes, key=profile.classes.__getitem__) if by_class else None].append(profile)
    return {label: _subtype_lines(profiles) for label, profiles in groups.items()}


def _subtype_lines(profiles: list[Profile]) -> list[SubtypeLine]:
    total = sum(profile.share for profile in profiles)
    return [
        SubtypeLine(each.subtype, each.share / total, summary.profile_classes(each), summary.profile_marks(each))
        for each in profiles
    ]
