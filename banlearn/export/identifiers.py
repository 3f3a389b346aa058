"""Names that the strictest readers of network files accept."""

import re
import unicodedata
from collections.abc import Callable, Sequence

_WORDS = {
    "<=": "le",
    ">=": "ge",
    "<": "lt",
    ">": "gt",
    "=": "eq",
    "+": "plus",
    "%": "pct",
    "$": "usd",
    "&": "and",
    "ß": "ss",
}
_KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "table", "default"}
_KEYWORDS |= {"node", "net", "potential", "data", "experience"}


def identifier(text: str) -> str:
    """A readable match for [A-Za-z][A-Za-z0-9_]*, such as le_5_5 for <=5.5."""
    text = re.sub(r"^\((.+), (.+)\]$", r"\1 to \2", text)
    text = re.sub(r"(?<![\w.])-(?=[\d.])|^-", " minus ", text)
    for sign, word in _WORDS.items():
        text = text.replace(sign, word if sign.isalpha() else f" {word} ")
    text = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    text = re.sub(r"[^A-Za-z0-9_]+", "_", text).strip("_")
    if not text[:1].isalpha():
        text = f"v_{text}" if text else "v"
    text = re.sub(r"(table|default)(?=[\deE])", r"\1_", text)  # pgmpy would read on as if a number followed
    return text + "_" if text.lower() in _KEYWORDS or text.lower().endswith("node") else text


def renamed(texts: Sequence[str], rename: Callable[[str], str], key: Callable[[str], str] = str.lower) -> list[str]:
    """Rename each text, numbering those whose `key` would clash. A text that needs no change keeps its name."""
    names = [rename(text) for text in texts]
    taken = set()
    for k in sorted(range(len(texts)), key=lambda k: names[k] != texts[k]):
        stem = names[k].rstrip("_")
        number = 1
        while key(names[k]) in taken:
            number += 1
            names[k] = f"{stem}_{number}"
        taken.add(key(names[k]))
    return names
