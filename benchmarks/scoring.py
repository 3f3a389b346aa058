"""Time one row beside LightGBM's booster, the command beside importing pandas, and SQL and ONNX beside Python."""

import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
from common import planted, seconds
from lightgbm import LGBMClassifier

from banlearn import BANClassifier, TunedBANClassifier

TABLE = Path(__file__).parents[1] / "data" / "german.csv"
JOBS = [  # The engine, the model, the rows and their share of gaps.
    ("SQLite", "a chain of 100", 1, 0),
    ("SQLite", "a chain of 240", 1, 0.5),
    ("SQLite", "a chain of 30", 10_000, 0),
    ("SQLite", "a chain of 30", 10_000, 0.3),
    ("DuckDB", "a chain of 240", 1, 0.5),
    ("DuckDB", "30 columns, 32 subtypes", 1, 0),
    ("DuckDB", "30 columns, 32 subtypes", 10_000, 0),
    ("DuckDB", "german", 1_000_000, 0),
    ("DuckDB", "german, 4 subtypes", 1_000_000, 0.2),
    ("ONNX", "car, 32 subtypes", 100_000, 0),
]


def microseconds(job) -> float:
    return min(timeit.repeat(job, number=200, repeat=7)) / 200 * 1e6


def one_row(clf: TunedBANClassifier, X: pd.DataFrame, y: pd.Series, folder: Path) -> None:
    is_number = X.dtypes.map(pd.api.types.is_numeric_dtype)
    numbers = X.apply(lambda column: column if is_number[column.name] else pd.factorize(column)[0]).to_numpy(float)
    booster = LGBMClassifier(verbose=-1).fit(numbers, y).booster_
    clf.export(folder / "m.onnx")
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    frame = X[:1]
    feed = {name: frame[name].to_numpy(float if is_number[name] else object) for name in X}
    findings = X.iloc[0].to_dict()
    few = dict(list(findings.items())[:3])
    jobs = {
        "LightGBM's Booster.predict": lambda: booster.predict(numbers[:1]),
        "query, complete row": lambda: clf.query(findings),
        "query, three findings": lambda: clf.query(few),
        "onnxruntime": lambda: session.run(None, feed),
        "predict_proba": lambda: clf.predict_proba(frame),
    }
    times = {name: microseconds(job) for name, job in jobs.items()}
    for name, taken in times.items():
        print(f"{name:28}{taken:8.0f} µs {taken / next(iter(times.values())):6.1f}× LightGBM's")


def command(clf: TunedBANClassifier, X: pd.DataFrame, folder: Path) -> None:
    clf.save(folder / "m.json")
    X[:100].to_csv(folder / "new.csv", index=False)
    lines = [["-c", "import pandas"], ["-m", "banlearn", "predict", folder / "m.json", folder / "new.csv"]]
    jobs = [lambda line=line: subprocess.check_output([sys.executable, *line]) for line in lines]
    importing, predicting = np.min([[seconds(job, 1) for job in jobs] for _ in range(9)], axis=0)  # in turns
    print(f"import pandas {importing:.2f} s; banlearn predict {predicting:.2f} s, {predicting / importing:.2f}× that")


def prepared(engine: str, clf, rows: pd.DataFrame, folder: Path):
    """A call that scores the rows, which the engine already holds, on one thread."""
    if engine == "ONNX":
        clf.export(folder / "m.onnx")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(folder / "m.onnx", options)
        feed = {
            each.name: rows[each.name].to_numpy(object, na_value="")
            if "string" in each.type
            else rows[each.name].to_numpy(float)
            for each in session.get_inputs()
        }
        return lambda: session.run(None, feed)
    if engine == "SQLite":
        connection = sqlite3.connect(":memory:")
        rows.to_sql("t", connection)
    else:
        connection = duckdb.connect(config={"threads": 1})
        connection.execute("SET enable_progress_bar = false")
        connection.from_df(rows).create("t")
    query = f"CREATE TABLE scored AS {clf.to_sql('t', engine)}"
    return lambda: connection.execute(query)


def cpu_seconds(job) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def peak_megabytes() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measured(engine: str, clf, X: pd.DataFrame, n_rows: int, gap_share: float) -> str:
    """Run it in a process of its own, so that it can't reuse the memory that another job has freed."""
    rows = X.sample(n_rows, replace=True, random_state=0, ignore_index=True)
    rows = rows.astype(dict.fromkeys(X.select_dtypes("category"), "string"))
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < gap_share)
    with tempfile.TemporaryDirectory() as folder:
        job = prepared(engine, clf, rows, Path(folder))
        Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the peak so far.
        before = peak_megabytes()
        taken = cpu_seconds(job)
        added = peak_megabytes() - before
    python = cpu_seconds(lambda: clf.predict_proba(rows))
    return f"{taken:6.2f} s, {taken / python:5.1f}× predict_proba's; the peak memory rose by {added:.0f} MB"


def chain(n_attributes: int) -> tuple[BANClassifier, pd.DataFrame]:
    X, y, _ = planted(2_000, n_attributes, 4, 2)
    return BANClassifier(required_arcs=list(pairwise(X.columns))).fit(X, y), X


def tuned(X: pd.DataFrame, y: pd.Series, subtypes: int) -> tuple[TunedBANClassifier, pd.DataFrame]:
    return TunedBANClassifier(subtypes=subtypes).fit(X, y), X


def engines(german: pd.DataFrame, labels: pd.Series) -> None:
    car = pd.read_csv(TABLE.with_name("car.csv"))
    models = {
        "a chain of 30": chain(30),
        "a chain of 100": chain(100),
        "a chain of 240": chain(240),
        "30 columns, 32 subtypes": tuned(*planted(2_000, 30, 4, 2)[:2], 32),
        "german": tuned(german, labels, 1),
        "german, 4 subtypes": tuned(german, labels, 4),
        "car, 32 subtypes": tuned(car.drop(columns="class"), car["class"], 32),
    }
    for engine, name, n_rows, gap_share in JOBS:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            result = pool.submit(measured, engine, *models[name], n_rows, gap_share).result()
        print(f"{engine:7}{name:25}{n_rows:>10,} rows, {gap_share:4.0%} gaps: {result}", flush=True)


def main() -> None:
    X = pd.read_csv(TABLE)
    y = X.pop("class")
    plain = TunedBANClassifier(subtypes=1).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        one_row(plain, X, y, Path(folder))
        command(plain, X, Path(folder))
    engines(X, y)


if __name__ == "__main__":
    main()
