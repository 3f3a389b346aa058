"""When two texts name the same column."""

import unicodedata
from collections.abc import Iterable


def name_key(name: str) -> str:
    """The same for columns' names that differ only in letter case or width, a final period, or what parts the words."""
    key = unicodedata.normalize("NFKC", name).strip().casefold()
    if key[-2:-1].isalnum():
        key = key.removesuffix(".")
    return key.translate(dict.fromkeys(map(ord, " _-\ufeff")))


def gap_markers(na: Iterable[str], column: str) -> tuple[str, ...]:
    """The texts that mark a gap in that column. Each counts in every column or, written as COLUMN=TEXT, in that one."""
    texts = {text.strip() for text in na}
    named = [text.rpartition("=") for text in texts]
    own = {text for name, sign, text in named if sign and name_key(name) == name_key(column)}
    return tuple(sorted(texts | own))
