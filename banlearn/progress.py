"""A progress bar on stderr, which appears only once the work turns out to be long."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

PATIENCE = 1.5  # seconds
LOG_EVERY = 5.0  # seconds between lines, where stderr is a file

_listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("progress", default=None)


def report(stage: str, share: float) -> None:
    """Tell whoever is listening how far a stage has got, from 0 to 1."""
    if listener := _listener.get():
        listener(stage, share)


@contextmanager
def _listening(listener: Callable[[str, float], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def muted() -> AbstractContextManager[None]:
    """Ignore the reports of an inner job, which would keep resetting the outer one's bar."""
    return _listening(lambda _stage, _share: None)


@contextmanager
def showing(verbose: bool | None) -> Iterator[None]:
    """Show the reports made in this block. None means only on a terminal or in a notebook."""
    if verbose is False or _listener.get():
        yield
        return
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("", total=1)
    due = None

    def show(stage: str, share: float) -> None:
        nonlocal due
        due = due or monotonic() + PATIENCE
        if monotonic() < due:
            return
        if live:
            bar.update(task, description=stage, completed=share)
            bar.start()
        elif verbose:
            console.print(f"{stage}: {share:.0%}", highlight=False)
            due = monotonic() + LOG_EVERY

    try:
        with _listening(show):
            yield
    finally:
        if bar.live.is_started:
            bar.stop()
