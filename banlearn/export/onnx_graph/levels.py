"""From an input's values to their codes, by the tables of `data/matching.py`.

No standard operator trims a text or folds its case. So a text that training never saw is tried against regular
expressions, which spell out all that a key of those tables stands for.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from banlearn.data.attributes import Attribute
from banlearn.data.codes import GAP
from banlearn.data.matching import PADDING, NumberLookup, TextLookup, folding_to
from banlearn.export.onnx_graph.builder import Builder

NO_MATCH = -2
LONGEST_PATTERN = 200_000  # in characters. RE2, which runs them, refuses much longer ones.


def codes_of(graph: Builder, attribute: Attribute, summed_out: int) -> str:
    """Each row's code, where `summed_out` stands for GAP."""
    lookup, column = attribute.lookup, attribute.name
    if isinstance(lookup, TextLookup):
        levels = _of_texts(graph, column, lookup, attribute.unseen_code)
    else:
        levels = _of_numbers(graph, column, lookup, attribute.unseen_code)
        levels = graph("Where", graph("IsNaN", column), np.int64(attribute.gap_code), levels)
    return graph("Where", graph("Equal", levels, np.int64(GAP)), np.int64(summed_out), levels)


def _of_numbers(graph: Builder, column: str, lookup: NumberLookup, unseen: int) -> str:
    levels = graph.constant(np.int64(unseen)) if lookup.cuts is None else _cuts_below(graph, column, lookup.cuts)
    if exact := {**lookup.rounded_up, **lookup.exact}:
        found = graph.looked_up(column, exact, NO_MATCH)
        levels = graph("Where", graph("Equal", found, np.int64(NO_MATCH)), levels, found)
    return levels


def _cuts_below(graph: Builder, column: str, cuts: tuple[float, ...]) -> str:
    """A binary search, which finds one bit of the count at a time."""
    n_bits = len(cuts).bit_length()
    padded = np.r_[cuts, np.full(2**n_bits - len(cuts), np.inf)]
    count = graph.constant(np.int64(0))
    for step in 2 ** np.arange(n_bits)[::-1]:
        is_above = graph("Greater", column, graph("Gather", padded[step - 1 :], count))
        count = graph("Where", is_above, graph("Add", count, np.int64(step)), count)
    return count


def _of_texts(graph: Builder, column: str, lookup: TextLookup, unseen: int) -> str:
    levels = graph.looked_up(column, _written_moments(lookup) | lookup.exact, NO_MATCH)

    def by_patterns(rows: str) -> str:
        texts = graph("Gather", column, rows)
        found = graph("Expand", np.int64(unseen), graph("Shape", rows))
        for patterns in reversed(_patterns(lookup)):
            found = _matched(graph, texts, patterns, found)
        return found

    return graph.mended(levels, np.int64, graph("Equal", levels, np.int64(NO_MATCH)), by_patterns)


def _written_moments(lookup: TextLookup) -> dict[str, int]:
    """The ways that pandas writes each date."""
    written: dict[str, int] = {}
    for micros, level in lookup.moments.items():
        moment = pd.Timestamp(np.datetime64(micros, "us"))
        texts = [str(moment), str(moment).removesuffix(" 00:00:00"), str(moment.tz_localize("UTC"))]
        texts += [moment.isoformat(" ", unit) for unit in ("milliseconds", "microseconds")]
        written |= {text: level for text in texts if lookup.find(text) == level}
    return written


def _patterns(lookup: TextLookup) -> list[dict[str, int]]:
    """For each of the lookup's tables in turn, the level of each pattern. No text matches two of one table's."""
    period = _any_form(".")
    trimmed = {"".join(map(_one_of, text)): level for text, level in lookup.trimmed.items()}
    numerals = {_numeral_pattern(key): level for key, level in lookup.numerals.items()}
    words = {f"{_any_form(key)}{period}*": level for key, level in lookup.words.items()}
    tables = [trimmed, numerals, words]
    if sum(len(pattern) for table in tables for pattern in table) > LONGEST_PATTERN:
        tables = [{"": lookup.words[""]}]
    return [table for table in tables if table]


def _numeral_pattern(key: str) -> str:
    whole, _, fraction = key.partition(".")
    zeros, point = _any_form("0") + "*", _any_form(".")
    start = "" if whole.startswith("-") else f"{_any_form('+')}?{zeros}"
    if fraction:
        return f"{start}{_any_form(whole)}{point}{_any_form(fraction)}{zeros}"
    return f"{start}{_any_form(whole or '0')}(?:{point}{zeros})?"


def _any_form(key: str) -> str:
    return "".join(_one_of([character, *folding_to(character)]) for character in key)


def _one_of(characters: Iterable[str]) -> str:
    return "[" + "".join(each if each.isalnum() else rf"\x{{{ord(each):x}}}" for each in characters) + "]"


def _matched(graph: Builder, texts: str, patterns: dict[str, int], otherwise: str) -> str:
    """The level of each text's pattern. It takes one expression for each bit of a level's number, counted from 1."""
    levels = sorted(set(patterns.values()))
    numbers = {level: k + 1 for k, level in enumerate(levels)}
    padding = _one_of(PADDING) + "*"
    number = graph.constant(np.int64(0))
    for bit in 2 ** np.arange(len(levels).bit_length()):
        choices = "|".join(pattern for pattern, level in patterns.items() if numbers[level] & bit)
        has_bit = graph("RegexFullMatch", texts, pattern=f"{padding}(?:{choices}){padding}")
        number = graph("Where", has_bit, graph("Add", number, np.int64(bit)), number)
    found = graph("Gather", np.array([NO_MATCH, *levels], np.int64), number)
    return graph("Where", graph("Equal", number, np.int64(0)), otherwise, found)
