"""A model in words."""

from dataclasses import dataclass, fields
from importlib.util import find_spec

from banlearn.errors import printable
from banlearn.limits import MAX_DRAWN_ATTRIBUTES
from banlearn.model.model import Model
from banlearn.model.records import Profile, Tuning
from banlearn.model.structure import Structure
from banlearn.model.subtypes import Subtypes
from banlearn.report.pictures import canvas, network

SHOWN_CLASSES = 20
SHOWN_SUBTYPES = 12
SHOWN_SUBTYPE_CLASSES = 2


def summary(model: Model) -> str:
    sections = [_heading(model) + _size(model.structure), _arcs(model.structure), _columns(model)]
    if model.tuning:
        if model.subtypes is not None:
            sections.append(_subtypes(model.subtypes, model.tuning.profiles))
        sections.append(_tuning(model.tuning))
    return printable("\n\n".join("\n".join(lines) for lines in sections))


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * (number != 1)}"


def _heading(model: Model) -> list[str]:
    schema = model.schema
    labels = ", ".join(map(str, model.classes[:SHOWN_CLASSES]))
    if len(model.classes) > SHOWN_CLASSES:
        labels += f" and {len(model.classes) - SHOWN_CLASSES:,} more"
    if model.costs is not None:
        labels += " (predictions minimise the expected cost)"
    kind = "Tuned BAN" if model.tuning else "BAN"
    size = f"{counted(model.structure.n_rows, 'row')}, {counted(len(schema.attributes), 'attribute')}"
    return [f"{kind} for {schema.target.name}: {size}", f"Classes: {labels}"]


def _size(structure: Structure) -> list[str]:
    parameters = counted(structure.n_parameters, "parameter")
    if structure.tuned:  # it wasn't chosen to be short, so its MDL would mislead
        return [parameters + ", besides the subtypes'" * (structure.n_subtypes > 1)]
    saving = structure.naive_bayes_mdl - structure.mdl
    comparison = f"{structure.naive_bayes_mdl:,.1f} ({abs(saving):,.1f} {'more' if saving >= 0 else 'less'})"
    return [f"MDL {structure.mdl:,.1f} nats with {parameters}; naive Bayes has {comparison}"]


def _arcs(structure: Structure) -> list[str]:
    arcs = [f"{parent} -> {child}" for parent, child in structure.arcs]
    if not arcs:
        return ["No arcs between attributes, as in naive Bayes."]
    gains = [structure.gains[child] for _, child in structure.forest.arcs]
    meaning = f"their gains in nats ({structure.criterion})"
    if structure.tuned:
        meaning = "the nats that each adds to the predictions"
    width = max(map(len, arcs))
    ranked = sorted(zip(arcs, gains, strict=True), key=lambda item: -item[1])
    lines = [f"  {arc:<{width}}  {gain:>10,.1f}" for arc, gain in ranked]
    return [f"Arcs between attributes ({len(arcs):,}), with {meaning}:", *lines]


def _columns(model: Model) -> list[str]:
    schema = model.schema
    width = max(map(len, schema.columns))
    ranked = sorted(zip(schema.attributes, model.structure.class_information, strict=True), key=lambda item: -item[1])
    return [
        "Columns, with their information about the class in nats, and how each was read:",
        *(f"  {attribute.name:<{width}}  {nats:.3f}  {attribute.describe()}" for attribute, nats in ranked),
        *(f"  {name:<{width}}      -  left out as an identifier" for name in schema.identifiers),
    ]


def subtypes_heading(subtypes: Subtypes) -> str:
    if subtypes.only_for_gaps:
        return f"{len(subtypes)} subtypes, which change only the answers for rows with gaps"
    return f"{len(subtypes)} subtypes of each class, which hold patterns of several attributes"


def profile_classes(profile: Profile) -> str:
    commonest = sorted(profile.classes.items(), key=lambda item: -item[1])[:SHOWN_SUBTYPE_CLASSES]
    return ", ".join(f"{share:.0%} {label}" for label, share in commonest)


def profile_marks(profile: Profile) -> str:
    marks = [f"{mark.attribute}: {mark.value} ({mark.share:.0%} vs {mark.overall:.0%})" for mark in profile.marks]
    return "; ".join(marks) or "no value stands out"


def _subtypes(subtypes: Subtypes, profiles: list[Profile]) -> list[str]:
    lines = [f"{subtypes_heading(subtypes)}. The values that mark each, with their share of it vs all rows:"]
    for profile in profiles[:SHOWN_SUBTYPES]:
        lines.append(f"  {profile.subtype:>3}  {profile.share:.1%} of the rows; {profile_classes(profile)}")
        lines.append(f"       {profile_marks(profile)}")
    if rest := profiles[SHOWN_SUBTYPES:]:
        share = sum(profile.share for profile in rest)
        lines.append(f"  and {len(rest):,} smaller ones with {share:.0%} of the rows, in tuning_.profiles or --json")
    return lines


def _tuning(tuning: Tuning) -> list[str]:
    powers = sorted(tuning.attribute_weights.values()) or [0.0]
    blend = ", ".join(f"{name} {share:.2f}" for name, share in tuning.blend.items())
    return [
        f"Tuning, on {tuning.rows:,} rows (cross-validate for an honest estimate):",
        f"  arcs for pairs that predict better together  {len(tuning.interactions):,}",
        f"  penalty on the other arcs                    {tuning.penalty:g}",
        f"  shrinkage of the tables                      {tuning.shrinkage:.3g}",
        f"  attribute weights                            {powers[0]:.2f} to {powers[-1]:.2f}",
        f"  weights of the three fits                    {blend}",
    ]


@dataclass(frozen=True, repr=False, eq=False)
class ShownStructure(Structure):
    """A `Structure` that prints its arcs, and that a notebook shows as a picture."""

    @classmethod
    def of(cls, structure: Structure) -> "ShownStructure":
        return cls(**{field.name: getattr(structure, field.name) for field in fields(structure)})

    def __repr__(self) -> str:
        return "\n".join([*_size(self), "", *_arcs(self)])

    def _repr_svg_(self) -> str | None:
        if find_spec("matplotlib") is None or len(self.forest) > MAX_DRAWN_ATTRIBUTES:
            return None  # the notebook shows the text instead
        return canvas.render(network.draw(self.to_networkx(), canvas.new_figure()), "svg").decode()
