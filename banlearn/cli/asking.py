"""The command that asks a model about one case."""

from pathlib import Path

from banlearn.cli.frames import say_frame
from banlearn.cli.options import assignments
from banlearn.cli.terminal import columns, say, say_json
from banlearn.errors import BanlearnError
from banlearn.export.model_file import read_model
from banlearn.model import questions
from banlearn.model.model import Model
from banlearn.reading.findings import read_finding
from banlearn.reading.options import name_key

SHOWN_LINES = 10  # of classes, and of tests


def query(path: Path, texts: list[str], cost_texts: list[str], as_json: bool) -> None:
    model = read_model(path)
    findings = {
        name: read_finding(model, name, text) for name, text in _by_attribute(model, texts, "A finding").items()
    }
    costs = {name: _cost(name, text) for name, text in _by_attribute(model, cost_texts, "`cost=`").items()}
    probabilities = questions.query(model, findings)
    tests = questions.next_test(model, findings, costs or None).reset_index()
    if as_json:
        by_class = {str(label): chance for label, chance in probabilities.items()}
        say_json({"probabilities": by_class, "next_tests": tests.to_dict("records")})
        return
    likeliest = probabilities.sort_values(ascending=False, kind="stable")[:SHOWN_LINES]
    say(columns([["class", "probability"], *([str(label), f"{chance:.1%}"] for label, chance in likeliest.items())]))
    if len(tests):
        say_frame(tests[:SHOWN_LINES], False, "\nThe tests worth doing next, by their information in nats:")


def _by_attribute(model: Model, texts: list[str], what: str) -> dict[str, str]:
    """A name is matched exactly or, failing that, as the columns of a file are."""
    names = model.schema.names
    found = {}
    for typed, text in assignments(texts, what, "COLUMN=VALUE").items():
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
