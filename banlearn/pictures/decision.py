"""Draw the terms of one decision as bars."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from banlearn.pictures.canvas import FAINT, FONT, INK, label, text_size

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 20


@dataclass(frozen=True)
class Decision:
    """One row's log-odds of `first` against `second`. A term is a name, the row's value (or None) and nats."""

    first: str
    second: str
    probabilities: tuple[float, float]
    prediction: str  # with costs, it may be another class
    prior: float
    terms: list[tuple[str, str | None, float]]

    @property
    def log_odds(self) -> float:
        return self.prior + sum(nats for *_, nats in self.terms)

    @property
    def ranked(self) -> list[tuple[str, str | None, float]]:
        return sorted(self.terms, key=lambda term: -abs(term[2]))


def draw(decision: Decision, figure: "Figure") -> "Figure":
    bars = [(f"{name} = {'(missing)' if value is None else value}", nats) for name, value, nats in decision.ranked]
    if len(bars) > MOST_BARS:
        rest = bars[MOST_BARS - 1 :]
        bars[MOST_BARS - 1 :] = [(f"({len(rest):,} others)", sum(nats for _, nats in rest))]
    names = ["(prior)", *(label(name) for name, _ in bars)]
    values = [decision.prior, *(nats for _, nats in bars)]
    title = label(f"{decision.first} against {decision.second}: log-odds {decision.log_odds:+.2f}")
    caption = label(f"nats in favour of {decision.first}")
    sizes = [text_size(name, 9) for name in names]
    left, top = max(w for w, _ in sizes) + 20, text_size(title, 11)[1] + 18
    bottom = text_size(caption, 9)[1] + 30
    width, height = max(320, text_size(title, 11)[0]), len(names) * (max(h for _, h in sizes) + 7)
    whole = left + width + 20, top + height + bottom
    figure.set_size_inches(whole[0] / 72, whole[1] / 72)
    axes = figure.add_axes((left / whole[0], bottom / whole[1], width / whole[0], height / whole[1]))
    drawn = axes.barh(range(len(names)), values, color=["#2f7ab9" if nats >= 0 else "#d9822b" for nats in values])
    axes.bar_label(drawn, fmt="%+.2f", padding=3, size=8, color=INK)
    axes.set_yticks(range(len(names)), names, size=9, **FONT)
    low, high = min(0, *values), max(0, *values)
    room = 0.16 * (high - low) or 1
    axes.set(xlim=(low - room, high + room), ylim=(len(names) - 0.4, -0.6))
    axes.axvline(0, color=FAINT, linewidth=0.8)
    axes.set_title(title, size=11, **FONT)
    axes.set_xlabel(caption, size=9, **FONT)
    axes.tick_params(labelsize=9, left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure
