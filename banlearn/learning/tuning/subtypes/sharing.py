"""Train subtypes that all classes share. They cancel in a complete row, and so leave a scorecard as it is.

Tuning shrinks the entries of redundant attributes, which is right when all are given and too timid when one is. These
subtypes mend that, since they let one finding say what the others would have been.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from banlearn.inference.factors import CLASS
from banlearn.inference.network import Network
from banlearn.learning.tuning.normalising import counted_network
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import divergence, exact_scores
from banlearn.learning.tuning.subtypes.examples import Examples
from banlearn.learning.tuning.subtypes.sizes import FEW, Subtypes
from banlearn.learning.tuning.subtypes.teacher import Teacher
from banlearn.learning.tuning.subtypes.tilts import TiltBasis
from banlearn.learning.tuning.subtypes.training import Schedule, train

FOR_GAPS = Schedule(n_steps=200, sizes=(0, 64, 32), hidden_weight=1, generative_weight=0.25, rate=0.025)
MOST_NUMBERS = 2**18  # Summing gaps out along arcs is slow. This bounds a step's rows × levels × classes × subtypes.
JUDGED_ROWS = 1_000
LEAST_GAIN = 0.001  # The subtypes have to save this share of the loss of guessing, with most cells hidden.
OVERCONFIDENT = 0.06  # The loss may then pass the counted tables' by this share of the loss of guessing.


def for_few_findings(plain: Network, sample: Sample, subtypes: Subtypes, rng: np.random.Generator) -> Network | Teacher:
    """The network, with subtypes if they bring its answers with cells hidden nearer to its own on the whole rows.

    In a table of rules, the scores are so steep that it stays overconfident. It then has to teach another network.
    """
    if subtypes.limit == 1:
        return plain
    training, held_out = (Examples(sample.schema, rows, exact_scores(plain, rows)) for rows in sample.split(0))
    n_subtypes = subtypes.size(FEW)
    affordable = MOST_NUMBERS // (sum(plain.n_levels) * sample.rows.n_classes * n_subtypes)
    share = np.clip(affordable / sum(FOR_GAPS.sizes), 1 / 4, 1)
    schedule = replace(FOR_GAPS, sizes=tuple(round(share * size) for size in FOR_GAPS.sizes))
    shared = train(plain, TiltBasis(sample, subtypes.untilted), (1, n_subtypes), schedule, rng, training)

    loss = cache(partial(_hidden_divergence, held_out))
    helps = loss(plain) - loss(shared) > LEAST_GAIN * sample.prior_loss
    network = shared if helps or subtypes.given else plain
    excess = (loss(network) - loss(counted_network(sample.schema, training.rows, plain.dag))) / sample.prior_loss
    return Teacher(partial(exact_scores, plain), {"scorecard": 1}, gain=excess) if excess > OVERCONFIDENT else network


def _hidden_divergence(examples: Examples, network: Network) -> float:
    """How far the network's answers with most cells hidden are from the targets, always on the same draw."""
    [(codes, targets)] = examples.hidden(JUDGED_ROWS, 1, np.random.default_rng(0), most_kept=1 / 2)
    rows = replace(examples.rows, codes=list(codes.T), labels=targets.argmax(CLASS), weights=None)
    return divergence(targets, exact_scores(network, rows), rows)
