"""The report: one HTML page that works offline. Jinja escapes all the users' text."""

from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from banlearn.errors import BanlearnError
from banlearn.limits import MAX_PAGE_ATTRIBUTES, MAX_PAGE_NUMBERS
from banlearn.model.model import Model
from banlearn.model.network import TINY
from banlearn.model.subtypes import Subtypes
from banlearn.report import summary
from banlearn.report.effects import EffectTables
from banlearn.report.figures import figure_tables
from banlearn.version import __version__

DIGITS = 10  # of the calculator's numbers


def page(
    model: Model,
    evaluation: dict[str, Any] | None,
    positive: Any = None,
    *,
    title: str | None = None,
    drift: pd.DataFrame | None = None,
) -> str:
    _check_size(model)
    tables = EffectTables(model, positive)
    importances = tables.importances()[model.schema.names].to_numpy()
    ranked = np.argsort(-importances, kind="stable").tolist()
    attributes = [_attribute(tables, i, importances) for i in range(len(importances))]
    templates = Environment(
        loader=PackageLoader("banlearn.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        model=model,
        target=model.schema.target.name,
        prior=pd.Series(model.class_prior, model.classes),
        forest=model.forest_network.forest,
        attributes=attributes,
        ranked=[attributes[i] for i in ranked],
        meaning=tables.meaning,
        is_binary=tables.is_binary,
        reach=max((abs(level["effect"]) for each in attributes for level in each["levels"]), default=0) or 1,
        evaluation=evaluation,
        figures=evaluation and figure_tables(evaluation),
        summary=summary,
        calculator=_calculator(model),
        version=__version__,
    )


def _check_size(model: Model) -> None:
    n_attributes = len(model.schema.attributes)
    n_numbers = sum(table.size for table in model.forest_network.tables)
    if n_attributes > MAX_PAGE_ATTRIBUTES or n_numbers > MAX_PAGE_NUMBERS:
        raise BanlearnError(
            f"The model has {n_attributes:,} attributes with {n_numbers:,} table entries, and a report holds "
            f"{MAX_PAGE_ATTRIBUTES:,} with {MAX_PAGE_NUMBERS:,}. Fit on fewer columns, or lower `max_levels=`."
        )


def _attribute(tables: EffectTables, i: int, importances: np.ndarray) -> dict[str, Any]:
    """With more than two classes and no positive one, each level shows the class that it favours most."""
    model = tables.model
    attribute = model.schema.attributes[i]
    table = tables.effect(attribute.name)
    levels = []
    for x, (level, line) in enumerate(table.iterrows()):
        favoured = tables.effects.main[i][:, x].argmax() if tables.positive is None else tables.positive
        label = model.classes[favoured]
        effect = line["effect" if tables.is_binary else f"effect({label})"]
        rows, rate = (None if np.isnan(each) else each for each in (line["rows"], line[f"rate({label})"]))
        levels.append({"name": level, "class": label, "rows": rows, "rate": rate, "effect": effect})
    shares = tables.effects.shares[i]
    interactions = table.filter(regex=r"^interaction\(")
    return {
        "position": i,
        "name": attribute.name,
        "read_as": attribute.describe(),
        "importance": importances[i],
        "relative_importance": importances[i] / importances.max(),
        "direction": _direction(tables, attribute.name),
        "levels": levels,
        "one_class": tables.positive is not None,
        "interactions": {
            column.removeprefix("interaction(")[:-1]: np.sqrt(shares @ sizes**2)
            for column, sizes in interactions.items()
        },
    }


def _direction(tables: EffectTables, name: str) -> int:
    """1 if the positive class's probability was made to rise with that column, -1 if to fall, and otherwise 0."""
    directions = {} if tables.model.tuning is None else tables.model.tuning.monotonic
    return directions.get(name, 0) * (1 if tables.positive else -1)


def _calculator(model: Model) -> dict[str, Any]:
    """What calculator.js needs."""
    network = model.forest_network
    subtypes = model.forest_subtypes or Subtypes.none(model.schema.n_levels)
    return {
        "classes": [str(label) for label in model.classes],
        "names": model.schema.names,
        "parents": network.forest.parents,
        "downward": network.forest.downward,
        "logPrior": _shortened(network.log_prior),
        "tables": [_shortened(np.maximum(table, TINY)) for table in network.tables],
        "bias": _shortened(subtypes.bias),
        "tilts": [_shortened(tilt) for tilt in subtypes.tilts],
    }


def _shortened(numbers: np.ndarray) -> list[Any]:
    return np.char.mod(f"%.{DIGITS}g", numbers).astype(float).tolist()
