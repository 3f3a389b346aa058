"""The report: one HTML page that works offline. Jinja escapes all the users' text."""

from dataclasses import replace
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from banlearn.data.target import BINARY
from banlearn.errors import BanlearnError
from banlearn.limits import MAX_PAGE_ATTRIBUTES, MAX_PAGE_NUMBERS
from banlearn.model.model import Model
from banlearn.report import summary
from banlearn.report.effects import EffectTables
from banlearn.report.percentages import percent
from banlearn.report.sections.calculator import calculator_data
from banlearn.report.sections.columns import columns_of
from banlearn.report.sections.network import NetworkSection
from banlearn.report.sections.performance import Performance
from banlearn.report.sections.scorecard import scorecard_section
from banlearn.report.sections.shifts import shifts_of
from banlearn.version import __version__

MOST_CLASSES_IN_TITLE = 4


def page(
    model: Model,
    evaluation: dict[str, Any] | None,
    positive: Any = None,
    *,
    title: str | None = None,
    drift: pd.DataFrame | None = None,
) -> str:
    """`evaluation` and `drift` are those of a holdout, if there is one."""
    _check_size(model)
    tables = EffectTables(model, positive)
    columns = columns_of(tables)
    ranked = sorted(columns, key=lambda column: -column.importance)
    template = _environment().get_template("page.html")
    return template.render(
        title=title or _usual_title(model),
        model=model,
        target=model.schema.target.name,
        prior=pd.Series(model.class_prior, model.classes),
        positive=None if tables.positive is None else model.classes[tables.positive],
        is_binary=tables.is_binary,
        is_weighted=model.parameters.get("class_weight") is not None,
        calibration=summary.calibration_lines(model),
        ranked=[column for column in ranked if column.is_used],
        unused=[column for column in ranked if not column.is_used],
        calculator=calculator_data(model),
        performance=evaluation and Performance(model, evaluation),
        network=NetworkSection.of(model, columns),
        scorecard=scorecard_section(model, positive, ranked),
        shifts=shifts_of(model, drift, evaluation["rows"]) if evaluation and drift is not None else [],
        version=__version__,
    )


def with_class_to_flag(model: Model, positive: Any = None) -> Model:
    """Unless the user or the model names one, a page is about the rarer of two classes, the one to look for."""
    if positive is not None or model.positive is not None or len(model.classes) != BINARY:
        return replace(model, positive=model.positive_class(positive))
    first, second = model.class_prior if model.counts is None else model.counts.classes
    return replace(model, positive=int(second <= first))


def _environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("banlearn.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": percent, "counted": summary.counted, "shown": _shown}
    return templates


def _shown(number: float | None, form: str = ",.0f") -> str:
    return "–" if number is None or pd.isna(number) else format(number, form)


def _usual_title(model: Model) -> str:
    """The target is often called just "class" or "y", so the title names its values too."""
    labels = list(map(str, model.classes))
    if len(labels) > MOST_CLASSES_IN_TITLE:
        labels = [labels[model.class_prior.argmax()], f"one of {len(labels) - 1:,} others"]
    choices = " or ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
    return f"Predicting {model.schema.target.name}: {choices}"


def _check_size(model: Model) -> None:
    n_attributes = len(model.schema.attributes)
    n_numbers = sum(factor.logs.size for factor in model.network.factors)
    if n_attributes > MAX_PAGE_ATTRIBUTES or n_numbers > MAX_PAGE_NUMBERS:
        raise BanlearnError(
            f"The model has {n_attributes:,} attributes with {n_numbers:,} table entries, and a report holds "
            f"{MAX_PAGE_ATTRIBUTES:,} with {MAX_PAGE_NUMBERS:,}. Lower `max_attributes=` or `max_levels=`."
        )
