"""From a column's value to its code, by the tables of `data/matching.py`."""

from collections.abc import Callable, Mapping
from math import isqrt

from banlearn.data.attributes import Attribute
from banlearn.data.cells import EXACT_INTEGERS
from banlearn.data.codes import GAP
from banlearn.data.matching import NumberLookup, TextLookup, folding_to
from banlearn.export.sql.dialects import Dialect, unused_characters
from banlearn.export.sql.syntax import as_text, case, either

FEW_BRANCHES = 12  # A CASE is the quickest lookup of so few values, but engines are slow to plan long ones.


def value_of(attribute: Attribute, column: str, dialect: Dialect) -> str:
    """The column as text, or as a number on the scale of the cuts."""
    if isinstance(attribute.lookup, TextLookup):
        return dialect.text(column)
    return dialect.value(column, attribute.name, attribute.kind, attribute.lookup.gap_texts)


def comparisons(attribute: Attribute) -> int:
    """The branches that its numbers need."""
    lookup = attribute.lookup
    if isinstance(lookup, TextLookup):
        return 0
    return len(lookup.cuts or ()) + len(lookup.exact) - len(_many_whole_numbers(lookup))


class Levels:
    """Writes an attribute's code, where `value` names what `value_of` gave. `summed_out` stands for GAP."""

    def __init__(self, attribute: Attribute, value: str, summed_out: int, dialect: Dialect) -> None:
        self.attribute = attribute
        self.value = value
        self.summed_out = summed_out
        self.dialect = dialect

    def code(self) -> str:
        lookup = self.attribute.lookup
        is_gap = (f"{self.value} IS NULL", self._code(self.attribute.gap_code))
        branches, otherwise = self._of_text(lookup) if isinstance(lookup, TextLookup) else self._of_number(lookup)
        return case("", [is_gap, *branches], otherwise)

    def _code(self, level: int) -> int:
        return self.summed_out if level == GAP else level

    def _or_unseen(self, attempts: list[str]) -> str:
        unseen = str(self._code(self.attribute.unseen_code))
        return "COALESCE(" + ",\n".join([*attempts, unseen]) + ")" if attempts else unseen

    def _of_number(self, lookup: NumberLookup) -> tuple[list[tuple[str, object]], str]:
        value, number = self.value, self.dialect.number
        whole = _many_whole_numbers(lookup)
        branches: list[tuple[str, object]] = [
            (f"{value} = {number(key)}", self._code(level)) for key, level in lookup.exact.items() if key not in whole
        ]
        if lookup.cuts is None:
            is_whole = f"{value} = FLOOR({value}) AND ABS({value}) <= {EXACT_INTEGERS}"
            written = either(is_whole, as_text(f"CAST({value} AS BIGINT)"))
            texts = {str(int(key)): level for key, level in whole.items()}
            return branches, self._or_unseen([self._search(written, texts)] if whole else [])
        below = [(f"{value} <= {number(cut)}", level) for level, cut in enumerate(lookup.cuts)]
        level = case("", below, len(below))
        if lookup.rounded_up:
            level += " - " + either(self.dialect.is_among(value, [*map(number, lookup.rounded_up)]), 1, 0)
        return branches, level

    def _of_text(self, lookup: TextLookup) -> tuple[list[tuple[str, object]], str]:
        dialect, value = self.dialect, self.value
        branches: list[tuple[str, object]] = []
        attempts = []
        if len(lookup.levels) <= FEW_BRANCHES:
            branches = [(f"{value} = {dialect.literal(text)}", self._code(k)) for text, k in lookup.exact.items()]
        else:
            attempts.append(self._search_in_parts(value, lookup.exact))
        if lookup.trimmed:
            attempts.append(self._search(dialect.trimmed(value), lookup.trimmed))
        if lookup.moments:
            moment = dialect.let(dialect.trimmed(value), "moment", dialect.microseconds)
            attempts.append(self._search(as_text(moment), {str(key): k for key, k in lookup.moments.items()}))
        return branches, self._or_unseen([*attempts, self._loosely(lookup)])

    def _loosely(self, lookup: TextLookup) -> str:
        """Only the characters that the keys have need folding, since a text with any other matches none."""
        dialect = self.dialect
        folds = folding_to("".join([*lookup.words, *lookup.numerals, " .", "+0" * bool(lookup.numerals)]))
        old = sorted(folds, key=lambda character: not character.isprintable())
        new = dialect.literal("".join(map(folds.__getitem__, old)))
        folded = f"TRIM({dialect.translated(self.value, dialect.characters(''.join(old)), new)})"

        def as_word(text: str) -> str:
            return self._search(f"RTRIM({text}, '.')", lookup.words)

        def as_numeral_or_word(text: str) -> str:
            with_point = either(f"{dialect.position_function}({text}, '.') > 0", text, f"{text} || '.'")
            as_numeral = self._search(f"RTRIM(LTRIM({with_point}, '+0'), '0')", lookup.numerals)
            return f"COALESCE({either(dialect.is_numeral(text), as_numeral)},\n{as_word(text)})"

        return dialect.let(folded, "folded", as_numeral_or_word) if lookup.numerals else as_word(folded)

    def _search(self, key: str, table: Mapping[str, int]) -> str:
        """Find the key in one text such as '0=blue|1=red|', and read the code before it. NULL if it isn't there."""
        literal: Callable[[str], str] = self.dialect.literal
        end, start = unused_characters(table)
        codes = {text: str(self._code(level)) for text, level in table.items()}
        width = max(map(len, codes.values()))
        listed = literal("".join(f"{code.zfill(width)}{start}{text}{end}" for text, code in codes.items()))
        wanted = f"{literal(start)} || REPLACE({key}, {literal(end)}, {literal(start)}) || {literal(end)}"
        position = f"NULLIF({self.dialect.position_function}({listed},\n{wanted}), 0)"
        return f"CAST(SUBSTR({listed}, {position} - {width}, {width}) AS INTEGER)"

    def _search_in_parts(self, key: str, table: Mapping[str, int]) -> str:
        """A search reads its text from the start, so a long table is first narrowed down by the order of its keys."""
        texts = sorted(table)
        size = FEW_BRANCHES * isqrt(len(texts))
        parts = [texts[k : k + size] for k in range(0, len(texts), size)]
        *searches, last = (self._search(key, {text: table[text] for text in part}) for part in parts)
        limits = [f"{key} <= {self.dialect.literal(part[-1])}" for part in parts]
        return case("", zip(limits, searches, strict=False), last)


def _many_whole_numbers(lookup: NumberLookup) -> dict[float, int]:
    """The categories that are better looked up by their text."""
    whole = {key: level for key, level in lookup.exact.items() if abs(key) <= EXACT_INTEGERS and key % 1 == 0}
    return whole if lookup.cuts is None and len(whole) > FEW_BRANCHES else {}
