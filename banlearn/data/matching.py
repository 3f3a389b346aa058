"""The one rule for matching a value to a level, as tables. docs/production.md states it for users.

Python looks values up in these tables, and the SQL and ONNX exports write the same tables out. So each step is one
that every engine can do alike: none depends on a locale, a collation or the type of a column.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from math import isfinite, isnan, nan
from typing import TypeVar

import numpy as np

from banlearn.data.cells import Kind
from banlearn.data.codes import code_type

GAP_TEXTS = ("", "?")
NOT_A_NUMBER = frozenset(
    [form for text in ("NA", "N/A", "#N/A", "NaN", "Null") for form in (text, text.lower(), text.upper())]
    + ["NaT", "<NA>"]
)
PADDING = " \t\n\r\u00a0\u202f\u3000"  # The last three are the no-break, narrow and ideographic spaces.
TRUTH_VALUES = {"false": 0, "true": 1}
NUMERAL = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)"
ISO_DAY = "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
ISO_CLOCK = "[ T]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6})?)?"
ISO_ZONE = "(Z|[-+](0[0-9]|1[0-4])(:[0-5][0-9])?)"
MOMENT = f"{ISO_DAY}({ISO_CLOCK}{ISO_ZONE}?)?"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

WIDTH_FORMS = range(0xFF01, 0xFFEF)  # Unicode's block of full-width and half-width characters
LAST_CASED = 0x1E943  # No later character has a letter case.
WRITTEN_DIGITS = 10  # People write no more, so a longer number that a 32-bit float holds came from such a float.
FEW_CUTS = 32  # Up to this many, comparing a whole column with each cut beats a branching search.

Key = TypeVar("Key")


# Texts


def fold(text: str) -> str:
    """Without letter case or width, and with plain spaces. Each character becomes one, as in SQL's TRANSLATE."""
    return "".join(map(_folded_character, text))


@cache
def _folded_character(character: str) -> str:
    if character in PADDING:
        return " "
    narrow = unicodedata.normalize("NFKC", character) if ord(character) in WIDTH_FORMS else character
    return next(form for form in (narrow.casefold(), narrow.lower(), character) if len(form) == 1)


def folding_to(characters: str) -> dict[str, str]:
    """The characters that `fold` changes into one of those, each with what it becomes."""
    return {old: new for new in sorted(set(characters)) for old in _unfolded().get(new, "")}


@cache
def _unfolded() -> dict[str, str]:
    others: dict[str, str] = defaultdict(str)
    cased = [character for character in map(chr, range(LAST_CASED)) if character.casefold() != character]
    for character in sorted({*cased, *map(chr, WIDTH_FORMS), *PADDING}):
        if fold(character) != character:
            others[fold(character)] += character
    return dict(others)


def word_key(text: str) -> str:
    """The same for texts that differ only in letter case, width, padding or final periods."""
    return fold(text).strip(" ").rstrip(".")


def numeral_key(text: str) -> str | None:
    """The same for every way to write a number with more zeros, such as 7, 007 and 7.00. None for other texts."""
    numeral = fold(text).strip(" ")
    if not re.fullmatch(NUMERAL, numeral):
        return None
    with_point = numeral if "." in numeral else numeral + "."
    return with_point.lstrip("+0").rstrip("0")


def moment_key(text: str) -> int | None:
    """An ISO date or time as microseconds since 1970, taken as UTC if it has no zone. None for other texts."""
    if not re.fullmatch(MOMENT, text := text.strip(PADDING)):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:  # The month has no such day.
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)


@dataclass(frozen=True)
class TextLookup:
    """A text's level is the first that these tables give: `exact`, `trimmed`, `numerals`, `moments` and `words`.

    `levels` has the texts that training saw, and `markers` those that mean a gap, with the code of a gap.
    """

    levels: Mapping[str, int]
    markers: Mapping[str, int]

    def find(self, text: str) -> int | None:
        """None for an unseen value."""
        if text in self.exact:
            return self.exact[text]
        return self.trimmed.get(text.strip(PADDING), self._find_loosely(text))

    def _find_loosely(self, text: str) -> int | None:
        if (numeral := numeral_key(text)) in self.numerals:
            return self.numerals[numeral]
        if (moment := moment_key(text)) in self.moments:
            return self.moments[moment]
        return self.words.get(word_key(text))

    @cached_property
    def exact(self) -> dict[str, int]:
        return {**self.markers, **self.levels}

    @cached_property
    def trimmed(self) -> dict[str, int]:
        """Only what the later tables can't tell apart, such as the genotypes Aa and AA."""
        table = self._table(lambda text: [text.strip(PADDING)])
        return {text: level for text, level in table.items() if self._find_loosely(text) != level}

    @cached_property
    def numerals(self) -> dict[str, int]:
        """A column of numbers may have lost a zero that tells 1 from 01, so the plainly written one wins."""
        plain = {text: level for text, level in self.levels.items() if re.fullmatch("-?[1-9][0-9]*|0", text)}
        return self._table(_numeral_keys) | _unambiguous(plain, _numeral_keys)

    @cached_property
    def moments(self) -> dict[int, int]:
        return self._table(lambda text: [moment_key(text)])

    @cached_property
    def words(self) -> dict[str, int]:
        """Nothing but padding and periods is a gap, whatever such texts training saw."""
        return self._table(_word_keys) | {"": self.markers[""]}

    def _table(self, keys_of: Callable[[str], Iterable[Key | None]]) -> dict[Key, int]:
        return _unambiguous(self.markers, keys_of) | _unambiguous(self.levels, keys_of)


