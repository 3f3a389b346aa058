"""Print a DataFrame of results."""

import pandas as pd

from banlearn.cli.terminal import columns, say, say_json

SMALL = 0.01  # a column that stays under this gets significant digits in place of three decimals


def say_frame(frame: pd.DataFrame, as_json: bool, heading: str) -> None:
    if as_json:
        say_json(frame.astype(object).where(frame.notna(), None).to_dict("records"))
        return
    cells = zip(*(_texts(column) for _, column in frame.items()), strict=True)
    say(f"{heading}\n\n{columns([list(frame.columns), *map(list, cells)])}")


def _texts(column: pd.Series) -> list[str]:
    form = ""
    if column.dtype == float:
        is_whole = (column.dropna() % 1 == 0).all()
        form = ",.0f" if is_whole else ".2e" if column.abs().max() < SMALL else ".3f"
    return ["" if pd.isna(value) else format(value, form) for value in column]
