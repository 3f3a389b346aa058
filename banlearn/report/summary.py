"""A model in words, and the same as JSON data."""

from dataclasses import asdict, dataclass, fields
from importlib.util import find_spec
from typing import Any

import pandas as pd

from banlearn.data.cells import plain
from banlearn.errors import listing, printable
from banlearn.limits import MAX_DRAWN_ATTRIBUTES
from banlearn.model.model import Model
from banlearn.model.records import Profile, Tuning
from banlearn.model.structure import Structure
from banlearn.report.pictures import canvas, network

SHOWN_CLASSES = 20
SHOWN_UNSELECTED = 100
SHOWN_SUBTYPES = 12
SHOWN_SUBTYPE_CLASSES = 2


def summary(model: Model, strengths: pd.DataFrame | None = None) -> str:
    heading = [*_heading(model), *_size(model.structure), *calibration_lines(model)]
    sections = [heading, _arcs(model.structure, strengths), _columns(model)]
    if model.tuning:
        if model.structure.n_subtypes > 1:
            sections.append(_subtypes(model, model.tuning.profiles))
        sections.append(_tuning(model.tuning))
    return printable("\n\n".join("\n".join(lines) for lines in sections))


def describe(model: Model, strengths: pd.DataFrame | None = None) -> dict[str, Any]:
    """What the summary says, as JSON data."""
    schema, structure = model.schema, model.structure
    arcs = [
        {"parent": parent, "child": child, **score._asdict()}
        for (parent, child), score in zip(structure.arcs, structure.arc_scores, strict=True)
    ]
    if strengths is not None:
        arcs = [arc | {"strength": each} for arc, each in zip(arcs, structure.arc_strengths(strengths), strict=True)]
    attributes = [
        {"name": attribute.name, "read_as": attribute.describe(), "states": attribute.levels, "information": nats}
        for attribute, nats in zip(schema.attributes, structure.class_information, strict=True)
    ]
    return {
        "target": schema.target.name,
        "classes": [plain(label) for label in model.classes],
        "rows": plain(structure.n_rows),
        "criterion": structure.criterion,
        "optimal": structure.optimal,
        "cost": structure.cost,
        "mdl": structure.mdl,
        "naive_bayes_mdl": structure.naive_bayes_mdl,
        "log_likelihood": structure.log_likelihood,
        "n_parameters": structure.n_parameters,
        "overlap": model.calibration.overlap,
        "arcs": arcs,
        "attributes": attributes,
        "left_out": schema.identifiers,
        "unselected": structure.unselected,
        "tuning": model.tuning and asdict(model.tuning),
    }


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
    proof = f"is proved optimal under {structure.criterion}" if structure.optimal else "is not proved optimal"
    return [f"MDL {structure.mdl:,.1f} nats with {parameters}; naive Bayes has {comparison}", f"The structure {proof}."]


def calibration_lines(model: Model) -> list[str]:
    if model.tuning:
        return []
    if model.calibration.overlap:
        divisor = model.calibration.divisor()
        return [f"Calibrated: the findings overlap, so a complete row's evidence is divided by {divisor:.2f}."]
    if model.parameters["calibrate"]:
        return ["Calibration changed nothing: held-out rows show no evidence that is counted twice."]
    return ["Not calibrated: these are the network's own probabilities."]


def _arcs(structure: Structure, strengths: pd.DataFrame | None = None) -> list[str]:
    arcs = [f"{parent} -> {child}" for parent, child in structure.arcs]
    if not arcs:
        return ["No arcs between attributes, as in naive Bayes."]
    gains = [score.gain for score in structure.arc_scores]
    meaning = f"their gains in nats ({structure.criterion})"
    if structure.tuned:
        meaning = "the nats that each adds to the predictions"
    width = max(map(len, arcs))
    lines = [f"  {arc:<{width}}  {gain:>10,.1f}" for arc, gain in zip(arcs, gains, strict=True)]
    if strengths is not None:
        meaning += ", and how often resamples link the pair"
        lines = [
            f"{line}  {share:>4.0%}" for line, share in zip(lines, structure.arc_strengths(strengths), strict=True)
        ]
    ranked = sorted(range(len(arcs)), key=lambda k: -gains[k])
    return [f"Arcs between attributes ({len(arcs):,}), with {meaning}:", *(lines[k] for k in ranked)]


