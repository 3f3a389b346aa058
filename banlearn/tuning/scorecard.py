"""Class scores as sums of table entries."""

from dataclasses import dataclass

import numpy as np

from banlearn.data.cells import count_codes
from banlearn.data.rows import Rows
from banlearn.search.forests import NONE


@dataclass(frozen=True)
class Scorecard:
    """Class c scores bias[c] + Σ tables[i][c, parent's level, own level]. P(c | row) is the softmax of the scores."""

    parents: np.ndarray
    bias: np.ndarray
    tables: list[np.ndarray]

    def scores(self, rows: Rows) -> np.ndarray:
        """scores[c, n]. As in fitting, a gap takes the mean entry over the rows; only the network sums it out."""
        total = np.repeat(self.bias[:, None], len(rows), axis=1)
        for i, (parent, table) in enumerate(zip(self.parents, self.tables, strict=True)):
            table = _with_gap(table, 2, rows, i)
            if parent != NONE and table.shape[1] > 1:
                total += _with_gap(table, 1, rows, parent)[:, rows.codes[parent], rows.codes[i]]
            else:
                total += table[:, 0, rows.codes[i]]
        return total


def _with_gap(table: np.ndarray, axis: int, rows: Rows, i: int) -> np.ndarray:
    if rows.codes[i].min() >= 0:
        return table
    sizes = count_codes(rows.codes[i], rows.levels[i], rows.weights) + 1e-3
    return np.concatenate([table, np.average(table, axis, sizes, keepdims=True)], axis)


@dataclass(frozen=True)
class Member:
    """One fit, with its scores[c, entry] for the held-out entries, made without their labels."""

    card: Scorecard
    held_out: np.ndarray


def mixed(members: list[Member], shares: np.ndarray, log_prior: np.ndarray) -> Member:
    """The weighted sum of what each member adds to the prior."""
    cards, rest = [member.card for member in members], (1 - shares.sum()) * log_prior
    tables = [
        sum(map(np.multiply, shares, alike), np.zeros(1))
        for alike in zip(*(card.tables for card in cards), strict=True)
    ]
    card = Scorecard(cards[0].parents, rest + shares @ [card.bias for card in cards], tables)
    return Member(card, rest[:, None] + np.tensordot(shares, [member.held_out for member in members], 1))
