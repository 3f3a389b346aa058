"""The files that commands write."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from banlearn import atomic
from banlearn.cli.terminal import tell
from banlearn.errors import BanlearnError

if TYPE_CHECKING:
    from banlearn.export.predictions import Columns


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[str | Path | None]) -> None:
    """Refuse, before the long work, an output that has no folder or would replace another file of this command."""
    taken = [Path(path).resolve() for path in inputs if path]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise BanlearnError(f"{path} would overwrite another file that this command uses. Choose another name.")
        if path.is_dir():
            raise BanlearnError(f"Can't write {path}: it is a folder.")
        if not path.parent.is_dir():
            raise BanlearnError(f"Can't write {path}: its folder is missing.")
        taken.append(path.resolve())


def rows_writer(output: Path | None, as_json: bool) -> Callable[[list[str], Iterable["Columns"]], None]:
    """Check the format now, and return a function that writes columns' names and blocks of rows in it."""
    from banlearn.export.predictions import writer_for

    suffix = output.suffix.lower() if output else ".csv"
    if as_json and output and suffix in (".parquet", ".xlsx"):
        raise BanlearnError(f"--json would write JSON into {output}. Leave out one of the two.")
    write = writer_for(".json" if as_json else suffix)

    def write_rows(names: list[str], blocks: Iterable["Columns"]) -> None:
        with atomic.replacing(output) if output else nullcontext(sys.stdout.buffer) as stream:
            write(stream, names, blocks)

    return write_rows


def write_picture(path: Path, draw: Callable[[Any], Any]) -> None:
    """`draw` fills the matplotlib figure that it is given."""
    from banlearn.export.formats import PICTURES, export_format
    from banlearn.report.pictures import canvas

    picture_format = export_format(path, PICTURES).removeprefix(".")
    atomic.write(path, canvas.render(draw(canvas.new_figure()), picture_format))
    tell(f"Wrote {path}")


def tell_of_export(path: Path, names: dict[str, Any] | None) -> None:
    """`names` is what `export` returned: the names of the nodes and states in the file."""
    tell(f"Wrote {path}")
    changes = []
    for name, entry in (names or {}).items():
        states = "; ".join(f"{state} as {new}" for state, new in entry["states"].items() if state != new)
        renamed = name if name == entry["name"] else f"{name} as {entry['name']}"
        if states:
            changes.append(f"  {renamed}: {states}")
        elif renamed != name:
            changes.append(f"  {renamed}")
    if changes:
        tell("\n".join(["The format allows only plain names, so it has:", *changes]))
