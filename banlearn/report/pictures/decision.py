"""Draw the terms of one decision as bars."""

from typing import TYPE_CHECKING

from banlearn.model.explanation import Decision
from banlearn.report.pictures.canvas import BLUE, FAINT, INK, ORANGE, label, labelled_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 20
LABEL_ROOM = 0.16  # of the bars' range, at either end


def draw(decision: Decision, figure: "Figure") -> "Figure":
    bars = {"(prior)": decision.prior} | _bars(decision)
    title = label(f"{decision.first} against {decision.second}: log-odds {decision.log_odds:+.2f}")
    caption = label(f"nats in favour of {decision.first}")
    axes = labelled_rows(figure, list(bars), title, caption)
    values = list(bars.values())
    drawn = axes.barh(range(len(bars)), values, color=[BLUE if nats >= 0 else ORANGE for nats in values])
    axes.bar_label(drawn, fmt="%+.2f", padding=3, size=8, color=INK)
    low, high = min(0, *values), max(0, *values)
    room = LABEL_ROOM * (high - low) or 1
    axes.set_xlim(low - room, high + room)
    axes.axvline(0, color=FAINT, linewidth=0.8)
    return figure


def _bars(decision: Decision) -> dict[str, float]:
    terms = decision.ranked
    shown = terms if len(terms) <= MOST_BARS else terms[: MOST_BARS - 1]
    bars = {label(f"{term.attribute} = {term.value or '(missing)'}"): term.nats for term in shown}
    if rest := terms[len(shown) :]:
        bars[f"({len(rest):,} others)"] = sum(term.nats for term in rest)
    return bars
