"""Draw the terms of one decision as bars."""

from contextlib import suppress
from typing import TYPE_CHECKING

from banlearn.data.labels import rounded
from banlearn.model.explanation import Decision, Term
from banlearn.report.percentages import percent
from banlearn.report.pictures.canvas import BLUE, FAINT, INK, ORANGE, label, labelled_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 20
VALUE_DIGITS = 4
LABEL_ROOM = 0.16  # This share of the bars' range is left at either end, for their numbers.


def draw(decision: Decision, figure: "Figure") -> "Figure":
    bars = {"(prior)": decision.prior} | _bars(decision)
    first, second = decision.probabilities
    title = label(f"{decision.first} ({percent(first)}) against {decision.second} ({percent(second)})")
    caption = label(f"log-odds in favour of {decision.first}, {decision.log_odds:+.2f} in all")
    axes = labelled_rows(figure, list(bars), title, caption)
    values = list(bars.values())
    drawn = axes.barh(range(len(bars)), values, color=[BLUE if nats >= 0 else ORANGE for nats in values])
    axes.bar_label(drawn, fmt="{:+z.2f}", padding=3, size=8, color=INK)
    low, high = min(0, *values), max(0, *values)
    room = LABEL_ROOM * (high - low) or 1
    axes.set_xlim(low - room, high + room)
    axes.axvline(0, color=FAINT, linewidth=0.8)
    return figure


def _bars(decision: Decision) -> dict[str, float]:
    terms = decision.ranked
    shown = terms if len(terms) <= MOST_BARS else terms[: MOST_BARS - 1]
    bars = {label(_finding(term)): term.nats for term in shown}
    if rest := terms[len(shown) :]:
        bars[f"({len(rest):,} others)"] = sum(term.nats for term in rest)
    return bars


def _finding(term: Term) -> str:
    value = term.value or "(missing)"
    if "." in value:
        with suppress(ValueError):  # A word or a date stays as it is.
            value = str(rounded(float(value), VALUE_DIGITS))
    return f"{term.attribute} = {value}" + (f", range {term.range}" if term.range else "")
