"""What differs between engines: how each reads a typed column, and how it holds an array and loops over one.

A dialect is offered only if the tests run it on a real engine. sqlglot quotes every name and text.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from math import inf, isinf

import numpy as np

from banlearn.data.cells import Kind
from banlearn.data.matching import ISO_CLOCK, ISO_DAY, ISO_ZONE, MOMENT, NUMERAL, PADDING
from banlearn.errors import BanlearnError, listing, require
from banlearn.export.sql.syntax import Layer, as_lateral_joins, as_text, case, double, either

DECIMALS = 12  # A few hundred roundings of a score to this many decimals stay under 1e-9.
LEAST_EXPONENT = -600  # PostgreSQL raises an error where a result would underflow.
TENTHS = 7  # Ten million rows look like one to PostgreSQL's planner.

Term = Callable[[str], str]  # From the expression for a position, counted from 0, to the expression for an entry.


class Dialect(ABC):
    """The defaults are what DuckDB and PostgreSQL share."""

    key: str
    fence = ""
    binary_collation = '"C"'
    longest_name = inf  # in bytes
    names_keep_case = False
    greatest_function = "GREATEST"
    position_function = "STRPOS"
    character_function = "CHR"
    whole_division = "/"
    most_layers_of_sums = inf
    entries_per_term = inf  # How many entries of an array it copies in the time that it takes to add up a term.
    last_join = ""

    def __init__(self) -> None:
        self._expressions = require("sqlglot", "sql").exp

    def arranged(self, layers: list[Layer]) -> list[Layer]:
        """The layers as the engine plans them best."""
        return layers

    def rows_of(self, table: str, columns: Sequence[str]) -> str:
        """What to select from, to have at least those columns of the table."""
        return table

    # Names and constants

    def name(self, name: str) -> str:
        return self._expressions.to_identifier(_storable(name), quoted=True).sql(self.key)

    def literal(self, value: object) -> str:
        if isinstance(value, str):
            _storable(value)
        return self._expressions.convert(value).sql(self.key)

    def characters(self, text: str) -> str:
        """A text whose unprintable characters go by their numbers, since an editor might change them."""
        unprintable = [f"{self.character_function}({ord(each)})" for each in text if not each.isprintable()]
        return " || ".join([self.literal("".join(filter(str.isprintable, text))), *unprintable])

    def number(self, number: float) -> str:
        """With an exponent, or DuckDB would take it for a decimal of limited width."""
        if isinf(number):
            return double(f"'{'-' * (number < 0)}Infinity'")
        text = repr(float(number) + 0.0).removesuffix(".0")
        return text if "e" in text else f"{text}e0"

    # Arithmetic

    def greatest(self, values: Sequence[str]) -> str:
        return values[0] if len(values) == 1 else f"{self.greatest_function}({', '.join(values)})"

    def exp(self, exponent: str) -> str:
        return f"EXP({exponent})"

    def two_decimals(self, number: str) -> str:
        return f"PRINTF('%.2f', {number})"

    def is_among(self, value: str, constants: Collection[str]) -> str:
        return f"{value} IN ({', '.join(constants)})"

    # Reading columns

    def text(self, column: str) -> str:
        """Any column as text that compares character by character."""
        return f"{as_text(column)} COLLATE {self.binary_collation}"

    def trimmed(self, text: str) -> str:
        return f"TRIM({text}, {self.characters(PADDING)})"

    def translated(self, text: str, old: str, new: str) -> str:
        """With each character of `old` replaced by its counterpart in `new`."""
        return f"TRANSLATE({text}, {old}, {new})"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ '^({pattern})$'"

    def is_numeral(self, text: str) -> str:
        return self.matches(text, NUMERAL)

    def microseconds(self, text: str) -> str:
        """Since 1970, for an ISO date or time. NULL for any other text."""
        zoned = f"EXTRACT(EPOCH FROM CAST({text} AS TIMESTAMPTZ))"
        unzoned = f"EXTRACT(EPOCH FROM CAST({text} AS TIMESTAMP))"
        seconds = case(
            "", [(self.matches(text, ISO_DAY + ISO_CLOCK + ISO_ZONE), zoned), (self.matches(text, MOMENT), unzoned)]
        )
        return f"CAST(ROUND({seconds} * 1000000) AS BIGINT)"

    def value(self, column: str, name: str, kind: Kind, gap_texts: Collection[str]) -> str:
        """A column that is not text, as a number on the scale of the cuts. NULL is a gap."""
        if kind == "number":
            text = self.trimmed(self.text(column))
            written = self.let(text, "written", lambda written: self._written_number(written, name, gap_texts))
            return self._without_nan(case("", self._typed_numbers(column), written))
        if kind == "time":
            hours, minutes, micros = (f"EXTRACT({part} FROM {column})" for part in ("HOUR", "MINUTE", "MICROSECONDS"))
            seconds = f"FLOOR({double(micros)} / 1000000) + {double(f'{micros} % 1000000')} / 1000000"
            return f"{double(hours)} + {double(minutes)} / 60 + ({seconds}) / 3600"
        return double(f"EXTRACT(EPOCH FROM {column})")

    @abstractmethod
    def _typed_numbers(self, column: str) -> list[tuple[str, str]]:
        """Tests of the column's type, each with its cast. A column of any other type is read through its text."""

    def _written_number(self, text: str, name: str, gap_texts: Collection[str]) -> str:
        is_gap = self.is_among(text, [*map(self.literal, sorted(gap_texts))])
        branches = [(is_gap, "NULL"), (f"LOWER({text}) = 'true'", 1), (f"LOWER({text}) = 'false'", 0)]
        return case("", branches, self._parsed(text, name))

    def _parsed(self, text: str, name: str) -> str:
        return double(text)

    def _without_nan(self, number: str) -> str:
        return f"NULLIF({number}, {double(self.literal('NaN'))})"

    # Arrays and loops

    @abstractmethod
    def constants(self, numbers: np.ndarray) -> str:
        """An array of those numbers."""

    @abstractmethod
    def text_at(self, texts: Sequence[str], position: str) -> str:
        """One of those constant texts."""

    def entry(self, array: str, position: str) -> str:
        return f"{array}[{position} + 1]"

    @abstractmethod
    def array(self, length: int | str, counter: str, term: Term) -> str:
        """An array of a term for each position. The `counter` is a name that no loop around this one has."""

    @abstractmethod
    def log_sum(self, length: int, counter: str, term: Term) -> str:
        """ln Σ exp(term), over that many positions."""

    def let(self, value: str, name: str, expression: Term) -> str:
        """An expression that uses a value several times, and works it out once."""
        return f"(SELECT {expression(name)} FROM (SELECT {value} AS {name} {self.fence}) AS bound)"


