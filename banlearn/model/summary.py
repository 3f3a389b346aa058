"""A model in words, and as plain data."""

from dataclasses import asdict
from typing import Any

from banlearn.data.cells import plain
from banlearn.errors import printable
from banlearn.model.fitted import Model, Tuning


def summary(model: Model) -> str:
    schema, structure = model.schema, model.structure
    labels = [str(label) for label in schema.target.classes]
    shown = ", ".join(labels[:20]) + (f" and {len(labels) - 20:,} more" if len(labels) > 20 else "")
    lines = [
        f"{'Tuned BAN' if model.tuning else 'BAN'} for {schema.target.name}: "
        f"{structure.n_rows:,.0f} rows, {len(schema.attributes):,} attribute{'s' * (len(schema.attributes) != 1)}",
        f"Classes: {shown}" + " (predictions minimise the expected cost)" * (model.costs is not None),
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


def _tuning_lines(tuning: Tuning) -> list[str]:
    weights = sorted(tuning.attribute_weights.values()) or [0.0]
    return [
        f"Tuning, on {tuning.rows:,} distinct rows (cross-validate for an honest estimate):",
        f"  arcs for pairs that predict better together  {len(tuning.interactions):,}",
        f"  penalty on the other arcs                    {tuning.penalty:g}",
        f"  shrinkage of the tables                      {tuning.shrinkage:.3g}",
        f"  attribute weights                            {weights[0]:.2f} to {weights[-1]:.2f}",
        f"  blend of three fits                          {', '.join(f'{k} {v:.2f}' for k, v in tuning.blend.items())}",
    ]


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
            {"name": attribute.name, "read_as": attribute.describe(), "states": attribute.levels, "information": nats}
            for attribute, nats in zip(schema.attributes, structure.class_information, strict=True)
        ],
        "left_out": schema.identifiers,
        "tuning": model.tuning and asdict(model.tuning),
    }