def _unambiguous(levels: Mapping[str, int], keys_of: Callable[[str], Iterable[Key | None]]) -> dict[Key, int]:
    """The level for each key that only one level's texts have."""
    claims = defaultdict(set)
    for text, level in levels.items():
        for key in keys_of(text):
            claims[key].add(level)
    return {key: min(claimed) for key, claimed in claims.items() if key is not None and len(claimed) == 1}


def _numeral_keys(text: str) -> list[str | None]:
    """A truth value is also 0 or 1, and Python's 1e-05 is also 0.00001."""
    if word_key(text) in TRUTH_VALUES:
        return [numeral_key(str(TRUTH_VALUES[word_key(text)]))]
    if re.fullmatch(f"{NUMERAL}e[-+][0-9][0-9]", text):
        return [numeral_key(np.format_float_positional(float(text)))]
    return [numeral_key(text)]


def _word_keys(text: str) -> list[str]:
    """Some letters are two characters in another form: ß is SS in capitals, and é may be an e and its accent."""
    if (numeral := numeral_key(text)) is not None:
        return [word for word, number in TRUTH_VALUES.items() if numeral_key(str(number)) == numeral]
    if moment_key(text) is not None:
        return []
    if text.isascii():
        return [word_key(text)]
    forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD", "NFKC")]
    return [word_key(form) for form in (text, text.upper(), text.lower(), *forms)]


# Numbers, dates, times of day and durations


@dataclass(frozen=True)
class NumberLookup:
    """A number among `exact` has that level. Any other is placed among the `cuts` or, without cuts, is unseen.

    Numbers are on the scale of `Cells`. One that equals a cut falls below it. The `gap_texts` mean a gap.
    """

    exact: Mapping[float, int]
    cuts: tuple[float, ...] | None
    gap_texts: frozenset[str]

    @cached_property
    def rounded_up(self) -> dict[float, int]:
        """A 32-bit float holds a cut of 0.3 as 0.30000001192092896. Each such number has the level below its cut."""
        cuts = self.cuts or ()
        found = {}
        for level, cut in enumerate(cuts):
            stored = as_stored(cut)[0]
            is_just_above = stored > cut and bisect_left(cuts, stored) == level + 1
            if is_just_above and float(str(np.float32(cut))) == cut and float(f"{stored:.{WRITTEN_DIGITS}g}") != stored:
                found[stored] = level
        return found

    def find(self, number: float) -> int | None:
        """None for an unseen value."""
        if number in self.exact or self.cuts is None:
            return self.exact.get(number)
        return self.rounded_up.get(number, bisect_left(self.cuts, number))

    def place(self, numbers: np.ndarray, n_levels: int) -> np.ndarray:
        """`find` for a whole column, given cuts. The code of NaN means nothing."""
        assert self.cuts is not None
        if len(self.cuts) <= FEW_CUTS:
            codes = np.zeros(len(numbers), code_type(n_levels))
            for cut in self.cuts:
                codes += (numbers > cut).view(np.int8)
            for number in self.rounded_up:
                codes -= (numbers == number).view(np.int8)
        else:
            codes = np.searchsorted(self.cuts, numbers).astype(code_type(n_levels))
            misplaced = np.full(n_levels, nan)
            misplaced[[level + 1 for level in self.rounded_up.values()]] = list(self.rounded_up)
            codes -= (numbers == misplaced.take(codes)).view(np.int8)
        for number, level in self.exact.items():
            codes[numbers == number] = level
        return codes


def as_stored(number: float) -> tuple[float, ...]:
    """The number and, before it if it is a fraction such as 99.9, what a column of 32-bit floats makes of it."""
    return (float(np.float32(number)), number) if isfinite(number) and number % 1 else (number,)


def with_stored(levels: Mapping[float, int]) -> dict[float, int]:
    """The same levels, also for the numbers as 32-bit floats hold them."""
    return {as_stored(number)[0]: level for number, level in levels.items()} | dict(levels)


def number_of(text: str, kind: Kind) -> float | None:
    """What a plainly written number, truth value or ISO date stands for in a column of that kind."""
    if kind == "date":
        moment = moment_key(text)
        return None if moment is None else moment / 10**6
    with suppress(ValueError):
        number = float(TRUTH_VALUES.get(word_key(text), text))
        return number if kind == "number" and not isnan(number) else None
    return None
