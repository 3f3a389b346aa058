"""The program: its commands, and how any of them ends."""

import io
import signal
import sys
from typing import Any

import rich_click as click

from banlearn.cli.commands.drift import drift
from banlearn.cli.commands.evaluate import evaluate
from banlearn.cli.commands.explain import explain
from banlearn.cli.commands.export import export
from banlearn.cli.commands.fit import fit
from banlearn.cli.commands.impute import impute
from banlearn.cli.commands.predict import predict
from banlearn.cli.commands.query import query
from banlearn.cli.commands.report import report
from banlearn.cli.commands.sample import sample
from banlearn.cli.commands.show import show
from banlearn.cli.messages import showing_messages
from banlearn.version import __version__


class Program(click.RichGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.commands)  # in the order of their use, and not of the alphabet

    def invoke(self, ctx: Any) -> None:
        with showing_messages(ctx.args):
            super().invoke(ctx)


@click.group(
    cls=Program,
    commands=[fit, predict, evaluate, explain, show, query, sample, impute, drift, report, export],
    epilog="Example: banlearn fit data/vote.csv --target class -o vote.json",
    context_settings={"help_option_names": ["--help", "-h"]},
)
@click.rich_config({"options_table_help_sections": ["help", "required"]})
@click.version_option(__version__, message="%(version)s", help="Print the version.")
def app() -> None:
    """Learn a readable Bayesian-network classifier from a table, and predict with it."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal can't show isn't an error
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, and so removes any draft file
    app(prog_name="banlearn")
