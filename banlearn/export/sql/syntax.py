"""The little that differs between engines. sqlglot quotes every name and text."""

import re
from collections.abc import Iterable
from math import isinf

from banlearn.errors import BanlearnError, listing, require

TESTED = ("duckdb", "postgres", "sqlite")
DECIMALS = 12  # of a score; a few hundred such roundings stay under 1e-9
LEAST_EXPONENT = -600  # PostgreSQL raises an error where a result would underflow

_QUOTED_OR_BREAK = re.compile(r"""("[^"]*"|'[^']*')|\n""")


class Syntax:
    """An untested dialect's query is written for PostgreSQL, and sqlglot translates it."""

    def __init__(self, dialect: str) -> None:
        self.sqlglot = require("sqlglot", "sql")
        self.target = {"postgresql": "postgres"}.get(str(dialect).lower(), str(dialect).lower())
        known = sorted(each.value for each in self.sqlglot.Dialects if each.value)
        if self.target not in known:
            raise BanlearnError(f"`dialect=` must be one of {listing(known, 50)}; got {dialect!r}.")
        self.is_tested = self.target in TESTED
        self.dialect = self.target if self.is_tested else "postgres"
        self.is_sqlite = self.dialect == "sqlite"

    def name(self, name: str) -> str:
        return self.sqlglot.exp.to_identifier(_storable(name), quoted=True).sql(self.dialect)

    def literal(self, value: object) -> str:
        if isinstance(value, str):
            _storable(value)
        return self.sqlglot.exp.convert(value).sql(self.dialect)

    def number(self, number: float) -> str:
        """With an exponent, or DuckDB would take it for a decimal of limited width."""
        if isinf(number):
            sign = "-" * (number < 0)
            return f"{sign}9e999" if self.is_sqlite else double(f"'{sign}Infinity'")
        text = repr(float(number) + 0.0).removesuffix(".0")
        return text if "e" in text else f"{text}e0"

    def score(self, nats: float) -> str:
        return self.number(round(float(nats), DECIMALS))

    def greatest(self, values: list[str]) -> str:
        if len(values) == 1:
            return values[0]
        return f"{'MAX' if self.is_sqlite else 'GREATEST'}({', '.join(values)})"

    def exp(self, exponent: str) -> str:
        return f"EXP({self.greatest([exponent, str(LEAST_EXPONENT)])})"

    def step(self, name: str, query: str, once: bool = False) -> str:
        """A common table expression. With `once`, the engine may not work it out anew for each use."""
        return f"{name} AS {'MATERIALIZED ' * (once and self.is_tested)}(\n{indented(query)}\n)"

    def finished(self, query: str) -> str:
        if self.is_tested:
            return query
        try:
            return self.sqlglot.transpile(
                query, self.dialect, self.target, pretty=True, unsupported_level=self.sqlglot.ErrorLevel.RAISE
            )[0]
        except self.sqlglot.errors.SqlglotError as error:
            raise BanlearnError(f"The dialect {self.target!r} can't hold this model's query: {error}") from error


def double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def indented(text: str) -> str:
    """A line break inside a quoted name or text is part of it, so only our own are indented."""
    return "  " + _QUOTED_OR_BREAK.sub(lambda match: match[1] or "\n  ", text)


def select(columns: Iterable[str], source: str) -> str:
    listed = ",\n".join(columns)
    return f"SELECT\n{indented(listed)}\nFROM {source}"


def case(subject: str, branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    lines += [] if otherwise is None else [f"ELSE {otherwise}"]
    return "\n".join([f"CASE {subject}".strip(), *map(indented, lines), "END"])


def _storable(text: str) -> str:
    if "\0" in text:
        raise BanlearnError(f"SQL can't hold the NUL character in {text!r}. Clean it, and fit again.")
    return text
