"""banlearn query"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import rich_click as click

from banlearn.cli import options
from banlearn.cli.terminal import columns, say, say_frame, say_json
from banlearn.errors import BanlearnError

if TYPE_CHECKING:
    from banlearn.model.model import Model

SHOWN_LINES = 10  # of classes, and of tests


@options.command("query m.json age=63 exang=yes", "query m.json age=63 --cost scan=400")
@options.model_argument
@click.argument("findings", metavar="[COLUMN=VALUE]...", nargs=-1, help="What is known.")
@click.option("--cost", metavar="COLUMN=X", multiple=True, help="A test's cost, if not 1. Repeatable.")
@options.json_option
def query(*, model_path: Path, findings: Sequence[str], cost: Sequence[str], as_json: bool) -> None:
    """Print the probabilities given any findings, and the tests worth doing next."""
    from banlearn.export.model_file import read_model
    from banlearn.model import questions
    from banlearn.reading.findings import read_finding

    model = read_model(model_path)
    known = {
        name: read_finding(model, name, text) for name, text in _by_attribute(model, findings, "A finding").items()
    }
    costs = {name: _cost(name, text) for name, text in _by_attribute(model, cost, "`cost=`").items()}
    probabilities = questions.query(model, known)
    tests = questions.next_test(model, known, costs or None).reset_index()
    if as_json:
        by_class = {str(label): chance for label, chance in probabilities.items()}
        say_json({"probabilities": by_class, "next_tests": tests.to_dict("records")})
        return
    likeliest = probabilities.sort_values(ascending=False, kind="stable")[:SHOWN_LINES]
    say(columns([["class", "probability"], *([str(label), f"{chance:.1%}"] for label, chance in likeliest.items())]))
    if len(tests):
        say_frame(tests[:SHOWN_LINES], False, "\nThe tests worth doing next, by their information in nats:")


def _by_attribute(model: "Model", texts: Sequence[str], what: str) -> dict[str, str]:
    """A name is matched exactly or, failing that, as the columns of a file are."""
    from banlearn.data.labels import name_key

    names = model.schema.names
    found = {}
    for typed, text in options.assignments(texts, what, "COLUMN=VALUE").items():
        alike = [name for name in names if name_key(name) == name_key(typed)]
        name = alike[0] if len(alike) == 1 else names[model.schema.index(typed)]
        if name in found:
            raise BanlearnError(f"{what} names {name!r} twice.")
        found[name] = text
    return found


def _cost(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError as error:
        raise BanlearnError(f"The cost of {name!r} must be a number above 0; got {text!r}.") from error