class DuckDB(Dialect):
    """Its loops are list comprehensions, which old and new versions write alike, unlike lambdas."""

    key = "duckdb"
    whole_division = "//"
    most_layers_of_sums = 6  # Its time to plan a query grows with the square of the layers.

    def is_among(self, value: str, constants: Collection[str]) -> str:
        """It would make a join of a long IN."""
        return f"LIST_CONTAINS([{', '.join(constants)}], {value})"

    def value(self, column: str, name: str, kind: Kind, gap_texts: Collection[str]) -> str:
        """Its EPOCH of a time with a zone is not always the nearest double."""
        return f"EPOCH_US({column}) / 1e6" if kind == "date" else super().value(column, name, kind, gap_texts)

    def _typed_numbers(self, column: str) -> list[tuple[str, str]]:
        """It doesn't cast a wide DECIMAL to the nearest double, so those go through their text."""
        return [(self.matches(f"TYPEOF({column})", "DOUBLE|FLOAT|BOOLEAN|[A-Z]*INT(EGER)?"), double(column))]

    def _without_nan(self, number: str) -> str:
        return self.let(number, "number", lambda number: either(f"NOT ISNAN({number})", number))

    def constants(self, numbers: np.ndarray) -> str:
        return f"CAST('[{_listed(numbers)}]' AS DOUBLE[])"

    def text_at(self, texts: Sequence[str], position: str) -> str:
        separator = unused_characters(texts)[0]
        return self.entry(f"STRING_SPLIT({self.literal(separator.join(texts))}, {self.literal(separator)})", position)

    def array(self, length: int | str, counter: str, term: Term) -> str:
        return f"[{term(counter)} FOR {counter} IN RANGE({length})]"

    def log_sum(self, length: int, counter: str, term: Term) -> str:
        def of(terms: str) -> str:
            total = f"LIST_SUM([EXP(term - peak) FOR term IN {terms}])"
            return self.let(f"LIST_MAX({terms})", "peak", lambda peak: f"{peak} + LN({total})")

        return self.let(self.array(length, counter, term), "terms", of)

    def let(self, value: str, name: str, expression: Term) -> str:
        return f"[{expression(name)} FOR {name} IN [{value}]][1]"


