"""Train subtypes that all classes share. They cancel in a complete row, and so leave a scorecard as it is.

Tuning shrinks the entries of redundant attributes, which is right when all are given and too timid when one is. These
subtypes mend that, since they let one finding say what the others would have been.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from banlearn.inference.network import Network
from banlearn.learning.tuning.normalising import counted_network
from banlearn.learning.tuning.sample import Sample
from banlearn.learning.tuning.scorecard import exact_scores
from banlearn.learning.tuning.subtypes.distillation import FEW, Subtypes
from banlearn.learning.tuning.subtypes.teacher import Teacher
from banlearn.learning.tuning.subtypes.tilts import TiltBasis
from banlearn.learning.tuning.subtypes.training import Examples, Schedule, sparing_queries, train

FOR_GAPS = Schedule(n_steps=200, n_hidden=96, generative_share=0.2, rate=0.06)
MOST_NUMBERS = 2**18  # Summing gaps out along arcs is slow. This bounds a step's rows × levels × classes × subtypes.
FEWEST_ROWS = 16
LEAST_GAIN = 0.005  # The subtypes have to save this share of the held-out loss with cells hidden.
OVERCONFIDENT = 0.05  # The loss may pass the counted tables' by this share of the loss of guessing.


def for_few_findings(plain: Network, sample: Sample, subtypes: Subtypes, rng: np.random.Generator) -> Network | Teacher:
    """The network, with subtypes if they bring its answers with cells hidden nearer to its own on the whole rows.

    In a table of rules, the scores are so steep that it stays overconfident. It then has to teach another network.
    """
    if subtypes.limit == 1:
        return plain
    empty = [attribute.gap_code for attribute in sample.schema.attributes]
    training, held_out = (Examples(rows, exact_scores(plain, rows), empty) for rows in sample.split(0))
    n_subtypes = subtypes.size(FEW)
    affordable = MOST_NUMBERS // (sum(plain.n_levels) * sample.rows.n_classes * n_subtypes)
    schedule = replace(FOR_GAPS, n_hidden=int(np.clip(affordable, FEWEST_ROWS, FOR_GAPS.n_hidden)))
    fit = partial(train, plain, TiltBasis(sample, untilted=subtypes.untilted), (1, n_subtypes), schedule, rng)
    shared = sparing_queries(fit, training)

    loss = cache(held_out.hidden_loss)
    network = shared if subtypes.given or loss(shared) < (1 - LEAST_GAIN) * loss(plain) else plain
    excess = loss(network) - loss(counted_network(sample.schema, training.rows, plain.dag))
    if excess <= OVERCONFIDENT * sample.prior_loss:
        return network
    return Teacher(partial(exact_scores, plain), {"scorecard": 1}, gain=excess / loss(network))
