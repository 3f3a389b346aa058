"""banlearn sample"""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import rich_click as click

from banlearn.cli import options
from banlearn.cli.outputs import check_outputs, rows_writer
from banlearn.cli.terminal import tell

BLOCK_CELLS = 1_000_000  # so many are drawn and written at a time, so that memory doesn't grow with the rows


@options.command("sample m.json 1000 -o made_up.csv", "sample m.json 20 class=ill age='>50' --seed 1")
@options.model_argument
@click.argument("rows", type=click.IntRange(1), metavar="N", help="How many rows to draw.")
@options.findings_argument
@options.rows_output_option
@click.option("--random-state", "--seed", metavar="N", type=click.IntRange(0), default=0, help="The seed. Default: 0.")
@options.json_option
def sample(
    *, model_path: Path, rows: int, findings: Sequence[str], output: Path | None, random_state: int, as_json: bool
) -> None:
    """Draw made-up rows from the network, given any findings, as CSV."""
    import numpy as np

    from banlearn import progress
    from banlearn.cli.findings import read_findings
    from banlearn.cli.models import load
    from banlearn.model import generating

    check_outputs([output], [model_path])
    write = rows_writer(output, as_json)
    model = load(model_path)
    known = read_findings(model, findings)
    rng = np.random.default_rng(random_state)
    block_rows = BLOCK_CELLS // (len(model.schema.attributes) + 1)

    def draw(start: int) -> Any:
        progress.report("Sampling", start / rows)
        return generating.sample(model, min(block_rows, rows - start), known, rng)

    blocks = map(draw, range(0, rows, block_rows))
    first = next(blocks)
    write(list(first), chain([first], blocks))
    if output:
        tell(f"Wrote {rows:,} rows to {output}")
