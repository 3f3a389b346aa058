"""Plot the arcs that each score recovers from planted networks, against sample size."""

import argparse
from pathlib import Path

import pandas as pd
from common import planted
from matplotlib.figure import Figure

from banlearn import BANClassifier

CRITERIA = ["mdl", "aic", "loglik", "bdeu", "k2", "jeffreys", "fnml", "mit"]
SIZES = [50, 100, 200, 500, 1_000, 2_000, 5_000, 20_000]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("recovery.png"))
    options = parser.parse_args()
    records = []
    for seed in range(30):
        X, y, arcs = planted(max(SIZES), 20, 3, 2, seed, arc_share=0.6, spread=4)
        for rows in SIZES:
            for criterion in CRITERIA:
                found = set(map(frozenset, BANClassifier(criterion).fit(X[:rows], y[:rows]).structure_.arcs))
                records.append((rows, criterion, 100 * len(found & arcs) / len(arcs), len(found - arcs)))
    titles = ["Planted arcs recovered (%)", "False arcs per network"]
    means = pd.DataFrame(records, columns=["rows", "score", *titles]).groupby(["rows", "score"]).mean().unstack()
    figure = Figure((9.5, 3.8), layout="constrained")
    for axes, title in zip(figure.subplots(1, 2), titles, strict=True):
        print(title, means[title][CRITERIA].round(1).to_string(), sep="\n", end="\n\n")
        lines = axes.semilogx(SIZES, means[title][CRITERIA], "o-", markersize=3)
        axes.set(title=title, xlabel="Rows")
    figure.legend(lines, CRITERIA, loc="outside right center", frameon=False)
    figure.savefig(options.plot, dpi=110)


if __name__ == "__main__":
    main()
