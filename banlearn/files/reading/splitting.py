"""Split well-formed CSV straight into codes.

pandas pads a short row without a word, and takes three times as long to make categories as to read the text. Comparing
cells as 64-bit words does neither. Anything unusual is left to the csv module, which the tests hold this to.
"""

import re

import numpy as np

from banlearn.data.cells import Cells, code_type
from banlearn.files.reading.blocks import Block, is_packed, text_cells, unpacked, with_values

MOST_WORDS = 6
_KEEP_BYTES = np.array([2 ** (8 * k) - 1 for k in range(9)], np.uint64)
_MIXES = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
_QUOTED = re.compile(r' *"((?:[^"]|"")*+)"')


def split(text: str, separator: str, width: int) -> Block | None:
    """The columns of whole lines, or None unless every row has `width` cells and regular quotes."""
    data = (text if text.endswith("\n") else text + "\n").encode()
    if width < 2 or b"\0" in data:
        return None
    raw = np.frombuffer(data + bytes(8 * MOST_WORDS + 8), np.uint8)
    newlines = raw == ord("\n")
    breaks = newlines | (raw == ord(separator))
    if quoted := b'"' in data:
        breaks &= ~np.logical_xor.accumulate(raw == ord('"'))
    ends = np.flatnonzero(breaks)
    n_rows = np.count_nonzero(breaks & newlines)
    if len(ends) != n_rows * width or not breaks[len(data) - 1] or not newlines[ends[width - 1 :: width]].all():
        return None
    pieces = np.array_split(ends.reshape(n_rows, width), n_rows // 512 + 1)  # so that the transpose stays in cache
    ends = np.concatenate([piece.T for piece in pieces], axis=1, out=np.empty((width, n_rows), np.intp))
    words = np.ndarray(len(raw) - 7, "<u8", raw, strides=(1,))  # the 8 bytes from each position on

    block = []
    for j in range(width):
        cells = _column(data, words, (ends[j - 1] if j else np.append(-1, ends[-1, :-1])) + 1, ends[j])
        if quoted and b'"' in (cells.values.tobytes() if is_packed(cells) else "".join(cells.values).encode()):
            if (unquoted := _unquoted(unpacked(cells))) is None:
                return None
            cells = unquoted
        block.append(cells)
    return block


def _column(data: bytes, words: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Cells:
    """Codes if a hash table tells the column's texts apart; otherwise, as it has many, its cells packed."""

    def texts(rows: np.ndarray | slice) -> list[str]:
        return [data[start:end].decode() for start, end in zip(starts[rows].tolist(), ends[rows].tolist(), strict=True)]

    lengths = ends - starts
    offsets = range(0, max(lengths.max(), 1), 8)
    if len(offsets) > MOST_WORDS:
        return text_cells(texts(slice(None)))
    parts = [words[k:][starts] & _KEEP_BYTES.take(lengths - k, mode="clip") for k in offsets]
    for mix, bits in zip(_MIXES, (10, 14, 16), strict=True):
        keys = parts[0] * mix
        for part in parts[1:]:
            keys = (keys ^ part) * mix
        slots = (keys >> np.uint64(64 - bits)).view(np.int64)
        table = np.full(2**bits, -1, np.int32)
        table[slots] = np.arange(len(slots), dtype=np.int32)
        used = np.flatnonzero(table >= 0)
        if len(used) > 500:
            break
        examples, ranks = table[used], np.empty(2**bits, code_type(len(used)))
        ranks[used] = np.arange(len(used))
        codes = ranks.take(slots)
        if all(np.array_equal(part, part[examples].take(codes)) for part in parts):
            return Cells("text", np.array(texts(examples), object), codes)
    return Cells("text", np.stack(parts, axis=1).astype("<u8", copy=False).view(f"S{8 * len(parts)}")[:, 0])


def _unquoted(cells: Cells) -> Cells | None:
    texts = []
    for text in cells.values:
        if '"' in text:
            if not (match := _QUOTED.fullmatch(text)):
                return None
            text = match[1].replace('""', '"')
        texts.append(text)
    return with_values(cells, np.array(texts, object))
