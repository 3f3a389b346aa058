"""Write rows of results as CSV that a spreadsheet shows and doesn't run."""

import re

import pandas as pd

# A sign alone, a signed number or a signed word, such as +, -1 or -ve, computes nothing.
_HARMLESS = re.compile(r"[-+/ =@]*|[-+] ?[$€£]?[\d.,]+(?:[eE][-+]?\d+)? ?%?|[-+](?:[^\W\d]| )+")
_QUOTED_OR_LINE_END = re.compile(r'("[^"]*")|\r\n')


def as_text(value: object) -> object:
    """Put an apostrophe before a text that a spreadsheet would take for a formula."""
    if isinstance(value, str) and value.lstrip()[:1] in ("=", "+", "-", "@") and not _HARMLESS.fullmatch(value.strip()):
        return "'" + value
    return value


def to_csv(frame: pd.DataFrame, header: bool, separator: str = ",") -> bytes:
    frame = frame.rename(columns=as_text)
    for name, column in frame.items():
        if column.dtype.kind not in "biufM":
            frame[name] = column.astype("category").map(as_text, na_action="ignore")
    # Python's writer quotes a cell for a carriage return only where lines end in one.
    text = frame.to_csv(index=False, header=header, sep=separator, lineterminator="\r\n")
    return (
        _QUOTED_OR_LINE_END.sub(lambda match: match[1] or "\n", text).encode()
        if '"' in text
        else text.replace("\r\n", "\n").encode()
    )