class SubqueryLoops(Dialect):
    """An engine whose loops are subqueries on a table of positions."""

    @abstractmethod
    def _positions(self, length: int | str, counter: str) -> tuple[str, str]:
        """A table with that many rows, and the expression for a row's position."""

    def log_sum(self, length: int, counter: str, term: Term) -> str:
        """The terms are worked out twice, which is quicker than a window over them."""
        table, position = self._positions(length, counter)
        peak = f"(SELECT MAX({term(position)}) AS peak FROM {table}) AS highest"
        return f"(SELECT MAX(peak) + LN(SUM({self.exp(f'{term(position)} - peak')}))\nFROM {peak} CROSS JOIN {table})"


class Postgres(SubqueryLoops):
    """It compiles a query of high estimated cost, which takes minutes for this one. No SELECT can switch that off.

    So `rows_of` makes the estimate small. The `last_join`, with one row that the planner takes for a thousand, then
    keeps it from choosing a plan for a single row when the user joins the results to another table.
    """

    key = "postgres"
    last_join = "CROSS JOIN GENERATE_SERIES(1, (SELECT 1)) AS one_row"
    fence = "OFFSET 0"
    longest_name = 63
    names_keep_case = True

    def arranged(self, layers: list[Layer]) -> list[Layer]:
        """Its planner copies all the layers under each one, which takes gigabytes for a long chain."""
        return as_lateral_joins(layers, self.fence)

    def rows_of(self, table: str, columns: Sequence[str]) -> str:
        """LIMIT NULL keeps all rows, but the planner takes a limit that it can't foresee to keep a tenth."""
        table = f"(SELECT {', '.join(f't.{name}' for name in columns)} FROM {table} AS t)"
        for _ in range(TENTHS):
            table = f"(SELECT * FROM {table} AS t\nLIMIT (SELECT CAST(NULL AS BIGINT)))"
        return table

    def text(self, column: str) -> str:
        """A cast would drop the padding of a CHAR(n), which a driver gives to Python."""
        is_padded = f"PG_TYPEOF({column}) = CAST('bpchar' AS REGTYPE) AND {column} IS NOT NULL"
        return f"{either(is_padded, f'CONCAT({column})', as_text(column))} COLLATE {self.binary_collation}"

    def exp(self, exponent: str) -> str:
        return f"EXP(GREATEST({exponent}, {LEAST_EXPONENT}))"

    def two_decimals(self, number: str) -> str:
        return f"TO_CHAR({number}, 'FM999999990.00')"

    def _typed_numbers(self, column: str) -> list[tuple[str, str]]:
        """A cast has to be valid for every type that the column might have, and only a cast through text is."""
        return [
            (f"PG_TYPEOF({column}) IN ('float8', 'int2', 'int4', 'int8', 'numeric')", double(as_text(column))),
            (f"PG_TYPEOF({column}) = CAST('real' AS REGTYPE)", double(f"CAST({as_text(column)} AS REAL)")),
        ]

    def constants(self, numbers: np.ndarray) -> str:
        return f"CAST('{{{_listed(numbers)}}}' AS DOUBLE PRECISION[])"

    def text_at(self, texts: Sequence[str], position: str) -> str:
        return f"(CAST({self.literal(json.dumps(texts))} AS JSONB) ->> CAST({position} AS INTEGER))"

    def array(self, length: int | str, counter: str, term: Term) -> str:
        table, position = self._positions(length, counter)
        return f"ARRAY(SELECT {term(position)}\nFROM {table})"

    def _positions(self, length: int | str, counter: str) -> tuple[str, str]:
        """The planner would take GENERATE_SERIES for a thousand rows, and then compile the query, which is slow."""
        return f"UNNEST(ARRAY_FILL(0, ARRAY[{length}])) WITH ORDINALITY AS {counter}", f"({counter}.ordinality - 1)"


