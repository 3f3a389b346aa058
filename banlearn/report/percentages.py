"""Shares as text."""

from math import isnan

LEAST_SHOWN_SHARE = 0.001


def percent(share: float | None) -> str:
    """Rounding never makes a share look certain or impossible."""
    if share is None or isnan(share):
        return "–"
    if 0 < share < LEAST_SHOWN_SHARE:
        return f"<{LEAST_SHOWN_SHARE:.1%}"
    if 1 - LEAST_SHOWN_SHARE < share < 1:
        return f">{1 - LEAST_SHOWN_SHARE:.1%}"
    return f"{share:.1%}"
