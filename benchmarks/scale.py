"""Time and peak memory of `banlearn fit` on long CSVs, against chunked pandas.read_csv, and of very wide fits."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

READ = "import pandas, sys\nfor _ in pandas.read_csv(sys.argv[1], chunksize=200_000): pass"

# Written by a child, so that this process stays small: a child's peak memory starts from its parent's.
WRITE = """
import sys, pandas
from common import planted
X, y, _ = planted(500_000, 30, 4, 3)
if sys.argv[3] == "digits":
    X = X.apply(lambda column: column.cat.codes)
head, body = pandas.concat([X, y], axis=1).to_csv(index=False).split("\\n", 1)
with open(sys.argv[1], "w") as file:
    file.writelines([head + "\\n", *[body] * (int(sys.argv[2]) // 500_000)])
"""

WIDE = """
import sys, numpy
from banlearn import BANClassifier
rows, columns = map(int, sys.argv[1:])
X = numpy.random.default_rng(0).integers(2, size=(rows, columns + 1), dtype=numpy.uint8)
BANClassifier().fit(X[:, 1:], X[:, 0])
"""

CAP = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)\n"


def run(*arguments: object, refusal: bool = False) -> tuple[float, float]:
    """Seconds and peak megabytes of a Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    child = subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = child.stderr.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    if ("BanlearnError" not in errors) if refusal else status:
        sys.exit(errors or "The input was not refused.")
    return time.perf_counter() - start, usage.ru_maxrss / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000, help="a multiple of 5,000,000")
    most = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.csv")
        for values in ("text", "digits"):
            for rows in (most // 10, most):
                run("-c", WRITE, path, rows, values)
                jobs = ("-c", READ, path), ("-m", "banlearn", "fit", path, "--target", "class")
                reads, fits = zip(*([run(*job) for job in jobs] for _ in range(3)), strict=True)  # in turns
                reading, fitting, peak = min(reads)[0], min(fits)[0], max(peak for _, peak in fits)
                print(
                    f"{rows:>10,} × 30 {values:6}: read_csv {reading:5.1f} s; fit {fitting:5.1f} s, "
                    f"{fitting / reading:.2f}× that, peak {peak:,.0f} MB",
                    flush=True,
                )
    print("10,000 × 10,000 binary: {:.1f} s, peak {:,.0f} MB".format(*run("-c", WIDE, 10_000, 10_000)))
    refused = run("-c", CAP + WIDE, 1_000, 100_000, refusal=True)
    print("1,000 × 100,000 under a 2 GB cap: refused in {:.1f} s, peak {:,.0f} MB".format(*refused))


if __name__ == "__main__":
    main()
