"""From the raw columns to their levels. A level goes by its name, and NULL is to be summed out."""

from collections import defaultdict

from banlearn.data.attributes import Attribute
from banlearn.data.codes import GAP
from banlearn.errors import BanlearnError
from banlearn.export.matching import Matching
from banlearn.export.sql.syntax import Syntax, case, double
from banlearn.reading.parsing import NOT_A_NUMBER


def level_names(attribute: Attribute, syntax: Syntax) -> list[str]:
    return [syntax.literal(str(level)) for level in attribute.levels]


def value_of(matching: Matching, column: str, syntax: Syntax) -> str:
    """The column as text, or as a number on the scale of the cuts."""
    attribute = matching.attribute
    if attribute.kind == "text":
        return f"CAST({column} AS TEXT)"
    if syntax.is_sqlite:
        return _in_sqlite(attribute, column, sorted({*matching.gap_texts, *NOT_A_NUMBER}), syntax)
    if attribute.kind == "number":
        return f"NULLIF({double(column)}, {double(syntax.literal('NaN'))})"
    if attribute.kind == "time":
        hours, minutes, seconds = (double(f"EXTRACT({part} FROM {column})") for part in ("HOUR", "MINUTE", "SECOND"))
        return f"{hours} + {minutes} / 60 + FLOOR({seconds}) / 3600"
    return double(f"EXTRACT(EPOCH FROM {column})")


def _in_sqlite(attribute: Attribute, column: str, gap_texts: list[str], syntax: Syntax) -> str:
    """SQLite would take a text that it can't read for 0 or NULL. A bad JSON path makes it stop, and say why."""
    if attribute.kind == "number":
        value = f"CAST({column} AS REAL)"
        is_readable = f"{value} = {column} OR TYPEOF({column}) = 'integer'"
    elif attribute.kind == "date":
        value = f"STRFTIME('%s', {column}) + (STRFTIME('%f', {column}) - STRFTIME('%S', {column}))"
        is_readable = f"{column} GLOB '????-??-??*' AND STRFTIME('%s', {column}) IS NOT NULL"
    else:
        raise BanlearnError(
            f"SQLite has no type for the {attribute.kind}s in {attribute.name!r}. Make them numbers, and fit again."
        )
    is_gap = f"{column} IS NULL OR TRIM({column}) IN ({', '.join(map(syntax.literal, gap_texts))})"
    complaint = syntax.literal(f"banlearn needs plain {attribute.kind}s in {attribute.name}, and found ")
    return case("", [(is_gap, "NULL"), (is_readable, value)], f"JSON_EXTRACT('{{}}', {complaint} || {column})")


def level_of(matching: Matching, column: str, syntax: Syntax) -> str:
    """`column` holds what `value_of` gives."""
    attribute = matching.attribute
    names = dict(enumerate(level_names(attribute, syntax))) | {GAP: "NULL"}
    members = defaultdict(list)
    for value, level in matching.exact.items():
        members[level].append(syntax.literal(value) if isinstance(value, str) else syntax.number(value))
    branches = [(f"{column} IS NULL", names[attribute.gap_code])]
    branches += [(f"{column} IN ({', '.join(values)})", names[level]) for level, values in members.items()]
    if matching.cuts is None:
        return f"CAST({case('', branches, names[attribute.unseen_code])} AS TEXT)"
    branches += [(f"{column} <= {syntax.number(cut)}", names[level]) for level, cut in enumerate(matching.cuts)]
    return case("", branches, names[len(matching.cuts)])
