"""Run the plan on a single case, or backwards to draw rows. Both work on a network's `conditionals`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from banlearn.data.codes import GAP, code_type
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import Factor, log_sum
from banlearn.inference.network import Conditionals, Network

SMALL_TABLE = 256  # On fewer numbers, one call of logaddexp is quicker than the five calls of `log_sum`.
EVERY_LEVEL = slice(None)


@dataclass(frozen=True)
class Case:
    """What is known of one case: some attributes' levels, and for others the logs of a likelihood by level."""

    levels: Mapping[int, int] = field(default_factory=dict)
    likelihoods: Mapping[int, np.ndarray] = field(default_factory=dict)

    def as_evidence(self, n_attributes: int) -> Evidence:
        codes = np.array([self.levels.get(i, GAP) for i in range(n_attributes)], np.intp)
        return Evidence(list(codes[:, None]), 1, {i: logs[:, None] for i, logs in self.likelihoods.items()})

    def as_factors(self, n_levels: tuple[int, ...]) -> list[Factor]:
        known = {i: np.where(np.arange(n_levels[i]) == level, 0, -np.inf) for i, level in self.levels.items()}
        return [Factor((i,), logs[None, None]) for i, logs in {**known, **self.likelihoods}.items()]


def log_joint(conditionals: Conditionals, case: Case, about: int | None = None) -> np.ndarray:
    """ln P(c, h, findings) or, about an attribute whose level isn't known, ln P(x, c, h, findings) for its levels x."""
    joint = conditionals.log_prior
    received: dict[int, list[tuple[tuple[int, ...], np.ndarray]]] = defaultdict(list)
    for k in _steps_with_news(conditionals, [*case.levels, *case.likelihoods, *([] if about is None else [about])]):
        step = conditionals.plan[k]
        gaps = [i for i in step.scope if i not in case.levels]
        logs = conditionals.tables[k][:, :, *[case.levels.get(i, EVERY_LEVEL) for i in step.scope]]
        for variables, message in received[step.variable]:
            logs = logs + message[..., *[EVERY_LEVEL if i in variables else None for i in gaps]]
        if step.variable == about:  # Its levels become a first axis, which the later steps carry along.
            logs = logs.transpose(-1, *range(logs.ndim - 1))
        elif step.variable in gaps:
            if step.variable in case.likelihoods:
                logs = logs + case.likelihoods[step.variable]
            logs = np.logaddexp.reduce(logs, -1) if logs.size < SMALL_TABLE else log_sum(logs, -1)[..., 0]
        if left := tuple(i for i in gaps if i != step.variable):
            received[step.separator[-1]].append((left, logs))
        else:
            joint = joint + logs
    if about is not None and about in case.likelihoods:
        return joint + case.likelihoods[about][:, None, None]
    return joint


def _steps_with_news(conditionals: Conditionals, variables: list[int]) -> list[int]:
    """The steps of those variables, and the steps that their messages pass through. Any other step sums to 1."""
    steps: set[int] = set()
    while variables:
        k = conditionals.turns[variables.pop()]
        if k not in steps:
            steps.add(k)
            variables += conditionals.plan[k].separator[-1:]
    return sorted(steps)


def sample(network: Network, n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    """The classes and the attributes' codes of rows drawn from the network."""
    conditionals = network.conditionals
    components = _draw(conditionals.log_prior.reshape(1, -1), np.zeros(n_rows, np.intp), rng)
    classes, subtypes = np.divmod(components.astype(np.intp), network.components[1])
    codes: dict[int, np.ndarray] = {}
    for step, table in zip(reversed(conditionals.plan), reversed(conditionals.tables), strict=True):
        # A table that doesn't depend on the class or the subtype has one entry for all of them.
        given = [classes, subtypes, *(codes[i] for i in step.separator)]
        contexts = np.ravel_multi_index(given, table.shape[:-1], "clip")
        codes[step.variable] = _draw(table.reshape(-1, table.shape[-1]), contexts, rng)
    return classes, [codes[i] for i in range(len(codes))]


def _draw(logs: np.ndarray, contexts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A level for each row, from the distribution logs[its context], by a binary search of the running totals."""
    n_levels = logs.shape[1]
    n_bits = (n_levels - 1).bit_length()
    totals = np.ones((len(logs), 2**n_bits))
    totals[:, :n_levels] = np.cumsum(np.exp(logs), axis=1)
    totals[:, :n_levels] /= totals[:, n_levels - 1, None]  # Rounding must leave no chance to a last, impossible level.
    dice = rng.random(len(contexts))
    places = contexts << n_bits
    for bit in reversed(range(n_bits)):
        places += (totals.take(places + (2**bit - 1)) <= dice).astype(np.intp) << bit
    return (places - (contexts << n_bits)).astype(code_type(n_levels))
