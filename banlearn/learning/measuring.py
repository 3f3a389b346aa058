"""Score a structure on the training counts."""

from functools import partial

import numpy as np

from banlearn.counting.counts import Counts
from banlearn.counting.families import batched
from banlearn.data.schema import Schema
from banlearn.graph import Arc, Dag
from banlearn.learning.families import Families, rows_of
from banlearn.model.structure import ArcScore, Structure
from banlearn.scores.criteria import Score
from banlearn.scores.families import arc_gains, family_gain
from banlearn.scores.information import class_information, conditional_information, information, log_likelihood, per_row


def measured(schema: Schema, families: Families, counts: Counts, score: Score) -> Structure:
    """Every total is naive Bayes's plus the arcs' part, which is also what defines it on rows with gaps."""
    n_rows = float(families.classes.sum())
    naive_nodes = [families.classes[None, None, :], *families.naive]
    naive_cost = sum(batched(partial(score.cost, n_rows=n_rows), naive_nodes))
    naive_log_likelihood = float(sum(batched(log_likelihood, naive_nodes)))
    gains = _family_gains(families, counts, score)
    return Structure(
        schema,
        families.dag,
        n_rows,
        score.criterion,
        cost=float(naive_cost - gains.sum()),
        log_likelihood=naive_log_likelihood + float(_family_gains(families, counts, Score("loglik")).sum()),
        naive_log_likelihood=naive_log_likelihood,
        gains=gains,
        arc_information=np.array(batched(_arc_information, families.joint)),
        class_information=np.array(batched(partial(class_information, n_rows=n_rows), families.naive)),
        mutual_information=np.array(batched(lambda n: per_row(information(n), n), families.naive)),
        shared_arcs=_shared_arcs(families, counts, score),
    )


def _family_gains(families: Families, counts: Counts, score: Score) -> np.ndarray:
    dag = families.dag
    gains = np.zeros(len(dag))
    with_one = [i for i, parents in enumerate(dag.parents) if len(parents) == 1]
    gains[with_one] = batched(partial(score.gain, n_rows=families.classes.sum()), [families.joint[i] for i in with_one])
    for i in _with_several_parents(dag):
        gains[i] = family_gain(rows_of(counts), dag.parents[i], i, score)
    return gains


def _shared_arcs(families: Families, counts: Counts, score: Score) -> dict[Arc, ArcScore]:
    """What each arc adds to the others of its child."""
    scores = {}
    for child in _with_several_parents(families.dag):
        parents = families.dag.parents[child]
        joint = families.by_parent(child, families.joint[child])
        gains = arc_gains(rows_of(counts), parents, child, score)
        for axis, (parent, gain) in enumerate(zip(parents, gains, strict=True), 1):
            n = np.moveaxis(joint, axis, -2)
            given_the_others = n.reshape(-1, *n.shape[-2:])
            scores[parent, child] = ArcScore(gain, float(_arc_information(given_the_others)))
    return scores


def _with_several_parents(dag: Dag) -> list[int]:
    return [i for i, parents in enumerate(dag.parents) if len(parents) > 1]


def _arc_information(n: np.ndarray) -> np.ndarray:
    return per_row(conditional_information(n), n)