class SQLite(SubqueryLoops):
    """It has no arrays. Here one is a blob of whole numbers of equal width, in units of the last decimal."""

    key = "sqlite"
    fence = "LIMIT -1 OFFSET 0"
    binary_collation = "BINARY"
    greatest_function = "MAX"
    position_function = "INSTR"
    character_function = "CHAR"
    width = 19  # A sign and 18 digits hold any score above −1,000,000.
    short_loop = 8
    entries_per_term = 3_000

    def number(self, number: float) -> str:
        return f"{'-' * (number < 0)}9e999" if isinf(number) else super().number(number)

    def translated(self, text: str, old: str, new: str) -> str:
        first = "SUBSTR(rest, 1, 1)"
        step = f"done || SUBSTR({new} || {first}, INSTR({old} || {first}, {first}), 1), SUBSTR(rest, 2)"
        letters = f"SELECT '', {text} UNION ALL\nSELECT {step} FROM letters WHERE rest <> ''"
        return f"(WITH RECURSIVE letters (done, rest) AS ({letters})\nSELECT done FROM letters WHERE rest = '')"

    def is_numeral(self, text: str) -> str:
        return f"{self._is_number(text)} AND {text} NOT GLOB '*[^-+.0-9]*'"

    def microseconds(self, text: str) -> str:
        """STRFTIME would round to milliseconds, and needs the minutes of a zone."""
        whole = f"SUBSTR({text}, 1, 19) || LTRIM(SUBSTR({text}, 20), '.0123456789')"
        whole = either(f"SUBSTR({text}, 20, 1) = '.'", whole, text)
        seconds = f"COALESCE(STRFTIME('%s', {whole}), STRFTIME('%s', {whole} || ':00'))"
        fraction = either(f"SUBSTR({text}, 20, 1) = '.'", f"CAST(SUBSTR({text}, 20) AS REAL)", 0)
        micros = f"{seconds} * 1000000 + CAST(ROUND({fraction} * 1000000) AS INTEGER)"
        return either(f"{text} GLOB '????-??-??*'", micros)

    def value(self, column: str, name: str, kind: Kind, gap_texts: Collection[str]) -> str:
        if kind == "number":
            return super().value(column, name, kind, gap_texts)
        if kind != "date":
            raise BanlearnError(f"SQLite has no type for the {kind}s in {name!r}. Make them numbers, and fit again.")

        def seconds(text: str) -> str:
            is_gap = self.is_among(text, [*map(self.literal, sorted(gap_texts))])
            parsed = f"COALESCE({self.microseconds(text)} / 1e6, {self._complaint(text, name, kind)})"
            return either(f"NOT {is_gap}", parsed)

        return self.let(self.trimmed(self.text(column)), "written", seconds)

    def _typed_numbers(self, column: str) -> list[tuple[str, str]]:
        return [(f"TYPEOF({column}) IN ('real', 'integer')", double(column)), (f"{column} IS NULL", "NULL")]

    def _parsed(self, text: str, name: str) -> str:
        return either(self._is_number(text), double(text), self._complaint(text, name, "number"))

    def _is_number(self, text: str) -> str:
        """A comparison with a number converts a text only if all of it is a number."""
        return f"CAST({text} AS NUMERIC) = {text}"

    def _complaint(self, text: str, name: str, kind: Kind) -> str:
        """SQLite would take a text that it can't read for 0 or NULL. A bad JSON path makes it stop, and say why."""
        return f"JSON_EXTRACT('{{}}', {self.literal(f'banlearn needs plain {kind}s in {name}, and found ')} || {text})"

    def _without_nan(self, number: str) -> str:
        return number  # It stores NaN as NULL.

    def constants(self, numbers: np.ndarray) -> str:
        units = np.rint(numbers * 10**DECIMALS).astype(np.int64).tolist()
        return f"CAST('{''.join(f'{unit:{self.width}}' for unit in units)}' AS BLOB)"

    def text_at(self, texts: Sequence[str], position: str) -> str:
        return f"JSON_EXTRACT({self.literal(json.dumps(texts))}, '$[' || ({position}) || ']')"

    def entry(self, array: str, position: str) -> str:
        return f"CAST(SUBSTR({array}, ({position}) * {self.width} + 1, {self.width}) AS INTEGER) * 1e-{DECIMALS}"

    def array(self, length: int | str, counter: str, term: Term) -> str:
        table, position = self._positions(length, counter)
        packed = f"PRINTF('%{self.width}d', ({term(position)}) * 1e{DECIMALS})"
        return f"(SELECT CAST(GROUP_CONCAT({packed}, '') AS BLOB)\nFROM {table})"

    def log_sum(self, length: int, counter: str, term: Term) -> str:
        """A short loop is written out, since starting one takes longer than its terms do."""
        if length > self.short_loop:
            return super().log_sum(length, counter, term)
        names = [f"term_{k}" for k in range(length)]
        terms = ",\n".join(f"{term(str(k))} AS {name}" for k, name in enumerate(names))
        peak = self.greatest(names)
        total = " + ".join(self.exp(f"{name} - {peak}") for name in names)
        return f"(SELECT {peak} + LN({total})\nFROM (SELECT {terms} {self.fence}))"

    def _positions(self, length: int | str, counter: str) -> tuple[str, str]:
        zeros = f"'[' || REPLACE(HEX(ZEROBLOB({length} - 1)), '00', '0,') || '0]'"
        return f"JSON_EACH({zeros}) AS {counter}", f"{counter}.key"


DIALECTS: dict[str, Callable[[], Dialect]] = {"duckdb": DuckDB, "postgres": Postgres, "sqlite": SQLite}


def dialect_named(name: str) -> Dialect:
    key = {"postgresql": "postgres"}.get(str(name).lower(), str(name).lower())
    if key not in DIALECTS:
        raise BanlearnError(
            f"`dialect=` must be one of {listing(DIALECTS)}; got {name!r}. No other engine is tested, and an untested "
            "query can be wrong without an error. Export the model to .onnx, or score its rows in DuckDB."
        )
    return DIALECTS[key]()


def unused_characters(texts: Collection[str]) -> tuple[str, str]:
    """Two characters that none of the texts has, to stand between them."""
    used = set("".join(texts))
    candidates = "|=~^#@" + "".join(map(chr, range(0x2500, 0x2500 + len(used) + 2)))
    first, second, *_ = (character for character in candidates if character not in used)
    return first, second


def _listed(numbers: np.ndarray) -> str:
    return ",".join(map(str, numbers.round(DECIMALS).tolist()))


def _storable(text: str) -> str:
    if "\0" in text:
        raise BanlearnError(f"SQL can't hold the NUL character in {text!r}. Clean it, and fit again.")
    return text