def _columns(model: Model) -> list[str]:
    schema = model.schema
    width = max(map(len, [*schema.names, *schema.identifiers]), default=0)
    ranked = sorted(zip(schema.attributes, model.structure.class_information, strict=True), key=lambda item: -item[1])
    lines = [
        "Columns, with their information about the class in nats, and how each was read:",
        *(
            f"  {each.name:<{width}}  {nats:.3f}  {each.describe()}{_direction(model, each.name)}"
            for each, nats in ranked
        ),
        *(f"  {name:<{width}}      -  left out as an identifier" for name in schema.identifiers),
    ]
    if schema.unselected:
        names = listing(schema.unselected, SHOWN_UNSELECTED)
        lines.append(f"Left out by max_attributes, and not needed to predict ({len(schema.unselected):,}): {names}")
    return lines


def _direction(model: Model, name: str) -> str:
    if model.tuning is None or name not in model.tuning.monotonic:
        return ""
    positive = model.positive_class()
    rises_with_it = (model.tuning.monotonic[name] > 0) == (positive == 1)
    never = "falls" if rises_with_it else "rises"
    return f"; monotonic: P({model.classes[positive]}) never {never} with it"


def subtypes_heading(model: Model) -> str:
    n_subtypes = model.structure.n_subtypes
    if model.network.for_complete_rows.tilts:
        return f"{n_subtypes} subtypes of each class, which hold patterns of several attributes"
    return f"{n_subtypes} subtypes, which change only the answers for rows with gaps"


def profile_classes(profile: Profile) -> str:
    commonest = sorted(profile.classes.items(), key=lambda item: -item[1])[:SHOWN_SUBTYPE_CLASSES]
    return ", ".join(f"{share:.0%} {label}" for label, share in commonest)


def profile_marks(profile: Profile) -> str:
    marks = [f"{mark.attribute}: {mark.value} ({mark.share:.0%} vs {mark.overall:.0%})" for mark in profile.marks]
    return "; ".join(marks) or "no value stands out"


def _subtypes(model: Model, profiles: list[Profile]) -> list[str]:
    lines = [f"{subtypes_heading(model)}. The values that mark each, with their share of it vs all rows:"]
    for profile in profiles[:SHOWN_SUBTYPES]:
        lines.append(f"  {profile.subtype:>3}  {profile.share:.1%} of the rows; {profile_classes(profile)}")
        lines.append(f"       {profile_marks(profile)}")
    if rest := profiles[SHOWN_SUBTYPES:]:
        share = sum(profile.share for profile in rest)
        lines.append(f"  and {len(rest):,} smaller ones with {share:.0%} of the rows, in tuning_.profiles or --json")
    return lines


def _tuning(tuning: Tuning) -> list[str]:
    powers = sorted(tuning.attribute_weights.values()) or [0.0]
    choices = {
        "arcs for pairs that predict better together": "" if tuning.teacher else f"{len(tuning.interactions):,}",
        "shrinkage of the tables": f"{tuning.shrinkage:.3g}",
        "attribute weights": f"{powers[0]:.2f} to {powers[-1]:.2f}",
        "weights of the fits": _weights(tuning.blend),
        "weights in the subtypes' teacher": _weights(tuning.teacher),
    }
    width = max(map(len, choices))
    lines = [f"  {name:<{width}}  {text}" for name, text in choices.items() if text]
    return [f"Tuning, on {tuning.rows:,} rows (cross-validate for an honest estimate):", *lines]


def _weights(by_name: dict[str, float]) -> str:
    return ", ".join(f"{name} {weight:.2f}" for name, weight in by_name.items())


@dataclass(frozen=True, repr=False, eq=False)
class ShownStructure(Structure):
    """A `Structure` that prints its arcs, and that a notebook shows as a picture."""

    @classmethod
    def of(cls, structure: Structure) -> "ShownStructure":
        return cls(**{field.name: getattr(structure, field.name) for field in fields(structure)})

    def __repr__(self) -> str:
        return "\n".join([*_size(self), "", *_arcs(self)])

    def _repr_svg_(self) -> str | None:
        if not all(map(find_spec, ("matplotlib", "pygraphviz"))) or len(self.dag) > MAX_DRAWN_ATTRIBUTES:
            return None  # the notebook shows the text instead
        return canvas.render(network.draw(self.to_networkx(), canvas.new_figure()), "svg").decode()
