"""Cross-validate both estimators, naive Bayes and TAN beside LightGBM, a random forest and logistic regression.

Each table is a CSV whose last column is the class. If the folder has a manifest.json, it names the tables to use
("in_suite") and their numeric columns ("numeric"); otherwise `read_table` settles the kinds.
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from matplotlib.figure import Figure
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from banlearn import BANClassifier, TunedBANClassifier, read_table


def encoded(model):
    numbers = make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")
    others = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer(numbers, remainder=others), model)


MODELS = {
    "tuned BAN": TunedBANClassifier,
    "BAN": BANClassifier,
    "TAN": lambda: BANClassifier("loglik"),
    "naive Bayes": lambda: BANClassifier(penalty=np.inf),
    "LightGBM": lambda: LGBMClassifier(verbose=-1),
    "random forest": lambda: encoded(RandomForestClassifier(random_state=0)),
    "logistic": lambda: encoded(LogisticRegression(max_iter=1000)),
}


def tables(folder: Path, most_rows: int) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    manifest = json.loads(path.read_text()) if (path := folder / "manifest.json").exists() else {}
    for path in sorted(folder.glob("*.csv*")):
        name = path.name.partition(".csv")[0]
        if not manifest:
            X = read_table(path, case="keep")
        elif manifest.get(name, {}).get("in_suite"):
            X = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
            X = X.astype(dict.fromkeys(manifest[name]["numeric"], float))
        else:
            continue
        X = X.sample(most_rows, random_state=0) if len(X) > most_rows else X
        y = X.pop(X.columns[-1])
        X.columns = [f"x{j}" for j in range(X.shape[1])]  # LightGBM refuses some names
        yield name, X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), y


def predictions(make_model, X: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    """A line per tested row. Five folds, of which tables above 4,000 rows use two."""
    parts = []
    for train, test in list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))[: 2 if len(X) > 4000 else 5]:
        start = time.perf_counter()
        model = make_model().fit(X.iloc[train], y.iloc[train])
        part = {"fit seconds": (time.perf_counter() - start) / len(test)}
        rows, truth = X.iloc[test], y.iloc[test].to_numpy(object)[:, None] == np.asarray(model.classes_, object)
        draws = np.random.default_rng(0).random(rows.shape)
        for suffix, share in {", 30% hidden": 0.3, "": 0}.items():
            p = model.predict_proba(rows.mask(draws < share))
            part["accuracy" + suffix] = 100 * truth[np.arange(len(test)), p.argmax(1)]
            part["log loss" + suffix] = -np.log(np.maximum((p * truth).sum(1), 1e-15))
        frequencies = y.iloc[train].value_counts(normalize=True).reindex(model.classes_).to_numpy()
        part["empty row's error"] = abs(model.predict_proba(rows[:1].mask(draws[:1] < 1)) - frequencies).max()
        parts.append(pd.DataFrame(part | {"confidence": p.max(1)}))
    return pd.concat(parts)


def plot_calibration(results: pd.DataFrame, path: Path) -> None:
    """Each table counts equally."""
    figure = Figure((6.4, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0.4, 1], [0.4, 1], ":", color="grey")
    for model in ("tuned BAN", "BAN", "LightGBM", "random forest", "logistic"):
        rows = results[results.model == model]
        weights = 1 / rows.groupby("table").table.transform("size")
        bands = pd.cut(rows.confidence, [0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.01]).to_numpy()
        sums = pd.DataFrame({"n": weights, "p": weights * rows.confidence, "hit": weights * rows.accuracy / 100})
        sums = sums.groupby(bands).sum()
        axes.plot(
            sums.p / sums.n, sums.hit / sums.n, "o-", markersize=4, linewidth=1 + 1.5 * ("tuned" in model), label=model
        )
    axes.set(xlabel="Probability given to the predicted class", ylabel="Share of those predictions that were right")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parents[1] / "data")
    parser.add_argument("--plot", type=Path, help="write a calibration plot here")
    parser.add_argument("--rows", type=int, default=9000, help="cut longer tables to a sample of this many")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    results = pd.concat(
        (
            predictions(make_model, X, y).assign(table=name, model=model)
            for name, X, y in tables(options.folder, options.rows)
            for model, make_model in MODELS.items()
        ),
        ignore_index=True,
    )
    by_table = results.drop(columns="confidence").groupby(["model", "table"], sort=False).mean()
    accuracy, loss = (by_table[figure].unstack("model")[list(MODELS)] for figure in ("accuracy", "log loss"))
    print(accuracy.round(1).to_string(), loss.round(3).to_string(), sep="\n\n", end="\n\n")
    means = by_table.groupby("model", sort=False).mean()
    means["fit seconds"] = results.groupby("model")["fit seconds"].sum()
    for figure, scores in (("accuracy", accuracy.round(1)), ("log loss", -loss.round(3))):
        ahead = scores.rsub(scores["tuned BAN"], axis=0)
        means[f"tuned wins-losses, {figure}"] = (ahead > 0).sum().astype(str) + "-" + (ahead < 0).sum().astype(str)
    print(means.round(3).T.to_string())
    if options.plot:
        plot_calibration(results, options.plot)


if __name__ == "__main__":
    main()
