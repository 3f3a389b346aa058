"""Run a network's plan on many rows: up the plan to sum the gaps out, and back down for what is believed of them.

Factors whose variables are all present are looked up. A step then touches only the rows in which its scope has a gap,
in groups that have the same gaps. A group's arrays have the axes [class, subtype, each gap's levels, row].
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from banlearn.inference.evidence import ALL_ROWS, Evidence, Selection
from banlearn.inference.factors import COMPONENT_AXES, FIRST_LEVEL_AXIS, TINY, Factor, cell_numbers, log_sum, with_axes
from banlearn.inference.leaves import SummedLeaves
from banlearn.inference.network import Network
from banlearn.inference.plan import Step
from banlearn.threads import thread_map

VARIABLE, ROW = -2, -1  # These are axes: a step's variable is the last of its scope.
LEAST_FLOAT32_EXPONENT = -40  # A product of two such exponentials is not yet subnormal, which would be very slow.
LARGE_PRODUCT = 2**17  # With fewer terms, einsum takes longer to hand a product to BLAS than to work it out.

Variables = tuple[int, ...]


def collect(network: Network, evidence: Evidence, threads: int = 1) -> np.ndarray:
    """joint[c, h, n] = ln Σ exp(the sum of the factors), over every way to fill row n's gaps."""
    runs = (run for _, run in evidence.runs(network))
    return np.concatenate(list(thread_map(lambda run: Messages(network, run, keep=False).joint, runs, threads)), ROW)


def family_marginals(network: Network) -> list[np.ndarray]:
    """P(each parent's level, own level | c, h) for each attribute, as [c, h, ...]."""
    attributes = range(len(network.tables))
    messages = Messages(network, Evidence.nothing(len(attributes)))
    return messages.expected_counts(np.ones_like(messages.joint), attributes)


@dataclass
class _Group:
    """The rows of a step that have the same gaps in its scope.

    Where the step's variable is a gap, the step's terms come to table × likelihood, and `sums` sums that variable out.
    The table is the same in every row, so the product is never written out for a pair of gaps.
    """

    gaps: Variables
    rows: Selection
    table: np.ndarray | None = None
    likelihood: np.ndarray | None = None
    sums: np.ndarray | None = None

    def among(self, variables: Iterable[int]) -> Variables:
        """Those of the variables that are gaps, in the order of the group's axes."""
        return tuple(i for i in self.gaps if i in variables)

    def summed_to(self, variables: Variables, array: np.ndarray) -> np.ndarray:
        """Sum an array of the group over its other gaps."""
        others = tuple(axis for axis, i in enumerate(self.gaps, FIRST_LEVEL_AXIS) if i not in variables)
        return array.sum(others) if others else array


class _Belief(NamedTuple):
    """What the way down gives one group of a step. Both arrays are multiplied by the caller's weights."""

    step: Step
    group: _Group
    of_gaps: np.ndarray  # P(the gaps that the group's likelihood depends on | c, h, row)
    ratio: np.ndarray  # P(the separator's gaps | c, h, row) / sums. Times table × likelihood, it covers all the gaps.


