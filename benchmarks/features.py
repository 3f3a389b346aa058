"""Time every public feature, through Python and the commands, on a small table, and on a large one and its kin.

The kin have ten times the rows, columns, classes or levels. Their figures are multiples of the large table's time, so a
feature that grows faster than its job shows as a figure well above 10. Commands run in this process, without start-up.
"""

import argparse
import sqlite3
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir, closing
from dataclasses import dataclass, replace
from functools import cached_property

import duckdb
import matplotlib.pyplot as plt
import numpy as np
import onnxruntime
import pandas as pd
from click.testing import CliRunner
from common import planted

from banlearn import BANClassifier, BanlearnError, TunedBANClassifier, load, read_table, score_structure
from banlearn.cli.app import app

GAP_SHARE = 0.1
NUMBER_EVERY = 4  # Every fourth column holds numbers.
LONG_JOB = 0.5  # A job of fewer seconds is run again, and the quicker run counts.


@dataclass(frozen=True)
class Shape:
    rows: int = 10_000
    columns: int = 16
    classes: int = 2
    levels: int = 4


LARGE = Shape()
SHAPES = {
    "small": Shape(rows=300, columns=6),
    "large": LARGE,
    **{f"{name} ×10": replace(LARGE, **{name: 10 * size}) for name, size in vars(LARGE).items()},
}


class Bench:
    """A table, and what the jobs need of it, each made once."""

    def __init__(self, shape: Shape) -> None:
        rng = np.random.default_rng(0)
        X, self.y, _ = planted(shape.rows, shape.columns, shape.levels, shape.classes)
        for name in X.columns[::NUMBER_EVERY]:
            X[name] = (X[name].cat.codes + rng.normal(size=len(X))).round(3)
        self.X = X.mask(rng.random(X.shape) < GAP_SHARE)
        self.findings = X.iloc[0, 1:4].to_dict()
        self.X.assign(label=self.y).to_csv("t.csv", index=False)
        self.model = BANClassifier(n_jobs=1).fit(self.X, self.y.rename("label"))
        self.model.save("m.json")

    def fit(self, kind: type = BANClassifier, **options: object) -> object:
        return kind(n_jobs=1, **options).fit(self.X, self.y)

    def in_chunks(self) -> object:
        model = BANClassifier(n_jobs=1)
        for rows in np.array_split(np.arange(len(self.X)), 10):
            model.partial_fit(self.X.iloc[rows], self.y.iloc[rows])
        return model.structure_

    @cached_property
    def plain_table(self) -> pd.DataFrame:
        return self.X.astype(dict.fromkeys(self.X.select_dtypes("category"), object))

    def in_duckdb(self) -> object:
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.register("t", self.X)
            return connection.sql(self.model.to_sql("t")).fetchnumpy()

    def in_sqlite(self) -> object:
        with closing(sqlite3.connect(":memory:")) as connection:
            self.plain_table.to_sql("t", connection)
            return connection.execute(self.model.to_sql("t", "sqlite")).fetchall()

    def in_onnx(self) -> object:
        self.model.export("m.onnx")
        table = self.plain_table
        inputs = {name: np.array(each.fillna("") if each.dtype == object else each) for name, each in table.items()}
        return onnxruntime.InferenceSession("m.onnx").run(None, inputs)


def command(line: str) -> Callable[[Bench], None]:
    def run(bench: Bench) -> None:
        result = CliRunner().invoke(app, line.format(rows=len(bench.X)).split(), catch_exceptions=False)
        if result.exit_code:
            raise BanlearnError(result.stderr)

    return run


COMMANDS = [
    "fit t.csv -t label --n-jobs 1",
    "evaluate t.csv -t label --n-jobs 1",
    "evaluate t.csv --model m.json",
    "predict m.json t.csv --proba -o out.csv",
    "predict m.json t.csv --reasons 3 -o out.csv",
    "explain m.json t.csv --row 5",
    "show m.json",
    "query m.json a1=v0 --about a2",
    "sample m.json {rows} -o out.csv",
    "impute m.json t.csv -o out.csv",
    "drift m.json t.csv",
    "report m.json t.csv -o out.html",
    "export m.json out.sql",
]
JOBS: dict[str, Callable[[Bench], object]] = {
    "read_table": lambda b: read_table("t.csv"),
    "fit": lambda b: b.fit(),
    "fit, two parents": lambda b: b.fit(max_parents=2),
    "fit, max_attributes=auto": lambda b: b.fit(max_attributes="auto"),
    "fit, tuned": lambda b: b.fit(TunedBANClassifier),
    "fit, tuned, subtypes=1": lambda b: b.fit(TunedBANClassifier, subtypes=1),
    "partial_fit, 10 chunks": Bench.in_chunks,
    "bootstrap, n=5": lambda b: b.model.bootstrap(b.X, b.y, n=5).interval(b.X[:100]),
    "score_structure": lambda b: score_structure(b.X, b.y, b.model.structure_.arcs),
    "predict_proba": lambda b: b.model.predict_proba(b.X),
    "predict_proba, one row": lambda b: b.model.predict_proba(b.X[:1]),
    "explain": lambda b: b.model.explain(b.X),
    "reasons": lambda b: b.model.reasons(b.X),
    "points": lambda b: b.model.points(b.X),
    "scorecard": lambda b: b.model.scorecard(),
    "effect": lambda b: b.model.effect("a1"),
    "arc_probabilities": lambda b: b.model.arc_probabilities(),
    "query": lambda b: b.model.query(b.findings, about="a0"),
    "next_test": lambda b: b.model.next_test(b.findings),
    "sample": lambda b: b.model.sample(len(b.X)),
    "impute": lambda b: b.model.impute(b.X),
    "score_samples": lambda b: b.model.score_samples(b.X),
    "drift": lambda b: b.model.drift(b.X),
    "summary": lambda b: b.model.summary(),
    "plot": lambda b: plt.close(b.model.plot()),
    "report": lambda b: b.model.report("out.html", b.X, b.y),
    "save and load": lambda b: (b.model.save("out.json"), load("out.json")),
    "export .dot": lambda b: b.model.export("out.dot"),
    "export .xmlbif": lambda b: b.model.export("out.xmlbif"),
    "SQL in DuckDB": Bench.in_duckdb,
    "SQL in SQLite": Bench.in_sqlite,
    "ONNX in onnxruntime": Bench.in_onnx,
    **{f"banlearn {line}": command(line) for line in COMMANDS},
}


def cpu_seconds(job: Callable[[Bench], object], bench: Bench) -> float:
    """NaN where the job is refused, as points are for many classes."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < LONG_JOB:
        start = time.process_time()
        try:
            job(bench)
        except BanlearnError:
            return np.nan
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", default=[""], help="the jobs whose names have any of these texts")
    parser.add_argument("--skip", nargs="*", default=[], help="likewise, the jobs to leave out")
    options = parser.parse_args()
    names = [
        name
        for name in JOBS
        if any(map(name.__contains__, options.only)) and not any(map(name.__contains__, options.skip))
    ]
    warnings.simplefilter("ignore")
    plt.switch_backend("Agg")
    times = pd.DataFrame(index=names, dtype=float)
    for label, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            bench = Bench(shape)
            times[label] = [cpu_seconds(JOBS[name], bench) for name in names]
    growth = times.filter(like="×").div(times["large"], axis=0)
    table = pd.concat([(1000 * times[["small", "large"]]).add_suffix(", ms"), growth], axis=1)
    print(table.to_string(float_format="{:,.1f}".format, na_rep="refused"))


if __name__ == "__main__":
    main()
