"""The query: read the columns, find their levels, look up their scores, sum out the gaps, and normalise."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from banlearn.errors import BanlearnError, listing
from banlearn.export.huge_numbers import check_exact_numbers
from banlearn.export.sql.dialects import Dialect, dialect_named
from banlearn.export.sql.levels import Levels, comparisons, value_of
from banlearn.export.sql.reasons import ENDING, reason_layers, variant_layers
from banlearn.export.sql.results import divisor_layers, points_of, prediction, probability_layers
from banlearn.export.sql.summing import Summing
from banlearn.export.sql.syntax import Layer, chained
from banlearn.export.tabulation import Tabulation
from banlearn.model.model import Model
from banlearn.model.points import PointScale
from banlearn.model.reasons import reason_names, typical_shares

# Within these limits, each engine plans the query and scores a row in under two seconds.
MAX_ATTRIBUTES = 240
MAX_CLASSES = 100  # SQLite allows 127 arguments to a function.
MAX_NUMBERS = 500_000
MAX_COMPARISONS = 12_000
MAX_TERMS = 1_000_000
SCALE_OPTIONS = ("points", "odds", "pdo", "good")


def to_sql(
    model: Model,
    table: str = "data",
    dialect: str = "duckdb",
    keep: Sequence[str] = (),
    *,
    points: bool | Mapping[str, Any] = False,
    reasons: int = 0,
    positive: Any = None,
) -> str:
    """`points` may hold the options of the scale. `reasons` is how many to give about the class `positive`."""
    engine = dialect_named(dialect)
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, () if keep is None else keep)))
    _check_names(model.schema.names, engine)
    check_exact_numbers(model.schema)
    _check_size(model)
    reason_columns = reason_names(model, reasons) if reasons else []
    tabulation = Tabulation.of(model.network, typical_shares(model) if reason_columns else None)
    _check_limit("terms to add up for a row of gaps", _most_terms(tabulation, engine), MAX_TERMS)

    layers = _level_layers(model, keep, tabulation.gap_codes, engine)
    layers += divisor_layers(model, tabulation.gap_codes, engine)
    layers += variant_layers(tabulation, engine) if reason_columns else []
    layers += Summing(tabulation, engine).layers()
    layers += probability_layers(model, engine)
    results = [(name, f"kept_{k}") for k, name in enumerate(keep)]
    results += [("prediction", prediction(model, engine))]
    results += [(name, f"probability_{c}") for c, name in enumerate(model.probability_names)]
    if points is not False and points is not None:
        results += [("points", points_of(_scale(model, points), engine))]
    if reason_columns:
        subject = model.positive if positive is None else model.positive_class(positive)
        layers += reason_layers(model, len(reason_columns), subject, engine)
        results += [(name, f"reason_{k}") for k, name in enumerate(reason_columns)]

    _check_names([name for name, _ in results], engine)
    columns = [f"{expression} AS {engine.name(name)}" for name, expression in results]
    ending = f"{engine.last_join} {ENDING if reason_columns else ''}".strip()
    source = _source(table, [*keep, *model.schema.names], engine)
    return chained(source, engine.arranged(layers), columns, ending, engine.fence)


def _source(table: str, columns: list[str], engine: Dialect) -> str:
    if not isinstance(table, str) or not all(table.split(".")):
        raise BanlearnError(
            f"`table=` must be a table's name, such as 'applicants' or 'risk.applicants'; got {table!r}."
        )
    quoted = ".".join(map(engine.name, table.split(".")))
    return engine.rows_of(quoted, [*map(engine.name, dict.fromkeys(columns))]) + " AS t"


def _level_layers(model: Model, keep: list[str], gap_codes: Sequence[int], engine: Dialect) -> list[Layer]:
    """Columns go by "t.", since SQLite would take a bare name that it can't find for a text."""
    values = {f"kept_{k}": f"t.{engine.name(name)}" for k, name in enumerate(keep)}
    codes = {}
    for i, attribute in enumerate(model.schema.attributes):
        values[f"value_{i}"] = value_of(attribute, f"t.{engine.name(attribute.name)}", engine)
        codes[f"code_{i}"] = Levels(attribute, f"value_{i}", gap_codes[i], engine).code()
    return [
        Layer("ban_values", values, "Read the columns."),
        Layer("ban_levels", codes, "Number each value's level. The last code is for a gap or an unseen value."),
    ]


def _scale(model: Model, points: Any) -> PointScale:
    options = {} if points is True else points
    if not isinstance(options, Mapping) or not set(options) <= set(SCALE_OPTIONS):
        raise BanlearnError(f"`points=` must be True, or a dict with any of {listing(SCALE_OPTIONS)}; got {points!r}.")
    return PointScale.of(model, **options)


def _check_size(model: Model) -> None:
    attributes = model.schema.attributes
    _check_limit("attributes", len(attributes), MAX_ATTRIBUTES)
    _check_limit("classes", len(model.classes), MAX_CLASSES)
    _check_limit("numbers", sum(factor.logs.size for factor in model.network.factors if factor.variables), MAX_NUMBERS)
    _check_limit("cut points and special codes", sum(map(comparisons, attributes)), MAX_COMPARISONS)


def _most_terms(tabulation: Tabulation, engine: Dialect) -> int:
    """An engine that copies a message to read one of its entries pays for a long one as for several terms."""
    total = 0.0
    for step in tabulation.long.sums:
        read = sum(tabulation.most_entries(each.separator) for each in step.inputs)
        total += tabulation.most_entries([*step.separator, step.variable]) * max(1, read / engine.entries_per_term)
    return round(total)


def _check_limit(what: str, size: int, most: int) -> None:
    if size > most:
        raise BanlearnError(f"The model has {size:,} {what}, and a query holds {most:,}. Export it to .onnx.")


def _check_names(names: list[str], engine: Dialect) -> None:
    keys = names if engine.names_keep_case else [name.lower() for name in names]
    times = Counter(keys)
    for name, key in zip(names, keys, strict=True):
        if times[key] > 1:
            raise BanlearnError(f"In {engine.key}, two of the query's columns would be named {name!r}. Rename one.")
        if not 0 < len(name.encode()) <= engine.longest_name:
            raise BanlearnError(f"{engine.key} can't name a column {name!r}, which is {len(name.encode())} bytes long.")
