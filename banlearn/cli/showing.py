"""The command that looks into a saved model."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from banlearn import atomic
from banlearn.cli.frames import say_frame
from banlearn.cli.options import Shown, check_outputs
from banlearn.cli.terminal import say, say_json, tell
from banlearn.data.cells import plain
from banlearn.errors import BanlearnError
from banlearn.export.formats import PICTURES, export_format
from banlearn.export.model_file import read_model
from banlearn.report.effects import EffectTables, good_class, scorecard
from banlearn.report.pictures import canvas, effect
from banlearn.report.summary import summary


def show(path: Path, shown: Shown, as_json: bool) -> None:
    model = read_model(path)
    if (shown.table is not None) + (shown.effect is not None) + shown.scorecard > 1:
        raise BanlearnError("Choose one of `table=`, `effect=` and `scorecard=`.")
    if shown.plot and shown.effect is None:
        raise BanlearnError("`plot=` draws an effect. Name its column with `effect=`.")
    if shown.positive is not None:
        model = replace(model, positive=model.positive_class(shown.positive))
    if shown.table is not None:
        _say_table(model.probability_table(shown.table), as_json)
    elif shown.effect is not None:
        check_outputs([shown.plot] if shown.plot else [], [path])
        _show_effect(EffectTables(model), shown.effect, shown.plot, as_json)
    elif shown.scorecard:
        anchor = f"{shown.points:g} points are odds of {shown.odds:g} to 1 for {good_class(model)}"
        card = scorecard(model, shown.points, shown.odds, shown.pdo)
        say_frame(card, as_json, f"{anchor}, and {shown.pdo:g} more double them.")
    elif as_json:
        say_json(model.describe())
    else:
        say(summary(model))


def _show_effect(tables: EffectTables, name: str, plot: Path | None, as_json: bool) -> None:
    table = tables.effect(name)
    table.insert(0, "level", table.index.astype(str))
    if plot:
        picture_format = export_format(plot, PICTURES)[1:]
        atomic.write(plot, canvas.render(effect.draw(tables, name, canvas.new_figure()), picture_format))
        tell(f"Wrote {plot}")
    say_frame(table, as_json, f"{name}, with its {tables.meaning}:")


def _say_table(table: pd.DataFrame, as_json: bool) -> None:
    if as_json:
        rows = [list(map(plain, row)) for row in table.index.to_frame().to_numpy(object)]
        states = list(map(plain, table.columns))
        say_json({"given": table.index.names, "rows": rows, "states": states, "table": table.to_numpy().tolist()})
    else:
        with pd.option_context("display.max_colwidth", None):
            say(table.to_string(float_format="{:.4f}".format))