class Messages:
    """One pass up the plan, for rows few enough to hold at once: see `Evidence.runs`.

    `joint` is as `collect` gives it. `marginals` and `expected_counts` go back down. They take weights[c, h, n], and
    give sums of weights[c, h, n] · P(some levels | c, h, row n). Without `keep` the pass can't go back down, so
    it may use the network with its leaves summed out in advance, which is quicker.
    """

    def __init__(self, network: Network, evidence: Evidence, keep: bool = True) -> None:
        self._source: Network | SummedLeaves = network
        if evidence.gaps and not (keep or evidence.likelihoods):
            self._source = network.summed_leaves
            evidence = evidence.with_gaps_as(self._source.gap_levels)
        self._network = network
        self._evidence = evidence
        self._groups: list[list[_Group]] = []
        # A step's message is an array for each set of gaps in its separator. `_places` finds a row in its array.
        self._messages: dict[int, dict[Variables, np.ndarray]] = {}
        self._places: dict[int, np.ndarray] = {}
        self.joint = self._looked_up()
        for k, step in enumerate(self._source.plan if evidence.gaps else ()):
            groups = [_Group(gaps, rows) for gaps, rows in evidence.groups(step.scope)]
            self._send(k, step, groups)
            self._groups.append(groups if keep else [])
        self.joint = np.ascontiguousarray(self.joint)

    @property
    def posterior(self) -> np.ndarray:
        """P(c, h | row n)"""
        return np.exp(self.joint - log_sum(self.joint, COMPONENT_AXES))

    def marginals(self, weights: np.ndarray) -> dict[int, np.ndarray]:
        """For each attribute with gaps, an array [c, h, level, k] for the k-th row in which it is a gap."""
        network = self._network
        gap_rows = {i: np.flatnonzero(is_gap) for i, is_gap in self._evidence.gaps.items()}
        marginals = {i: np.empty((*network.components, network.n_levels[i], len(rows))) for i, rows in gap_rows.items()}
        for step, group, belief, _ in self._downward(weights):
            i = step.variable
            if i in group.gaps:
                places = ALL_ROWS if isinstance(group.rows, slice) else np.searchsorted(gap_rows[i], group.rows)
                marginals[i][..., places] = group.summed_to((i,), belief)
        return marginals

    def expected_counts(self, weights: np.ndarray, wanted: Sequence[int]) -> list[np.ndarray]:
        """For the factors at those positions, an array [c, h, each variable's levels] that is summed over the rows.

        With the rows' classes as the weights, this is EM's E-step. With the derivative of a loss by `joint`, it is the
        loss's gradient by the factor's logs.
        """
        factors = self._network.factors
        counts = {f: self._counts_without_gaps(factors[f], weights) for f in wanted}
        for step, group, belief, ratio in self._downward(weights):
            for f in counts.keys() & step.factors:
                if _is_table(factors[f], group):
                    assert group.table is not None and group.likelihood is not None
                    table_belief = group.table * _sum_of_products(ratio, group.likelihood, [ROW])
                    self._add_counts(counts[f], factors[f], group, table_belief)
                elif group.among(factors[f].variables):
                    self._add_counts(counts[f], factors[f], group, belief)
        return list(counts.values())

    # Up the plan

    def _looked_up(self) -> np.ndarray:
        network, evidence = self._network, self._evidence
        if len(evidence.unknown) < len(evidence.codes):
            return self._source.lookup.of_rows(evidence.codes, evidence.n_rows)
        return np.broadcast_to(network.constant.logs[..., None], (*network.components, evidence.n_rows)).copy()

    def _send(self, k: int, step: Step, groups: list[_Group]) -> None:
        """Work out step k's message. Where its separator has no gap, the message is a term of the answer."""
        parts: dict[Variables, list[np.ndarray]] = defaultdict(list)
        for group in groups:
            message = self._message(step, group)
            gaps = group.among(step.separator)
            if not gaps:
                self.joint[..., group.rows] += message
            elif isinstance(group.rows, slice):
                parts[gaps].append(message)
            else:
                start = sum(part.shape[ROW] for part in parts[gaps])
                places = self._places.setdefault(k, np.empty(self._evidence.n_rows, np.intp))
                places[group.rows] = np.arange(start, start + len(group.rows))
                shape = (*self._network.components, *message.shape[FIRST_LEVEL_AXIS:ROW], len(group.rows))
                parts[gaps].append(np.broadcast_to(message, shape))
        self._messages[k] = {gaps: np.concatenate(each, ROW) if each[1:] else each[0] for gaps, each in parts.items()}
        for j in step.inputs:
            del self._messages[j]

    def _message(self, step: Step, group: _Group) -> np.ndarray:
        """Add up the step's terms that have a gap, and sum its variable out if that is one."""
        factors = [self._source.factors[f] for f in step.factors]
        tables = [self._entries(factor, group) for factor in factors if _is_table(factor, group)]
        terms = [
            self._entries(each, group) for each in factors if group.among(each.variables) and not _is_table(each, group)
        ]
        for j, gaps in self._inputs(step, group):
            message = self._messages[j][gaps]
            places = self._places_in(j, group)
            if message.shape[ROW] > 1 and not isinstance(places, slice):  # One entry may stand for all the rows.
                message = message.take(places, ROW)
            terms.append(with_axes(message, gaps, group.gaps))
        if step.variable not in group.gaps:
            return reduce(np.add, terms)
        if step.variable in self._evidence.likelihoods:
            logs = self._evidence.likelihoods[step.variable][None, None, :, group.rows]
            terms.append(with_axes(logs, [step.variable], group.gaps))
        if not terms:
            zeros = np.zeros((1, 1, self._network.n_levels[step.variable], 1), self.joint.dtype)
            terms.append(with_axes(zeros, [step.variable], group.gaps))
        group.likelihood, peak = _unlogged(reduce(np.add, terms))
        if tables:
            group.table, table_peak = _unlogged(reduce(np.add, tables))
            group.sums = np.maximum(_sum_of_products(group.table, group.likelihood, [VARIABLE]), TINY)
            peak = peak + table_peak
        else:
            group.sums = group.likelihood.sum(VARIABLE, keepdims=True)
        return (np.log(group.sums) + peak).squeeze(VARIABLE)

    def _entries(self, factor: Factor, group: _Group) -> np.ndarray:
        """The factor's logs at each row's present values, for every level of its gaps."""
        gaps = group.among(factor.variables)
        present = [i for i in factor.variables if i not in gaps]
        logs = factor.over([*gaps, *present])
        logs = logs.reshape(*logs.shape[: FIRST_LEVEL_AXIS + len(gaps)], -1)
        if present:
            logs = logs.take(self._cells(factor, present, group.rows), ROW)
        return with_axes(logs, gaps, group.gaps)

    def _cells(self, factor: Factor, variables: Sequence[int], rows: Selection) -> np.ndarray:
        codes = [self._evidence.codes[i][rows] for i in variables]
        return cell_numbers(codes, [factor.logs.shape[factor.axis(i)] for i in variables])

    def _inputs(self, step: Step, group: _Group) -> Iterator[tuple[int, Variables]]:
        """The inputs whose separators have gaps in this group, and those gaps."""
        for j in step.inputs:
            if gaps := group.among(self._source.plan[j].separator):
                yield j, gaps

    def _places_in(self, k: int, group: _Group) -> Selection:
        """Where the group's rows stand in step k's message."""
        return self._places[k][group.rows] if k in self._places else group.rows

    # Down the plan

    def _downward(self, weights: np.ndarray) -> Iterator[_Belief]:
        """Go through the steps backwards. Each takes the belief in its separator, and passes one on to its inputs."""
        beliefs: dict[int, dict[Variables, np.ndarray]] = defaultdict(dict)  # These are laid out as the messages are.
        for k, groups in reversed(list(enumerate(self._groups))):
            step = self._network.plan[k]
            for group in groups:
                if gaps := group.among(step.separator):
                    belief = ratio = beliefs[k][gaps][..., self._places_in(k, group)]
                else:
                    belief = ratio = weights[..., group.rows]
                if group.likelihood is not None:
                    ratio = belief[..., None, :] / group.sums
                    belief = group.likelihood * _from_above(group, ratio)
                for j, gaps in self._inputs(step, group):
                    self._pass_down(beliefs[j], j, gaps, group, group.summed_to(gaps, belief))
                yield _Belief(step, group, belief, ratio)
            beliefs.pop(k, None)

    def _pass_down(
        self, beliefs: dict[Variables, np.ndarray], k: int, gaps: Variables, group: _Group, belief: np.ndarray
    ) -> None:
        """Put a group's belief in its place among those of step k's separator."""
        places = self._places_in(k, group)
        if places is ALL_ROWS:
            beliefs[gaps] = belief
            return
        if gaps not in beliefs:
            separator = self._network.plan[k].separator
            senders = (each.rows for each in self._groups[k] if each.among(separator) == gaps)
            n_rows = sum(map(self._evidence.count, senders))
            beliefs[gaps] = np.empty((*belief.shape[:ROW], n_rows), belief.dtype)
        beliefs[gaps][..., places] = belief

    def _counts_without_gaps(self, factor: Factor, weights: np.ndarray) -> np.ndarray:
        """The counts from the rows in which all the factor's variables are present."""
        evidence = self._evidence
        counts = np.zeros((*self._network.components, *factor.n_levels), self.joint.dtype)
        if evidence.unknown.isdisjoint(factor.variables):
            has_gap = evidence.has_gap_in(factor.variables)
            rows = np.flatnonzero(~has_gap) if has_gap.any() else ALL_ROWS
            self._add_counts(counts, factor, _Group((), rows), weights[..., rows])
        return counts

    def _add_counts(self, counts: np.ndarray, factor: Factor, group: _Group, belief: np.ndarray) -> None:
        """Add each row's belief to the cells of its present values, which is `_entries` run backwards."""
        gaps = group.among(factor.variables)
        present = [i for i in factor.variables if i not in gaps]
        belief = group.summed_to(gaps, belief)
        target = Factor(factor.variables, counts).over([*gaps, *present])
        if not present:
            target += belief.sum(ROW)
            return
        n_cells = prod(self._network.n_levels[i] for i in present)
        places = np.arange(0, target.size, n_cells)[:, None] + self._cells(factor, present, group.rows)
        target += np.bincount(places.ravel(), belief.ravel(), target.size).reshape(target.shape)


