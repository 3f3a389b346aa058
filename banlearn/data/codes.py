"""Codes: small integers that stand for a column's levels or values, one per row."""

import numpy as np

GAP = -1  # It is negative, so that it indexes an extra entry at the end of a lookup table.

FEW_CODES = 16  # Up to this many, comparing bytes beats bincount's widening to int64.


def code_type(n_levels: int) -> type[np.signedinteger]:
    if n_levels <= np.iinfo(np.int8).max:
        return np.int8
    return np.int16 if n_levels <= np.iinfo(np.int16).max else np.int32


def recode(codes: np.ndarray, new: np.ndarray, gap: int = GAP) -> np.ndarray:
    """Replace code k by new[k], and a gap by `gap`."""
    lookup = np.append(new, gap)
    dtype = code_type(lookup.max() + 1)
    if gap == GAP and codes.dtype == dtype and (new == np.arange(len(new))).all():
        return codes
    return lookup.astype(dtype).take(codes)


def count_codes(codes: np.ndarray, n_levels: int, weights: np.ndarray | None = None) -> np.ndarray:
    """How often each code occurs, gaps aside."""
    if weights is None and n_levels <= FEW_CODES:
        return np.array([np.count_nonzero(codes == k) for k in range(n_levels)], np.intp)
    return np.bincount(codes.astype(np.intp) + 1, weights, n_levels + 1)[1:]
