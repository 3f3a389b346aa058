"""The query: read the columns, find their levels, add up the scorecard, sum out the rest, and normalise."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from banlearn.data.cells import plain
from banlearn.errors import BanlearnError, warn
from banlearn.export.matching import Matching, matchings
from banlearn.export.sql.levels import level_names, level_of, value_of
from banlearn.export.sql.summing import Summing
from banlearn.export.sql.syntax import TESTED, Syntax, case, double, select
from banlearn.limits import MAX_SQL_ATTRIBUTES, MAX_SQL_CLASSES, MAX_SQL_NUMBERS
from banlearn.model.model import Model
from banlearn.model.network import log

POSTGRES_NAME_BYTES = 63  # it cuts a longer name short


def to_sql(model: Model, table: str = "data", dialect: str = "duckdb", keep: Sequence[str] = ()) -> str:
    syntax = Syntax(dialect)
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, () if keep is None else keep)))
    outputs = ["prediction", *model.probability_names]
    _check_size(model)
    _check_names([*keep, *outputs], syntax)
    _check_names([*model.schema.names, "ban_row", *_kept(keep)], syntax)
    if not syntax.is_tested:
        warn(f"The dialect {dialect!r} is untested, unlike {', '.join(TESTED)}. Check its results on some rows.")
    matched = matchings(model)
    summing = Summing(model, syntax).steps()
    parts = {
        "Read the columns.": [syntax.step("ban_values", _values(matched, table, keep, syntax))],
        "Find the level of each value. NULL is a gap, or a value that the model never saw.": [
            syntax.step("ban_levels", _levels(matched, keep, syntax), once=True)
        ],
        "The scorecard: the log-odds of each class against the first.": [
            syntax.step("ban_scorecard", _scorecard(model, keep, syntax), once=True)
        ],
        "Sum out the gaps, and any subtypes.": summing,
        "From scores to probabilities.": _normalising(model, keep, bool(summing), syntax),
    }
    steps = [f"-- {comment}\n" + ",\n".join(each) for comment, each in parts.items() if each]
    return syntax.finished("WITH\n" + ",\n".join(steps) + "\n" + _results(model, keep, outputs, syntax))


def _check_size(model: Model) -> None:
    tilts = [] if model.forest_subtypes is None else model.forest_subtypes.tilts
    sizes = {
        "attributes": (len(model.schema.attributes), MAX_SQL_ATTRIBUTES),
        "classes": (len(model.classes), MAX_SQL_CLASSES),
        "numbers": (sum(each.size for each in [*model.forest_network.tables, *tilts]), MAX_SQL_NUMBERS),
    }
    for what, (size, most) in sizes.items():
        if size > most:
            raise BanlearnError(f"The model has {size:,} {what}, and a query holds {most:,}. Export it to .onnx.")


def _check_names(names: list[str], syntax: Syntax) -> None:
    is_postgres = syntax.target == "postgres"
    times = Counter(name if is_postgres else name.lower() for name in names)
    for name in names:
        if times[name if is_postgres else name.lower()] > 1:
            raise BanlearnError(f"In {syntax.target}, two of the query's columns would be named {name!r}. Rename one.")
        if not name or (is_postgres and len(name.encode()) > POSTGRES_NAME_BYTES):
            raise BanlearnError(
                f"{syntax.target} can't name a column {name!r}, which is {len(name.encode())} bytes long."
            )


def _kept(keep: list[str]) -> list[str]:
    return [f"ban_kept_{k}" for k in range(len(keep))]


def _values(matched: list[Matching], table: str, keep: list[str], syntax: Syntax) -> str:
    """Columns go by "t.", since SQLite would take a bare name that it can't find for a text."""
    if not isinstance(table, str) or not all(table.split(".")):
        raise BanlearnError(
            f"`table=` must be a table's name, such as 'applicants' or 'risk.applicants'; got {table!r}."
        )
    columns = [f"t.{syntax.name(name)} AS {alias}" for name, alias in zip(keep, _kept(keep), strict=True)]
    for matching in matched:
        name = syntax.name(matching.attribute.name)
        columns.append(f"{value_of(matching, f't.{name}', syntax)} AS {name}")
    return select(columns or ["1 AS ban_row"], ".".join(map(syntax.name, table.split("."))) + " AS t")


def _levels(matched: list[Matching], keep: list[str], syntax: Syntax) -> str:
    names = [syntax.name(each.attribute.name) for each in matched]
    columns = [f"{level_of(each, name, syntax)} AS {name}" for each, name in zip(matched, names, strict=True)]
    # An engine that numbers the rows twice must give each number the same values both times.
    order = "" if syntax.is_tested or not names else f"ORDER BY {', '.join(names)}"
    return select([f"ROW_NUMBER() OVER ({order}) AS ban_row", *_kept(keep), *columns], "ban_values")


def _scorecard(model: Model, keep: list[str], syntax: Syntax) -> str:
    network = model.forest_network
    names = [syntax.name(name) for name in model.schema.names]
    levels = [level_names(attribute, syntax) for attribute in model.schema.attributes]

    def by_level(i: int, results: list[str]) -> str:
        return case(names[i], zip(levels[i], results, strict=True), "0")

    def term(i: int, log_odds: np.ndarray) -> str:
        by_own = [by_level(i, [*map(syntax.score, line)]) for line in log_odds]
        parent = network.forest.parents[i]
        return by_own[0] if parent is None else by_level(parent, by_own)

    columns = []
    for c in range(len(model.classes)):
        terms = [double(syntax.score(network.log_prior[c] - network.log_prior[0]))]
        if c:
            terms += [term(i, log(table[c]) - log(table[0])) for i, table in enumerate(network.tables)]
        columns.append("\n+ ".join(terms) + f" AS score_{c}")
    return select(["ban_row", *_kept(keep), *columns], "ban_levels")


def _normalising(model: Model, keep: list[str], summed: bool, syntax: Syntax) -> list[str]:
    classes = range(len(model.classes))
    steps = []
    source = "ban_scorecard"
    if summed:
        totals = [f"score_{c} + COALESCE(added_{c}, 0) AS score_{c}" for c in classes]
        joined = "ban_scorecard AS s LEFT JOIN ban_summed AS g ON g.ban_row = s.ban_row"
        steps.append(syntax.step("ban_scores", select(["s.ban_row", *_kept(keep), *totals], joined), once=True))
        source = "ban_scores"
    peak = syntax.greatest([f"score_{c}" for c in classes])
    chances = [f"{syntax.exp(f'score_{c} - {peak}')} AS chance_{c}" for c in classes]
    return [*steps, syntax.step("ban_chances", select(["ban_row", *_kept(keep), *chances], source), once=True)]


def _results(model: Model, keep: list[str], outputs: list[str], syntax: Syntax) -> str:
    chances = [f"chance_{c}" for c in range(len(model.classes))]
    merits = chances
    if model.costs is not None:
        merits = [
            " + ".join(f"{chance} * {syntax.number(-cost)}" for chance, cost in zip(chances, costs, strict=True))
            for costs in model.costs.T
        ]
    labels = [syntax.literal(plain(label)) for label in model.classes]
    prediction = case(syntax.greatest(merits), zip(merits, labels, strict=True))
    results = [*_kept(keep), prediction, *(f"{chance} / ({' + '.join(chances)})" for chance in chances)]
    columns = [f"{result} AS {syntax.name(name)}" for result, name in zip(results, [*keep, *outputs], strict=True)]
    return select(columns, "ban_chances\nORDER BY ban_row")