def _is_table(factor: Factor, group: _Group) -> bool:
    """Whether the factor links gaps alone, and so is the same table in each of the group's rows."""
    return len(factor.variables) > 1 and all(i in group.gaps for i in factor.variables)


def _from_above(group: _Group, ratio: np.ndarray) -> np.ndarray:
    """The ratio times the table, summed over the gaps that the likelihood doesn't depend on."""
    if group.table is None or group.likelihood is None:
        return ratio
    separator_axes = range(FIRST_LEVEL_AXIS - ratio.ndim, VARIABLE)
    return _sum_of_products(group.table, ratio, [axis for axis in separator_axes if group.likelihood.shape[axis] == 1])


def _unlogged(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """exp(logs − peak), and the peak over the step's variable, so that a sum over it can't underflow."""
    peak = logs.max(VARIABLE, keepdims=True)
    exponents = logs - peak
    if exponents.dtype == np.float32:
        np.maximum(exponents, LEAST_FLOAT32_EXPONENT, out=exponents)
    return np.exp(exponents, out=exponents), peak


def _sum_of_products(left: np.ndarray, right: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    """(left · right).sum(axes, keepdims=True), without writing the product out. The axes count from the end."""
    every = list(range(left.ndim))
    shape = [*map(max, left.shape, right.shape)]
    kept = [axis for axis in every if axis - left.ndim not in axes]
    sums = np.einsum(left, every, right, every, kept, optimize=prod(shape) > LARGE_PRODUCT)
    return sums.reshape([size if axis in kept else 1 for axis, size in enumerate(shape)])
