"""Cross-validate banlearn beside its peers, on whole test rows and with their cells hidden.

Each table is a CSV whose last column is the class. If the folder has a manifest.json, it names each table's numeric
columns ("numeric") and may leave it out ("in_suite": false); otherwise `read_table` settles the kinds.
"""

import argparse
import json
import multiprocessing
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from models import MODELS
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from banlearn import read_table

HIDDEN = [0, 0.15, 0.3, 0.45, 0.6, 0.85]
DRAWN = ["tuned BAN", "plain tuned", "BAN", "LightGBM", "hiding LightGBM", "random forest"]


def tables(folder: Path, most_rows: int, names: list[str]) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    manifest = json.loads(path.read_text()) if (path := folder / "manifest.json").exists() else {}
    for path in sorted(folder.glob("*.csv*")):
        name = path.name.partition(".csv")[0]
        in_suite = not manifest or (name in manifest and manifest[name].get("in_suite", True))
        if not (name in names if names else in_suite):
            continue
        if manifest:
            X = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
            X = X.astype(dict.fromkeys(manifest[name]["numeric"], float))
        else:
            X = read_table(path, case="keep")
        X = X.sample(most_rows, random_state=0) if len(X) > most_rows else X
        y = X.pop(X.columns[-1])
        X.columns = [f"x{j}" for j in range(X.shape[1])]  # LightGBM refuses some names
        yield name, X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), y


def predictions(model_name: str, X: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    """A line per tested row. Five folds, of which tables above 4,000 rows use two, and those above 10,000 one."""
    n_folds = 5 if len(X) <= 4000 else 2 if len(X) <= 10_000 else 1
    parts = []
    for train, test in list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))[:n_folds]:
        start = time.process_time()
        with threadpool_limits(1):
            model = MODELS[model_name]().fit(X.iloc[train], y.iloc[train])
        part = {"seconds": time.process_time() - start}
        rows = X.iloc[test]
        truth = y.iloc[test].astype(str).to_numpy(object)[:, None] == np.asarray(model.classes_).astype(str)
        draws = np.random.default_rng(0).random(rows.shape)
        for share in HIDDEN[::-1]:  # the last is the whole rows
            p = model.predict_proba(rows.mask(draws < share))
            part[share] = -np.log(np.maximum((p * truth).sum(1), 1e-15))
        part["accuracy"] = 100 * truth[np.arange(len(test)), p.argmax(1)]
        parts.append(pd.DataFrame(part | {"confidence": p.max(1)}))
    return pd.concat(parts)


def within(limit: float, *arguments: object) -> pd.DataFrame | None:
    """`predictions`, in a process that is stopped after so many seconds."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(predictions, arguments).get(limit)
        except multiprocessing.TimeoutError:
            return None


def print_results(results: pd.DataFrame) -> None:
    """A model's means are over the tables that it finished, and so are the ratios beside them."""
    by_table = results.drop(columns="confidence").groupby(["model", "table"], sort=False).mean()
    accuracy, loss, seconds = (by_table[figure].unstack("model") for figure in ("accuracy", 0, "seconds"))
    print(accuracy.round(1).to_string(), loss.round(3).to_string(), seconds.round(1).to_string(), sep="\n\n")
    means = by_table.groupby("model", sort=False).mean().rename(columns=lambda share: f"{share}")
    means["tables"] = loss.count()
    means["seconds"] = seconds.sum()
    for rival in {"LightGBM", "tuned BAN"} & set(loss):
        means[f"loss / {rival}'s"] = np.exp(np.log(loss.div(loss[rival], axis=0)).mean())
    if "tuned BAN" in loss:
        ahead = loss.round(3).sub(loss["tuned BAN"].round(3), axis=0)
        means["tuned wins-losses"] = (ahead > 0).sum().astype(str) + "-" + (ahead < 0).sum().astype(str)
    print("\nMeans. The columns from 0 to 0.85 are log losses, by the share of test cells hidden.")
    print(means.round(3).to_string())


def plot(results: pd.DataFrame, path: Path) -> None:
    """Each table counts equally."""
    figure = Figure((10, 4), layout="constrained")
    curve, calibration = figure.subplots(1, 2)
    calibration.plot([0.4, 1], [0.4, 1], ":", color="grey")
    for model, rows in results[results.model.isin(DRAWN)].groupby("model", sort=False):
        style = {"marker": "o", "markersize": 4, "linewidth": 2.5 if model == "tuned BAN" else 1}
        curve.plot(HIDDEN, rows.groupby("table")[HIDDEN].mean().mean(), label=model, **style)
        weights = 1 / rows.groupby("table").table.transform("size")
        bands = pd.cut(rows.confidence, [0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.01]).to_numpy()
        sums = pd.DataFrame({"n": weights, "p": weights * rows.confidence, "hit": weights * rows.accuracy / 100})
        sums = sums.groupby(bands).sum()
        calibration.plot(sums.p / sums.n, sums.hit / sums.n, **style)
    curve.set(xlabel="Share of test cells hidden", ylabel="Log loss", ylim=(0.2, 1.3))
    calibration.set(xlabel="Probability given to the predicted class", ylabel="Share of those that were right")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parents[1] / "data")
    parser.add_argument("--tables", nargs="*", default=[], help="only these")
    parser.add_argument("--models", nargs="*", choices=MODELS, default=[*MODELS][:-2], help="default: all but the slow")
    parser.add_argument("--plot", type=Path, help="draw the curve of hidden cells, and calibration")
    parser.add_argument("--rows", type=int, default=9000, help="cut longer tables to a sample of this many")
    parser.add_argument("--limit", type=float, default=300, help="seconds for a model on a table")
    parser.add_argument("--resume", type=Path, help="a folder that keeps each result, and gives those that it has")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    parts = []
    for name, X, y in tables(options.folder, options.rows, options.tables):
        for model in options.models:
            kept = options.resume and options.resume / f"{name}, {model}.pickle"
            part = pd.read_pickle(kept) if kept and kept.exists() else within(options.limit, model, X, y)
            print(f"{name}, {model}: {'timed out' if part is None else 'done'}", file=sys.stderr)
            if part is not None:
                if kept:
                    part.to_pickle(kept)
                parts.append(part.assign(table=name, model=model))
    results = pd.concat(parts, ignore_index=True)
    print_results(results)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
