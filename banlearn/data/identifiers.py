"""Columns that name the rows and don't describe them. In a sorted table they would give the class away."""

import re

import numpy as np

from banlearn.data.cells import EXACT_INTEGERS
from banlearn.data.cuts import SortedColumn
from banlearn.data.survey import Tally

FEWEST_ROWS = 20  # A shorter table's values may all differ by chance.
LONE_SHARE = 0.9
SURPRISING_TIES = 7  # If chance should give this many equal pairs, it gives none in under 1 of 1,000 tables.

# id, user_id, userId, Invoice No., index, row, pandas's "Unnamed: 0", or no name at all.
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|key|no|nr|number|#)\.?|index|row|rowid|unnamed: \d+)|.*[a-z](Id|ID)|")


def is_identifier(tally: Tally) -> bool:
    """Whether nearly every row of a column of categories has a value of its own."""
    if tally.counts is None or tally.declared:
        return False
    lone = tally.forgotten_lone + sum(size == 1 for size in tally.counts.values())
    return lone >= FEWEST_ROWS and lone >= LONE_SHARE * (tally.forgotten + sum(tally.counts.values()))


def numbers_the_rows(column: SortedColumn, name: str, beside_others: bool) -> bool:
    """Whether whole numbers never repeat, and either have an identifier's name or lie too close to be a measurement.

    The test ignores the rows' order, so it also knows a shuffled part of a numbered table.
    """
    numbers = column.distinct
    if len(numbers) < max(column.n_present, FEWEST_ROWS) or not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    if _ID_NAME.fullmatch(name):
        return True
    if not beside_others or abs(numbers).max() > EXACT_INTEGERS:
        return False
    step = np.gcd.reduce(np.diff(numbers).astype(np.int64))
    possible_values = (numbers[-1] - numbers[0]) / step + 1
    pairs = len(numbers) * (len(numbers) - 1) / 2
    return bool(pairs / possible_values >= SURPRISING_TIES)
