"""The command that writes a model for another tool."""

from pathlib import Path
from typing import Any

from banlearn.cli.options import SqlOptions, check_outputs, given
from banlearn.cli.terminal import say_json, tell
from banlearn.export import formats
from banlearn.export.model_file import read_model
from banlearn.model.model import Model


def export(model: Path, path: Path, as_json: bool, sql: SqlOptions) -> None:
    check_outputs([path], [model])
    formats.export_format(path)
    names = write_export(read_model(model), path, quiet=as_json, **given(sql))
    if as_json:
        say_json({"file": str(path), "names": names})


def write_export(model: Model, path: Path, quiet: bool, **sql_options: Any) -> dict[str, Any] | None:
    """Export, and tell the user of the names that the format made us change."""
    names = formats.export(model, path, **sql_options)
    tell(f"Wrote {path}")
    changes = []
    for name, entry in (names or {}).items():
        states = [f"{state} as {new}" for state, new in entry["states"].items() if state != new]
        if states or name != entry["name"]:
            renamed = name if name == entry["name"] else f"{name} as {entry['name']}"
            changes.append(f"  {renamed}{': ' * bool(states)}{'; '.join(states)}")
    if changes and not quiet:
        tell("\n".join(["The format allows only plain names, so it has:", *changes]))
    return names
