"""banlearn export"""

from functools import partial
from pathlib import Path
from typing import Any

import rich_click as click

from banlearn.cli import options
from banlearn.cli.outputs import check_outputs, tell_of_export
from banlearn.cli.terminal import say_json

_sql = partial(click.option, panel="For .sql")


@options.command(
    "export vote.json vote.png",
    "export m.json m.sql --dialect postgres --table applicants --keep id --points --reasons 3",
)
@options.model_argument
@click.argument("file", type=Path, help=options.EXPORT_FORMATS)
@options.json_option
@_sql("--dialect", metavar="NAME", help="duckdb (the default), postgres or sqlite.")
@_sql("--table", metavar="NAME", help="The table to read. Default: data.")
@_sql("--keep", metavar="COLUMN", multiple=True, help="Copy it to the result. Repeatable.")
@_sql("--reasons", metavar="K", type=click.IntRange(1), help="Add each row's K strongest reasons.")
@options.points_option
@options.scale_options
@options.positive_option
def export(
    *,
    model_path: Path,
    file: Path,
    points: float | None,
    odds: float,
    pdo: float,
    positive: str | None,
    as_json: bool,
    **sql_options: Any,
) -> None:
    """Write a model for another tool. The suffix picks the format."""
    from banlearn.cli.models import load
    from banlearn.export import formats

    options.check_scale()
    check_outputs([file], [model_path])
    formats.export_format(file)
    if points is not None:
        sql_options["points"] = {"points": points, "odds": odds, "pdo": pdo}
    names = formats.export(load(model_path, positive), file, **options.given(sql_options))
    tell_of_export(file, None if as_json else names)
    if as_json:
        say_json({"file": str(file), "names": names})
