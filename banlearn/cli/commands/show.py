"""banlearn show"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import rich_click as click

from banlearn.cli import options
from banlearn.cli.outputs import check_outputs, write_picture
from banlearn.cli.terminal import say, say_frame, say_json
from banlearn.errors import BanlearnError

if TYPE_CHECKING:
    from banlearn.model.model import Model


@options.command("show vote.json", "show vote.json --table crime", "show m.json --effect age --plot age.png")
@options.model_argument
@click.option("--table", metavar="COLUMN", help="Its probability table.")
@click.option("--effect", metavar="COLUMN", help="Its rows, rates and effect by level.")
@click.option("--plot", metavar="FILE", type=Path, help=f"Draw the effect: {options.PICTURE_FORMATS}.")
@click.option("--scorecard", is_flag=True, help="Points that add up to a row's score.")
@click.option("--points", metavar="X", default=600.0, help="The score at --odds. Default: 600.")
@options.scale_options
@options.positive_option
@options.json_option
def show(
    *,
    model_path: Path,
    table: str | None,
    effect: str | None,
    plot: Path | None,
    scorecard: bool,
    positive: str | None,
    as_json: bool,
    **scale: float,
) -> None:
    """Print a model's summary, or a probability table, an effect or its scorecard."""
    from banlearn.cli.models import load
    from banlearn.report.summary import describe, summary

    if (table is not None) + (effect is not None) + scorecard > 1:
        raise BanlearnError("Choose one of --table, --effect and --scorecard.")
    if plot and effect is None:
        raise BanlearnError("--plot draws an effect. Name its column with --effect.")
    check_outputs([plot], [model_path])
    model = load(model_path, positive)
    if table is not None:
        _show_table(model, table, as_json)
    elif effect is not None:
        _show_effect(model, effect, plot, as_json)
    elif scorecard:
        _show_scorecard(model, as_json, **scale)
    elif as_json:
        say_json(describe(model))
    else:
        say(summary(model))


def _show_table(model: "Model", name: str, as_json: bool) -> None:
    import pandas as pd

    from banlearn.data.cells import plain

    table = model.probability_table(name)
    if as_json:
        rows = [list(map(plain, row)) for row in table.index.to_frame().to_numpy(object)]
        states = list(map(plain, table.columns))
        say_json({"given": table.index.names, "rows": rows, "states": states, "table": table.to_numpy().tolist()})
    else:
        with pd.option_context("display.max_colwidth", None):
            say(table.to_string(float_format="{:.4f}".format))


def _show_effect(model: "Model", name: str, plot: Path | None, as_json: bool) -> None:
    from banlearn.report.effects import EffectTables
    from banlearn.report.pictures import effect

    tables = EffectTables(model)
    table = tables.effect(name)
    table.insert(0, "level", table.index.astype(str))
    if plot:
        write_picture(plot, partial(effect.draw, tables, name))
    say_frame(table, as_json, f"{name}, with its {tables.meaning}:")


def _show_scorecard(model: "Model", as_json: bool, points: float, odds: float, pdo: float) -> None:
    from banlearn.model.points import PointScale
    from banlearn.report.scorecard import scorecard

    scale = PointScale.of(model, points, odds, pdo)
    good = model.classes[scale.good]
    heading = f"{points:g} points are odds of {odds:g} to 1 for {good}, and {pdo:g} more double them."
    say_frame(scorecard(model, scale), as_json, heading)
