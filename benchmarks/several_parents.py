"""Compare the MDL and the CPU time of `max_parents` with those of R bnlearn's tabu search.

The folder holds tables as CSV files, which may be gzipped, with the label in a column named class. Both tools get the
columns of 2 to 30 values, as categories, with a gap as one more value. tabu is given the class's arcs.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd

from banlearn import BANClassifier

MOST_VALUES = 30
TIE = 0.01  # nats

TABU = """
suppressMessages(library(bnlearn)); args <- commandArgs(TRUE)
d <- read.csv(args[1], colClasses = "factor")
arcs <- data.frame(from = "class", to = setdiff(names(d), "class"))
time <- system.time(found <- tabu(d, whitelist = arcs, score = "bic", maxp = as.integer(args[2]) + 1))
cat(sprintf("%.4f", -score(found, d, type = "bic")), time[["user.self"]] + time[["sys.self"]])
"""


def categories(path: Path) -> pd.DataFrame:
    X = pd.read_csv(path, dtype=str, keep_default_na=False)
    y = X.pop("class")
    X = X.loc[:, X.mask(X == "").nunique().between(2, MOST_VALUES)]
    return X.assign(**{"class": y}).apply(lambda column: ("=" + column).astype("category"))  # so no value is a gap


def ours(table: pd.DataFrame, max_parents: int) -> dict[str, float]:
    X, y = table.drop(columns="class"), table["class"]
    start = time.process_time()
    structure = BANClassifier(max_parents=max_parents).fit(X, y).structure_
    return {"proved": structure.optimal, "mdl": structure.mdl, "seconds": time.process_time() - start}


def tabu(table: pd.DataFrame, max_parents: int, rscript: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        table.to_csv(path, index=False)
        command = [rscript, "-e", TABU.strip(), str(path), str(max_parents)]
        mdl, seconds = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    return {"tabu's mdl": float(mdl), "tabu's seconds": float(seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched with its subfolders")
    parser.add_argument("--tables", nargs="+", default=["chess", "mushroom", "connect-4", "phishing"])
    parser.add_argument("--max-parents", nargs="+", type=int, default=[2, 3])
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has bnlearn")
    options = parser.parse_args()
    rows = []
    for name in options.tables:
        path = next(options.folder.rglob(f"{name}.csv*"), None)
        if path is None:
            parser.error(f"{options.folder} has no table named {name}")
        table = categories(path)
        for k in options.max_parents:
            rows.append({"table": name, "parents": k} | ours(table, k) | tabu(table, k, options.rscript))
    results = pd.DataFrame(rows)
    lower_by = results["tabu's mdl"] - results["mdl"]
    print(results.assign(**{"lower by": lower_by}).round(2).to_string(index=False))
    print(f"MDL lower than tabu's in {(lower_by > TIE).sum()} of {len(rows)}, and higher in {(lower_by < -TIE).sum()}")
    seconds, tabus = results["seconds"].sum(), results["tabu's seconds"].sum()
    print(f"Whole fits took {seconds:.1f} s, which is {seconds / tabus:.2f}× tabu's {tabus:.1f} s")


if __name__ == "__main__":
    main()
