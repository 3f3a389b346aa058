"""Time a million rows of text and floats with gaps against pandas.read_csv, and prediction with gaps against none."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from common import planted, seconds

from banlearn import BANClassifier, TunedBANClassifier


def hide(X: pd.DataFrame, share: float) -> pd.DataFrame:
    return X.mask(np.random.default_rng(1).random(X.shape, np.float32) < share)


def main() -> None:
    rng = np.random.default_rng(0)
    discrete, y, _ = planted(1_000_000, 50, 4, 3)
    X = discrete.copy()
    for name in X.columns[::2]:
        X[name] = (X[name].cat.codes + rng.normal(size=len(X))).round(6)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mixed.csv")
        hide(X, 0.05).assign(label=y).to_csv(path, index=False)
        gappy = pd.read_csv(path)
        labels = gappy.pop("label")
        jobs = lambda: pd.read_csv(path), lambda: BANClassifier().fit(gappy, labels)
        for kernels in ("numpy", "numba") if find_spec("numba") else ("numpy",):
            os.environ["BANLEARN_KERNELS"] = kernels
            # In turns, so that a busy spell on the machine slows both.
            reading, fitting = np.min([[seconds(job, 1) for job in jobs] for _ in range(5)], axis=0)
            print(f"read_csv {reading:.2f} s; fit with {kernels} {fitting:.2f} s, {fitting / reading:.2f}× that")
    tuning = seconds(lambda: TunedBANClassifier().fit(gappy, labels), 1)
    print(f"tuned fit {tuning:.1f} s, {tuning / reading:.1f}× read_csv")
    for name, table, rows in (("mixed", gappy, X[:100_000]), ("categorical", discrete, discrete[:100_000])):
        model, hidden = BANClassifier().fit(table, labels), hide(rows, 0.1)
        complete, gaps = (seconds(lambda each=each, model=model: model.predict_proba(each)) for each in (rows, hidden))
        print(f"predict 100,000 {name} rows: complete {complete:.3f} s; 10% gaps {gaps:.3f} s, {gaps / complete:.1f}×")


if __name__ == "__main__":
    main()
