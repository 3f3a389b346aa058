"""Names for an attribute's levels."""

from collections.abc import Sequence
from itertools import pairwise
from math import floor, log10

from banlearn.data.cells import LARGEST, Kind, Value, value_label

SHOWN_DIGITS = 3
NAMED_MEMBERS = 2  # A group of categories is known by its commonest few.


def range_labels(cuts: Sequence[float], kind: Kind, origin: int = 0) -> list[str]:
    """A name for each bin, such as <=3, (3, 7] and >7."""
    if not cuts:
        return ["(any)"]
    edges = [str(origin + floor(cut)) if origin else value_label(cut, kind) for cut in cuts if abs(cut) < LARGEST]
    if len(set(edges)) < len(edges):  # These times differ by less than their labels show.
        edges = [str(cut) for cut in cuts if abs(cut) < LARGEST]
    inner = [f"({low}, {high}]" for low, high in pairwise(edges)]
    finite = [f"<={edges[0]}", *inner, f">{edges[-1]}"] if edges else ["(finite)"]
    below = ["-inf"] if cuts[0] == -LARGEST else []
    above = ["inf"] if cuts[-1] == LARGEST else []
    return below + finite + above


def rounded(number: float, digits: int = SHOWN_DIGITS) -> float:
    """To so many significant digits, but never into the whole part, and never a half such as 1234.5."""
    if not abs(number) < LARGEST or number * 2 % 1 == 0:
        return number
    return round(number, max(digits - 1 - floor(log10(abs(number))), 0))


def rounded_cuts(cuts: tuple[float, ...]) -> tuple[float, ...]:
    """With as few digits as keep them apart."""
    candidates = (tuple(rounded(cut, digits) for cut in cuts) for digits in range(SHOWN_DIGITS, 2 * SHOWN_DIGITS))
    return next((short for short in candidates if len(set(short)) == len(cuts)), cuts)


def group_label(members: Sequence[Value]) -> str:
    named = ", ".join(map(str, members[:NAMED_MEMBERS]))
    return named if len(members) <= NAMED_MEMBERS else f"{named} and {len(members) - NAMED_MEMBERS:,} more"


def extended(labels: Sequence[Value], extra: Sequence[str]) -> list[Value]:
    """Append our own labels, changed where the user's values already have them."""
    result = list(labels)
    for label in extra:
        while label in result:
            label = f"({label})"
        result.append(label)
    return result
