"""A model in words, and as plain data."""

import re
from typing import Any

from banlearn.data.cells import plain
from banlearn.model.fitted import Model


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def summary(model: Model) -> str:
    schema, structure = model.schema, model.structure
    labels = [str(label) for label in schema.target.classes]
    shown = ", ".join(labels[:20]) + (f" and {len(labels) - 20:,} more" if len(labels) > 20 else "")
    lines = [
        f"{'Tuned BAN' if model.tuning else 'BAN'} for {schema.target.name}: "
        f"{structure.n_rows:,.0f} rows, {len(schema.attributes):,} attributes",
        f"Classes: {shown}",
        repr(structure),
        "",
        "Columns, with their information about the class in nats, and how each was read:",
    ]
    width = max(map(len, schema.columns))
    ranked = sorted(zip(schema.attributes, structure.class_information, strict=True), key=lambda item: -item[1])
    lines += [f"  {attribute.name:<{width}}  {nats:.3f}  {attribute.describe()}" for attribute, nats in ranked]
    lines += [f"  {name:<{width}}      -  left out as an identifier" for name in schema.identifiers]
    if model.tuning:
        lines += ["", *_tuning_lines(model.tuning)]
    return printable("\n".join(lines))


def _tuning_lines(tuning: dict[str, Any]) -> list[str]:
    return [str(tuning)]


def summary_data(model: Model) -> dict[str, Any]:
    schema, structure = model.schema, model.structure
    return {
        "target": schema.target.name,
        "classes": [plain(label) for label in schema.target.classes],
        "rows": plain(structure.n_rows),
        "criterion": structure.criterion,
        "cost": structure.cost,
        "mdl": structure.mdl,
        "naive_bayes_mdl": structure.naive_bayes_mdl,
        "log_likelihood": structure.log_likelihood,
        "n_parameters": structure.n_parameters,
        "arcs": [
            {"parent": parent, "child": child, "gain": structure.gains[i], "information": structure.arc_information[i]}
            for (parent, child), i in zip(structure.arcs, structure.children, strict=True)
        ],
        "attributes": [
            {"name": attribute.name, "read_as": attribute.describe(), "states": attribute.states, "information": nats}
            for attribute, nats in zip(schema.attributes, structure.class_information, strict=True)
        ],
        "left_out": schema.identifiers,
        "tuning": model.tuning,
    }
