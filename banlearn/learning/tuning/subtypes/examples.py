"""The minibatches that subtypes are trained on: complete rows, rows with random cells hidden, and single findings."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banlearn.data.codes import GAP
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.inference.factors import CLASS, log
from banlearn.learning.tuning.grouping import class_shares

FEWEST_ROWS = 10  # A rarer level's rates are mostly luck, unless it has neighbours in an order to share them with.
PRIOR_ROWS = 0.5  # So many rows of the overall class shares keep a rare value from giving certainty.

Batch = tuple[np.ndarray, np.ndarray]  # These are codes[n, i], and the scores[c, n] whose softmax is their target.


@dataclass(frozen=True)
class Examples:
    """Rows, and the scores[c, n] whose softmax a network should give them. A method yields a batch for each step."""

    schema: Schema
    rows: Rows
    scores: np.ndarray

    def complete(self, size: int, n_steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        codes, scores = np.column_stack(self.rows.codes).astype(np.int32), self.scores.astype(np.float32)
        shares = self.rows.row_weights / self.rows.row_weights.sum()
        for drawn in rng.choice(len(shares), (n_steps, size), p=shares):
            yield codes[drawn], scores[:, drawn]

    def hidden(self, size: int, n_steps: int, rng: np.random.Generator, most_kept: float = 1) -> Iterator[Batch]:
        """Each row keeps its target, and a random share of its cells, up to `most_kept`.

        An even row's other cells are summed out, as in a query. An odd row's are left empty, as in a table, and so
        take the level for gaps where there is one.
        """
        unknown = np.full((size, len(self.rows.codes)), GAP, np.int32)
        unknown[1::2] = [attribute.gap_code for attribute in self.schema.attributes]
        for codes, scores in self.complete(size, n_steps, rng):
            is_kept = rng.random(codes.shape) < rng.uniform(0, most_kept, (size, 1))
            yield np.where(is_kept, codes, unknown), scores

    def single(self, size: int, n_steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Rows of one value each, and last a row of none. Their targets are the classes' rates among such rows."""
        findings, n = self._steady_findings()
        prior = n[:, 0] / n[:, 0].sum()
        scores = log(class_shares(n, prior, PRIOR_ROWS)).astype(np.float32)
        for drawn in rng.choice(len(findings), (n_steps, size), p=n.sum(CLASS) / n.sum()):
            drawn[-1] = 0
            attributes, levels = findings[drawn].T
            codes = np.full((size, len(self.rows.codes)), GAP, np.int32)
            codes[np.arange(size), attributes] = levels
            yield codes, scores[:, drawn]

    def _steady_findings(self) -> tuple[np.ndarray, np.ndarray]:
        """findings[k] is an attribute and its level, and n[c, k] counts its rows. Finding 0 is no finding at all."""
        findings = [(0, GAP)]
        counts = [self.rows.class_counts()[:, None]]
        for i, attribute in enumerate(self.schema.attributes):
            n = self.rows.counts_by_class(i)
            is_steady = n.sum(CLASS) >= FEWEST_ROWS
            is_steady[: attribute.n_ordered] = True
            levels = [level for level in np.flatnonzero(is_steady).tolist() if level != attribute.gap_code]
            findings += [(i, level) for level in levels]
            counts.append(n[:, levels])
        return np.array(findings), np.hstack(counts)
