"""banlearn query"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich_click as click

from banlearn.cli import options
from banlearn.cli.model_options import number
from banlearn.cli.terminal import columns, say, say_frame, say_json
from banlearn.errors import BanlearnError
from banlearn.report.percentages import percent

if TYPE_CHECKING:
    import pandas as pd

    from banlearn.model.model import Model

SHOWN_LINES = 10  # of classes, and of tests
NOTHING_TO_LEARN = 1e-9  # nats; less information than this is rounding


@options.command(
    "query m.json age=63 exang=yes --cost scan=400",
    "query m.json age='>50' pain=dull,sharp scan=clear:0.2,shadow:0.8",
    "query m.json age=40..60 class=ill --about chol",
)
@options.model_argument
@options.findings_argument
@click.option("--about", metavar="COLUMN", help="Ask about this column, and not about the class.")
@click.option("--cost", metavar="COLUMN=X", multiple=True, help="A test's cost, if not 1. Repeatable.")
@options.json_option
def query(*, model_path: Path, findings: Sequence[str], about: str | None, cost: Sequence[str], as_json: bool) -> None:
    """Print the probabilities given any findings, and the tests worth doing next."""
    from banlearn.cli.findings import by_column, column_named, read_findings
    from banlearn.cli.models import load
    from banlearn.model import questions

    model = load(model_path)
    known = read_findings(model, findings)
    costs = {name: number(text) for name, text in by_column(model, cost, "--cost").items()}
    about = model.schema.target.name if about is None else column_named(model, about)
    if about == model.schema.target.name:
        _say_classes(model, questions.query(model, known), questions.next_test(model, known, costs or None), as_json)
    elif costs:
        raise BanlearnError("--cost ranks the tests for the class, so it can't be used with --about.")
    else:
        _say_levels(about, questions.query(model, known, about), as_json)


def _say_levels(name: str, probabilities: "pd.Series", as_json: bool) -> None:
    if as_json:
        say_json({"about": name, "probabilities": _by_text(probabilities)})
    else:
        say(columns([[name, "probability"], *([str(level), percent(p)] for level, p in probabilities.items())]))


def _say_classes(model: "Model", probabilities: "pd.Series", tests: "pd.DataFrame", as_json: bool) -> None:
    from banlearn.data.cells import plain

    answer: dict[str, Any] = {"probabilities": _by_text(probabilities)}
    if model.costs is not None:
        answer["decision"] = plain(model.decide(probabilities.to_numpy()[None])[0])
        answer["expected_costs"] = dict(
            zip(answer["probabilities"], probabilities.to_numpy() @ model.costs, strict=True)
        )
    if as_json:
        say_json(answer | {"next_tests": tests.reset_index().to_dict("records")})
        return
    likeliest = probabilities.sort_values(ascending=False, kind="stable")[:SHOWN_LINES]
    say(columns([["class", "probability"], *([str(label), percent(p)] for label, p in likeliest.items())]))
    if "decision" in answer:
        cheapest = sorted(answer["expected_costs"].items(), key=lambda item: item[1])[:SHOWN_LINES]
        expected = ", ".join(f"{cost:,.3f} for {label}" for label, cost in cheapest)
        say(f"\nThe decision is {answer['decision']}, which has the least expected cost: {expected}.")
    if tests.information.max() > NOTHING_TO_LEARN:
        heading = "\nThe tests worth doing next, by their information in nats:"
        say_frame(tests[:SHOWN_LINES].reset_index(), False, heading)


def _by_text(probabilities: "pd.Series") -> dict[str, float]:
    return {str(state): chance for state, chance in probabilities.items()}
