"""The sizes past which banlearn refuses, each checked before the memory is allocated."""

from collections.abc import Sequence

from banlearn.errors import BanlearnError

MAX_ATTRIBUTES = 20_000  # the gain matrix and the search's copy take 16 bytes per pair
MAX_CLASSES = 2_000
MAX_LEVELS = 30_000  # codes are int16
MAX_TABLE_CELLS = 2**26  # classes × levels × levels, for one pair of attributes
MAX_STEP_CELLS = 2**20  # combinations of levels in a step of inference over three attributes or more
MAX_STORED_CELLS = 2**27  # classes × the pairs of different columns' levels, which chunked fits hold: 1 GiB
MAX_EXHAUSTIVE_ATTRIBUTES = 8
MAX_POSTERIOR_ATTRIBUTES = 1_000  # arc probabilities take cubic time
MAX_DRAWN_ATTRIBUTES = 1_000
MAX_SAMPLED_CELLS = 2**30  # rows × columns of one sample in memory
MAX_PAGE_ATTRIBUTES = 2_000
MAX_PAGE_NUMBERS = 2**22  # table entries in a report: about 60 MB
MAX_SUBTYPES = 256
MAX_SUBTYPE_ATTRIBUTES = 500  # a wider table gets a plain BAN
MAX_SUBTYPE_CELLS = 2**24  # subtypes × the entries of all tables: 128 MB


def check_attributes(count: int) -> None:
    if count > MAX_ATTRIBUTES:
        raise BanlearnError(
            f"The table has {count:,} attributes and the limit is {MAX_ATTRIBUTES:,}. Select fewer columns."
        )


def check_classes(count: int, target: str) -> None:
    if count > MAX_CLASSES:
        raise BanlearnError(
            f"The target {target!r} has at least {count:,} classes and the limit is {MAX_CLASSES:,}. "
            "Check that it is the right column, or merge rare classes."
        )


def check_tables(names: Sequence[str], n_levels: Sequence[int], n_classes: int) -> None:
    if len(n_levels) <= 1:
        return
    *_, (r, first), (s, second) = sorted(zip(n_levels, names, strict=True))
    if n_classes * r * s > MAX_TABLE_CELLS:
        raise BanlearnError(
            f"Columns {first!r} ({r:,} levels) and {second!r} ({s:,} levels) by {n_classes:,} classes need "
            f"{n_classes * r * s:,} counts and the limit is {MAX_TABLE_CELLS:,}. Lower `max_levels=` or `bins=`."
        )
