"""Time fit and predict beside R's bnlearn, pgmpy and pyAgrum, on tables already in memory as categoricals."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import warnings
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired

import pandas as pd
from common import planted, seconds

PREDICTED_ROWS = 100_000

BNLEARN = """
suppressMessages(library(bnlearn)); args <- commandArgs(TRUE)
d <- read.csv(args[1], colClasses = "factor")
best <- function(job) min(replicate(3, system.time(job())[["elapsed"]]))
fit <- function() bn.fit(tree.bayes(d, "class"), d, method = "bayes")
if (args[2] == "fit") cat(best(fit)) else {
  model <- fit(); rows <- d[1:as.integer(args[3]), ]
  cat(best(function() predict(model, rows, prob = TRUE)))
}
"""


def ours():
    from banlearn import BANClassifier

    return lambda X, y: BANClassifier().fit(X, y), lambda model, X: model.predict_proba(X)


def pgmpy():
    from pgmpy.estimators import TreeSearch
    from pgmpy.models import DiscreteBayesianNetwork

    def fit(X, y):
        table = X.assign(**{"class": y})
        tree = TreeSearch(table, root_node=X.columns[0]).estimate("tan", "class", show_progress=False)
        return DiscreteBayesianNetwork(tree.edges()).fit(table)

    return fit, lambda model, X: model.predict_probability(X)


def pyagrum():
    from pyagrum.skbn import createBNClassifier

    return lambda X, y: createBNClassifier(learningMethod="TAN").fit(X, y), lambda model, X: model.predict_proba(X)


def measure(tool: str, job: str, path: str, repeats: int) -> float:
    """Runs in a process of its own, so that each tool starts cold and can be stopped."""
    warnings.simplefilter("ignore")
    X = pd.read_pickle(path)
    y = X.pop("class")
    if job == "read":
        columns = [column.array.codes for _, column in X.items()]
        return seconds(lambda: [codes.max() for codes in columns])
    fit, predict = {"banlearn": ours, "pgmpy": pgmpy, "pyagrum": pyagrum}[tool]()
    if job == "fit":
        return seconds(lambda: fit(X, y), repeats)
    model, rows = fit(X, y), X[:PREDICTED_ROWS]
    return seconds(lambda: predict(model, rows), repeats)


def run(command: list[str], timeout: float, kernels: str = "auto") -> float | str:
    environment = os.environ | {"BANLEARN_KERNELS": kernels}
    with Popen(command, stdout=PIPE, stderr=PIPE, text=True, env=environment, start_new_session=True) as child:
        try:
            output, errors = child.communicate(timeout=timeout)
        except TimeoutExpired:
            return f"timed out at {timeout:.0f} s"
        finally:
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)  # its workers too, or they would slow the next tool
    return f"failed: {errors.strip().splitlines()[-1:]}" if child.returncode else float(output.split()[-1])


def compare(job: str, folder: Path, options: argparse.Namespace) -> dict[str, float | str]:
    def python(tool: str, job: str, repeats: int = 1, kernels: str = "auto", needs: str | None = None) -> float | str:
        if not find_spec(needs or tool):
            return "absent"
        command = [sys.executable, __file__, "--measure", tool, job, str(folder / "table.pkl"), str(repeats)]
        return run(command, options.timeout, kernels)

    rscript = [options.rscript, "-e", BNLEARN.strip(), str(folder / "table.csv"), job, str(PREDICTED_ROWS)]
    times = {"bnlearn": run(rscript, 600) if shutil.which(options.rscript) else "absent"}
    times["banlearn, no extras"] = python("banlearn", job, 5, "numpy")
    if job == "fit":
        times["banlearn[fast], warm"] = python("banlearn", job, 8, needs="numba")
        times["banlearn[fast], first fit"] = python("banlearn", job, needs="numba")
        times["the same, forced to load numba"] = python("banlearn", job, kernels="numba", needs="numba")
        times["reading the codes once"] = python("banlearn", "read")
    return times | {tool: python(tool, job) for tool in options.peers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--connect4", help="UCI's connect-4 as a CSV, with the label in a column named class")
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has bnlearn")
    parser.add_argument("--peers", nargs="*", default=["pgmpy", "pyagrum"])
    parser.add_argument("--timeout", type=float, default=60)
    parser.add_argument("--measure", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(measure(*options.measure[:3], int(options.measure[3])))
    tables = {
        "1,000,000 × 50 × 4 levels": (pd.concat(planted(1_000_000, 50, 4, 3)[:2], axis=1), ["fit", "predict"]),
        "20,000 × 1,000 × 2 levels": (pd.concat(planted(20_000, 1_000, 2, 2)[:2], axis=1), ["fit"]),
    }
    if options.connect4:
        tables["connect-4, 60,000 rows"] = pd.read_csv(options.connect4, dtype="category", nrows=60_000), ["fit"]
    for name, (table, jobs) in tables.items():
        with tempfile.TemporaryDirectory() as folder:
            table.to_pickle(Path(folder, "table.pkl"))
            table.to_csv(Path(folder, "table.csv"), index=False)
            for job in jobs:
                print(f"{job}: {name}" + f", {PREDICTED_ROWS:,} rows of it" * (job == "predict"))
                times = compare(job, Path(folder), options)
                for tool, time in times.items():
                    peer = times["bnlearn"]
                    ratio = f"{peer / time:8.2f}× bnlearn's speed" if {type(peer), type(time)} == {float} else ""
                    print(f"  {tool:32}{time if isinstance(time, str) else f'{time:8.3f} s'}{ratio}", flush=True)


if __name__ == "__main__":
    main()
