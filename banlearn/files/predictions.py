"""Write rows of results as CSV that a spreadsheet shows and doesn't run."""

import re

import pandas as pd

# A sign alone, a signed number or a signed word, such as +, -1 or -ve, computes nothing.
_HARMLESS = re.compile(r"[-+/ =@]*|[-+] ?[$€£]?[\d.,]+(?:[eE][-+]?\d+)? ?%?|[-+](?:[^\W\d]| )+")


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
    return frame.to_csv(index=False, header=header, sep=separator, lineterminator="\n").encode()
