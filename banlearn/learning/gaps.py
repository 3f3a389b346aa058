"""Fill the gaps in the families' counts by expectation maximisation (EM).

The rows that have all of a family's values are a biased sample wherever gaps depend on other values, as when a test is
ordered mostly for those with a symptom. EM shares each of the other rows among the cells that it might be in, by the
network's probabilities, and estimates the tables again. That is right whenever gaps are missing at random.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from banlearn.counting.families import batched, family_counts
from banlearn.data.rows import Rows
from banlearn.inference.engine import Messages
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import Factor
from banlearn.inference.network import Network
from banlearn.learning.coded import CodedRows
from banlearn.learning.families import Families, flattened
from banlearn.learning.smoothing import Smoothing
from banlearn.scores.criteria import Score

SETTLED = 0.05  # EM stops once a step moves no count by more than this many of its standard errors.
MOST_STEPS = 100
ROWS_FOR_OWN_RUN = 500  # With fewer rows in each class, one run of all classes is quicker than a run of each.
ROUNDING = 1e-9


def with_source_gaps_filled(families: Families, coded: CodedRows, smoothing: Smoothing) -> Families:
    """Run EM on the sample. If that isn't the whole table, a last step on all the rows takes out its noise."""
    wanted = _incomplete(families)
    if not wanted or coded.are_too_few:
        return families
    sample = coded.sample
    if sample.complete:
        return with_gaps_filled(families, sample.rows, smoothing)
    if not _gaps_depend_on_values(families):
        return families
    filled = with_gaps_filled(families, sample.rows, smoothing)
    if not coded.has_every_row:
        return filled
    expect = partial(expected_counts, smoothing.network(filled), wanted=wanted)
    expected = coded.combine("Filling gaps", expect, lambda one, other: list(map(add, one, other)))
    return families.with_joint(dict(zip(wanted, expected, strict=True)))


def with_gaps_filled(families: Families, rows: Rows, smoothing: Smoothing) -> Families:
    """The families, with the rows that they lack shared out as those of `rows` are, which may be a sample."""
    wanted = _incomplete(families)
    if not wanted:
        return families
    linked = sorted({member for i in wanted for member in families.dag.family(i)})
    sample_rows = rows.class_counts()
    rows = rows.take(np.flatnonzero(Evidence(rows.select(linked).codes, len(rows)).has_gap))
    present = [flattened(family_counts(rows, families.dag.parents[i], i)) for i in wanted]
    share_sampled = min(sample_rows.sum() / families.classes.sum(), 1)
    filled = families
    for _ in range(MOST_STEPS):
        expected = expected_counts(smoothing.network(filled), rows, wanted)
        joint = {
            i: _completed(families.joint[i], families.classes, np.maximum(all_rows - without_gaps, 0))
            for i, all_rows, without_gaps in zip(wanted, expected, present, strict=True)
        }
        step = max(_standard_errors(filled.joint[i], joint[i], share_sampled) for i in wanted)
        filled = families.with_joint(joint)
        if step < SETTLED:
            break
    return filled


def expected_counts(network: Network, rows: Rows, wanted: Sequence[int]) -> list[np.ndarray]:
    """The E-step: n[c, p, x] for each of those attributes, with each row's gaps filled given its class."""
    classes = np.arange(rows.n_classes)
    groups = classes[:, None] if len(rows) >= ROWS_FOR_OWN_RUN * rows.n_classes else classes[None]
    totals = [np.zeros(network.tables[i].logs.shape) for i in wanted]
    for group in groups:
        own_network = _for_classes(network, group)
        own = rows.take(np.flatnonzero(np.isin(rows.labels, group)))
        weights = (own.labels == group[:, None, None]) * own.row_weights
        for places, run in Evidence(own.codes, len(own)).runs(own_network, keeping=True):
            counts = Messages(own_network, run).expected_counts(weights[..., places], wanted)
            for total, n in zip(totals, counts, strict=True):
                total[group] += n
    return list(map(flattened, totals))


def _for_classes(network: Network, classes: np.ndarray) -> Network:
    def part(factor: Factor) -> Factor:
        return replace(factor, logs=factor.logs[classes])

    return Network(network.dag, part(network.prior), list(map(part, network.tables)))


def _incomplete(families: Families) -> list[int]:
    """The attributes that have an arc, and a gap in their family. Filling any other's gaps would change nothing."""
    dag = families.dag
    fewest = (1 - ROUNDING) * families.classes.sum()
    return [i for i, n in enumerate(families.joint) if (dag.parents[i] or dag.children[i]) and n.sum() < fewest]


def _completed(n: np.ndarray, classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The counts, with the rest of each class's rows spread over the cells in proportion to those shares."""
    rest = np.maximum(classes - n.sum((1, 2)), 0)
    sampled = shares.sum((1, 2))
    scale = np.where(sampled > ROUNDING, rest / np.maximum(sampled, ROUNDING), 0)
    return n + scale[:, None, None] * shares


def _standard_errors(old: np.ndarray, new: np.ndarray, share_sampled: float) -> float:
    """The largest change of a count, in the standard errors that it has in a sample of that share."""
    return float((np.abs(new - old) * np.sqrt(share_sampled / (new + 1))).max())


def _gaps_depend_on_values(families: Families) -> bool:
    """Whether, by MDL, some attribute's levels are shared out differently where the rest of a family has a gap."""
    splits = []
    for i in _incomplete(families):
        joint = families.by_parent(i, families.joint[i])
        for axis, member in enumerate(families.dag.family(i), 1):
            complete = flattened(np.moveaxis(joint, axis, -1)).sum(1, keepdims=True)
            splits.append(np.hstack([complete, np.maximum(families.naive[member] - complete, 0)]))
    return any(gain > 0 for gain in batched(partial(Score().gain, n_rows=families.classes.sum()), splits))
