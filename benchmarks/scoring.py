"""Time one row beside LightGBM's booster, the command beside importing pandas, and SQL on a million rows."""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
from common import seconds
from lightgbm import LGBMClassifier

from banlearn import TunedBANClassifier

TABLE = Path(__file__).parents[1] / "data" / "german.csv"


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
    for name, time in times.items():
        print(f"{name:28}{time:8.0f} µs {time / next(iter(times.values())):6.1f}× LightGBM's")


def command(clf: TunedBANClassifier, X: pd.DataFrame, folder: Path) -> None:
    clf.save(folder / "m.json")
    X[:100].to_csv(folder / "new.csv", index=False)
    lines = [["-c", "import pandas"], ["-m", "banlearn", "predict", folder / "m.json", folder / "new.csv"]]
    jobs = [lambda line=line: subprocess.check_output([sys.executable, *line]) for line in lines]
    importing, predicting = np.min([[seconds(job, 1) for job in jobs] for _ in range(9)], axis=0)  # in turns
    print(f"import pandas {importing:.2f} s; banlearn predict {predicting:.2f} s, {predicting / importing:.2f}× that")


def warehouse(clf: TunedBANClassifier, X: pd.DataFrame) -> None:
    complete = X.sample(1_000_000, replace=True, random_state=0, ignore_index=True)
    for share in (0, 0.2):
        rows = complete.mask(np.random.default_rng(0).random(complete.shape) < share)
        with duckdb.connect() as connection:
            connection.from_df(rows).create("applicants")
            query = f"CREATE OR REPLACE TABLE scored AS {clf.to_sql('applicants')}"
            sql = seconds(lambda query=query, connection=connection: connection.execute(query), 2)
        python = seconds(lambda rows=rows: clf.predict_proba(rows), 2)
        print(f"  {share:.0%} gaps: DuckDB {sql:.1f} s; predict_proba {python:.1f} s")


def main() -> None:
    X = pd.read_csv(TABLE)
    y = X.pop("class")
    plain = TunedBANClassifier(subtypes=1).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        one_row(plain, X, y, Path(folder))
        command(plain, X, Path(folder))
    for name, clf in {"plain": plain, "4 subtypes": TunedBANClassifier(subtypes=4).fit(X, y)}.items():
        print(f"A million rows, {name}:")
        warehouse(clf, X)


if __name__ == "__main__":
    main()
