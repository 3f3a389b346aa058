"""Split well-formed CSV straight into codes.

pandas pads a short row without a word, and takes three times as long to make categories as to read the text. Comparing
cells as 64-bit words does neither. Anything unusual is left to the csv module, which the tests hold this to.
"""

import re

import numpy as np

from banlearn.data.cells import Cells
from banlearn.data.codes import code_type
from banlearn.files.reading.blocks import Block, is_packed, text_cells, unpacked, with_values

MOST_WORDS, TILE_CELLS = 6, 2**15
_KEEP_BYTES = np.array([2 ** (8 * k) - 1 for k in range(9)], np.uint64)
_MIXES = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
_QUOTED = re.compile(r' *"((?:[^"]|"")*+)"')


def split(text: str, separator: str, width: int) -> Block | None:
    """The columns of whole lines, or None unless every row has `width` cells and regular quotes."""
    data = (text if text.endswith("\n") else text + "\n").encode()
    if width < 2 or b"\0" in data:
        return None
    raw = np.frombuffer(data + bytes(8 * MOST_WORDS + 8), np.uint8)
    newlines, breaks = raw == ord("\n"), raw == ord(separator)
    breaks |= newlines
    if quoted := b'"' in data:
        breaks &= ~np.logical_xor.accumulate(raw == ord('"'))
        newlines &= breaks
    ends, n_rows = np.flatnonzero(breaks), np.count_nonzero(newlines)
    if len(ends) != n_rows * width or not breaks[len(data) - 1] or not newlines[ends[width - 1 :: width]].all():
        return None
    words = np.ndarray(len(raw) - 7, "<u8", raw, strides=(1,))  # the 8 bytes from each position on

    block = []
    for j, first in enumerate(_first_words(words, ends, width)):
        if first.max() < 2**56:  # no cell fills its word
            cells = _column([first])
        else:
            starts = (ends[j - 1 :: width] if j else np.append(-1, ends[width - 1 : -1 : width])) + 1
            cells = _long_column(data, words, first, starts, ends[j::width] - starts)
        if quoted and b'"' in (cells.values.tobytes() if is_packed(cells) else "".join(cells.values).encode()):
            if (unquoted := _unquoted(unpacked(cells))) is None:
                return None
            cells = unquoted
        block.append(cells)
    return block


def _first_words(words: np.ndarray, ends: np.ndarray, width: int) -> np.ndarray:
    """Each cell's first 8 bytes, by column. They are fetched in the file's order, in tiles that stay in cache."""
    firsts = np.empty((width, len(ends) // width), np.uint64)
    rows, offset = max(16, TILE_CELLS // width), 0
    for row in range(0, firsts.shape[1], rows):
        stops = ends[row * width : (row + rows) * width] - offset
        starts = np.append(0, stops[:-1] + 1)
        text = words[offset : offset + stops[-1] + 1]
        offset += len(text)
        tile = text.take(starts) & _KEEP_BYTES.take(stops - starts, mode="clip")
        firsts[:, row : row + rows] = tile.reshape(-1, width).T
    return firsts


def _long_column(data: bytes, words: np.ndarray, first: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Cells:
    if (longest := lengths.max()) > 8 * MOST_WORDS:
        return text_cells([data[k : k + n].decode() for k, n in zip(starts.tolist(), lengths.tolist(), strict=True)])
    rest = (words[k:][starts] & _KEEP_BYTES.take(lengths - k, mode="clip") for k in range(8, longest, 8))
    return _column([first, *rest])


def _column(parts: list[np.ndarray]) -> Cells:
    """Codes if a hash table tells the cells' words apart; otherwise, as the column has many texts, its cells packed."""

    def packed(rows: np.ndarray | slice) -> np.ndarray:
        joined = np.stack([part[rows] for part in parts], axis=1)
        return joined.astype("<u8", copy=False).view(f"S{8 * len(parts)}")[:, 0]

    for mix, bits in zip(_MIXES, (10, 14, 16), strict=True):
        keys = parts[0] * mix
        for part in parts[1:]:
            keys = (keys ^ part) * mix
        keys >>= np.uint64(64 - bits)
        slots, table = keys.view(np.int64), np.full(2**bits, -1, np.int32)
        table[slots] = np.arange(len(slots), dtype=np.int32)
        used = np.flatnonzero(table >= 0)
        if len(used) > 500:
            break
        if all(np.array_equal(part, part[table].take(slots)) for part in parts):
            ranks = np.empty(2**bits, code_type(len(used)))
            ranks[used] = np.arange(len(used))
            texts = np.array([cell.decode() for cell in packed(table[used]).tolist()], object)
            return Cells("text", texts, ranks.take(slots))
    return Cells("text", packed(slice(None)))


def _unquoted(cells: Cells) -> Cells | None:
    texts = []
    for text in cells.values:
        if '"' in text:
            if not (match := _QUOTED.fullmatch(text)):
                return None
            text = match[1].replace('""', '"')
        texts.append(text)
    return with_values(cells, np.array(texts, object))
